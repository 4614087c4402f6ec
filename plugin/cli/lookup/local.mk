noinst_LTLIBRARIES += plugin/cli/lookup/liblookup.la
plugin_cli_lookup_liblookup_la_SOURCES = \
	plugin/cli/lookup/as_user.c plugin/cli/lookup/as_user.h \
	plugin/cli/lookup/below.c plugin/cli/lookup/below.h \
	plugin/cli/lookup/by_owner.c plugin/cli/lookup/by_owner.h \
	plugin/cli/lookup/gather.c plugin/cli/lookup/gather.h \
	plugin/cli/lookup/inventory.c plugin/cli/lookup/inventory.h \
	plugin/cli/lookup/job_folder.c plugin/cli/lookup/job_folder.h \
	plugin/cli/lookup/locate.c plugin/cli/lookup/locate.h \
	plugin/cli/lookup/node.c plugin/cli/lookup/node.h \
	plugin/cli/lookup/pending_jobs.c plugin/cli/lookup/pending_jobs.h \
	plugin/cli/lookup/run_state.c plugin/cli/lookup/run_state.h \
	plugin/cli/lookup/scancel.c plugin/cli/lookup/scancel.h \
	plugin/cli/lookup/successor.c plugin/cli/lookup/successor.h
plugin_cli_lookup_liblookup_la_CPPFLAGS = $(AM_CPPFLAGS) $(JSON_CFLAGS)
