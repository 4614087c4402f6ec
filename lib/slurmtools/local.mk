noinst_LTLIBRARIES += lib/slurmtools/libslurmtools.la
lib_slurmtools_libslurmtools_la_SOURCES = \
	lib/slurmtools/queue.c lib/slurmtools/queue.h \
	lib/slurmtools/tool.c lib/slurmtools/tool.h \
	lib/slurmtools/tracker.c lib/slurmtools/tracker.h
