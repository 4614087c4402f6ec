# The options need libc only, as the plugin does; the site file needs libyaml.
noinst_LTLIBRARIES += lib/config/liboptions.la lib/config/libconfig.la
lib_config_liboptions_la_SOURCES = \
	lib/config/fill.c lib/config/fill.h \
	lib/config/folder.c lib/config/folder.h \
	lib/config/options.c lib/config/options.h \
	lib/config/stage.c lib/config/stage.h \
	lib/config/values.c lib/config/values.h
lib_config_libconfig_la_SOURCES = \
	lib/config/document.c lib/config/document.h \
	lib/config/keys.c lib/config/keys.h \
	lib/config/policy.c lib/config/policy.h \
	lib/config/site.c lib/config/site.h \
	lib/config/spelling.c lib/config/spelling.h
lib_config_libconfig_la_CFLAGS = $(AM_CFLAGS) $(YAML_CFLAGS)
lib_config_libconfig_la_LIBADD = $(YAML_LIBS)
