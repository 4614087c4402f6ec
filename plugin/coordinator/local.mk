noinst_LTLIBRARIES += plugin/coordinator/libcore.la
plugin_coordinator_libcore_la_SOURCES = \
	plugin/coordinator/core/attempt.c plugin/coordinator/core/attempt.h \
	plugin/coordinator/core/blame.c \
	plugin/coordinator/core/deadline.c \
	plugin/coordinator/core/ending.c \
	plugin/coordinator/core/folders.c \
	plugin/coordinator/core/group.c \
	plugin/coordinator/core/hang.c \
	plugin/coordinator/core/job.c \
	plugin/coordinator/core/listening.c \
	plugin/coordinator/core/model.h plugin/coordinator/core/parts.h \
	plugin/coordinator/core/peers.c \
	plugin/coordinator/core/recover.c \
	plugin/coordinator/core/save.c \
	plugin/coordinator/core/stage.c \
	plugin/coordinator/core/start.c \
	plugin/coordinator/core/stop.c \
	plugin/coordinator/core/timing.c \
	plugin/coordinator/core/verdict.c \
	plugin/coordinator/core/vote.c \
	plugin/coordinator/core/watch.c

pkglibexec_PROGRAMS += autoresume-coordinator
autoresume_coordinator_SOURCES = \
	plugin/coordinator/cluster.c plugin/coordinator/cluster.h \
	plugin/coordinator/coordinator.h \
	plugin/coordinator/errands.c \
	plugin/coordinator/keeper.c plugin/coordinator/keeper.h \
	plugin/coordinator/listener.c plugin/coordinator/listener.h \
	plugin/coordinator/lookout.c plugin/coordinator/lookout.h \
	plugin/coordinator/main.c \
	plugin/coordinator/nodes.c \
	plugin/coordinator/plan.c \
	plugin/coordinator/server.c plugin/coordinator/server.h \
	plugin/coordinator/worker.c plugin/coordinator/worker.h
autoresume_coordinator_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
autoresume_coordinator_CFLAGS = $(AM_CFLAGS) -pthread
autoresume_coordinator_LDADD = plugin/coordinator/libcore.la $(folder_libs) $(common_libs) \
	$(SLURM_LIBS)
