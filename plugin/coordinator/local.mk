pkglibexec_PROGRAMS += autoresume-coordinator
autoresume_coordinator_SOURCES = \
	plugin/coordinator/actions.c \
	plugin/coordinator/clocks.c plugin/coordinator/clocks.h \
	plugin/coordinator/coordinator.h \
	plugin/coordinator/digester.c plugin/coordinator/digester.h \
	plugin/coordinator/duplicates.c plugin/coordinator/duplicates.h \
	plugin/coordinator/in_use.c plugin/coordinator/in_use.h \
	plugin/coordinator/job_actions.c plugin/coordinator/job_actions.h \
	plugin/coordinator/last_word.c plugin/coordinator/last_word.h \
	plugin/coordinator/listener.c plugin/coordinator/listener.h \
	plugin/coordinator/main.c \
	plugin/coordinator/notice.c plugin/coordinator/notice.h \
	plugin/coordinator/notify.c plugin/coordinator/notify.h \
	plugin/coordinator/pages.c plugin/coordinator/pages.h \
	plugin/coordinator/pending.h \
	plugin/coordinator/plan.c \
	plugin/coordinator/pruner.c plugin/coordinator/pruner.h \
	plugin/coordinator/recorder.c plugin/coordinator/recorder.h \
	plugin/coordinator/server.c plugin/coordinator/server.h \
	plugin/coordinator/settings.c \
	plugin/coordinator/superseded.c plugin/coordinator/superseded.h \
	plugin/coordinator/time_limit.c plugin/coordinator/time_limit.h \
	plugin/coordinator/worker.c plugin/coordinator/worker.h
autoresume_coordinator_CPPFLAGS = $(AM_CPPFLAGS) $(JSON_CFLAGS)
autoresume_coordinator_CFLAGS = $(AM_CFLAGS) -pthread
autoresume_coordinator_LDADD = plugin/coordinator/libcore.la plugin/cluster/libcluster.la \
	plugin/gpu/libgpu.la lib/slurmtools/libslurmtools.la lib/store/libdigests.la \
	$(folder_libs) $(common_libs)

include plugin/coordinator/core/local.mk
include plugin/coordinator/files/local.mk
