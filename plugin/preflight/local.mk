pkglibexec_PROGRAMS += autoresume-preflight
autoresume_preflight_SOURCES = \
	plugin/preflight/holes.c plugin/preflight/holes.h \
	plugin/preflight/main.c \
	plugin/preflight/placement.c plugin/preflight/placement.h
autoresume_preflight_LDADD = lib/slurmtools/libslurmtools.la $(folder_libs) $(common_libs)
