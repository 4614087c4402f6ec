include plugin/coordinator/core/local.mk

pkglibexec_PROGRAMS += autoresume-coordinator
autoresume_coordinator_SOURCES = \
	plugin/cli/output.c plugin/cli/output.h \
	plugin/cli/runs/caller.c \
	plugin/cli/runs/queue.c \
	plugin/cli/runs/tool.c plugin/cli/runs/tool.h \
	plugin/cli/runs/traces.c \
	plugin/coordinator/backend/backend.h \
	plugin/coordinator/backend/local.c \
	plugin/coordinator/cluster.c plugin/coordinator/cluster.h \
	plugin/coordinator/coordinator.h \
	plugin/coordinator/digester.c plugin/coordinator/digester.h \
	plugin/coordinator/errands.c \
	plugin/coordinator/inquiry.c plugin/coordinator/inquiry.h \
	plugin/coordinator/keeper.c plugin/coordinator/keeper.h \
	plugin/coordinator/listener.c plugin/coordinator/listener.h \
	plugin/coordinator/logs.c plugin/coordinator/logs.h \
	plugin/coordinator/lookout.c plugin/coordinator/lookout.h \
	plugin/coordinator/main.c \
	plugin/coordinator/owners.c plugin/coordinator/owners.h \
	plugin/coordinator/plan.c \
	plugin/coordinator/pruner.c plugin/coordinator/pruner.h \
	plugin/coordinator/rivals.c plugin/coordinator/rivals.h \
	plugin/coordinator/server.c plugin/coordinator/server.h \
	plugin/coordinator/settings.c \
	plugin/coordinator/worker.c plugin/coordinator/worker.h
if HAVE_SLURM
autoresume_coordinator_SOURCES += plugin/coordinator/backend/nodes.c \
	plugin/coordinator/backend/federation.c \
	plugin/coordinator/backend/slurm.c \
	plugin/coordinator/backend/tracker.c plugin/coordinator/backend/tracker.h
else
autoresume_coordinator_SOURCES += plugin/coordinator/backend/absent.c
endif
autoresume_coordinator_CPPFLAGS = $(AM_CPPFLAGS) $(JSON_CFLAGS) $(SLURM_CPPFLAGS)
autoresume_coordinator_CFLAGS = $(AM_CFLAGS) -pthread
autoresume_coordinator_LDADD = plugin/coordinator/libcore.la plugin/liblaptop.la \
	lib/store/libdigests.la $(folder_libs) $(common_libs) $(SLURM_LIBS)

include plugin/coordinator/desk/local.mk
include plugin/limit/local.mk

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/backend/tracker.test
TESTS += tests/unit/backend/tracker.test
endif
tests_unit_backend_tracker_test_SOURCES = tests/unit/backend/tracker.c \
	plugin/coordinator/backend/tracker.c
tests_unit_backend_tracker_test_LDADD = lib/util/libutil.la $(CMOCKA_LIBS)
