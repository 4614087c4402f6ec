noinst_LTLIBRARIES += plugin/cli/base/libbase.la
plugin_cli_base_libbase_la_SOURCES = \
	plugin/cli/base/arguments.c plugin/cli/base/arguments.h \
	plugin/cli/base/become.c plugin/cli/base/become.h \
	plugin/cli/base/columns.c plugin/cli/base/columns.h \
	plugin/cli/base/command.h \
	plugin/cli/base/interrupt.c plugin/cli/base/interrupt.h \
	plugin/cli/base/output.c plugin/cli/base/output.h \
	plugin/cli/base/vector.c plugin/cli/base/vector.h
plugin_cli_base_libbase_la_CPPFLAGS = $(AM_CPPFLAGS) $(JSON_CFLAGS) $(SMARTCOLS_CFLAGS)
