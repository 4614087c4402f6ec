noinst_LTLIBRARIES += plugin/coordinator/libcore.la
plugin_coordinator_libcore_la_SOURCES = \
	plugin/coordinator/core/attempt.c plugin/coordinator/core/attempt.h \
	plugin/coordinator/core/blame.c \
	plugin/coordinator/core/census.c \
	plugin/coordinator/core/claims.c \
	plugin/coordinator/core/commands.c \
	plugin/coordinator/core/deadline.c \
	plugin/coordinator/core/ending.c \
	plugin/coordinator/core/folders.c \
	plugin/coordinator/core/gpus.c \
	plugin/coordinator/core/group.c \
	plugin/coordinator/core/hang.c \
	plugin/coordinator/core/job.c \
	plugin/coordinator/core/lingering.c \
	plugin/coordinator/core/listening.c \
	plugin/coordinator/core/model.h plugin/coordinator/core/parts.h \
	plugin/coordinator/core/pace.c \
	plugin/coordinator/core/peers.c \
	plugin/coordinator/core/recover.c \
	plugin/coordinator/core/report.c \
	plugin/coordinator/core/save.c \
	plugin/coordinator/core/stage.c \
	plugin/coordinator/core/start.c \
	plugin/coordinator/core/stop.c \
	plugin/coordinator/core/timing.c \
	plugin/coordinator/core/verdict.c \
	plugin/coordinator/core/vote.c \
	plugin/coordinator/core/watch.c
