noinst_LTLIBRARIES += plugin/coordinator/libcore.la
plugin_coordinator_libcore_la_LIBADD = -lm
plugin_coordinator_libcore_la_SOURCES = \
	plugin/coordinator/core/attempt.c plugin/coordinator/core/attempt.h \
	plugin/coordinator/core/base/agents.c plugin/coordinator/core/base/agents.h \
	plugin/coordinator/core/base/out.c plugin/coordinator/core/base/out.h \
	plugin/coordinator/core/base/round.c plugin/coordinator/core/base/round.h \
	plugin/coordinator/core/machines/blame.c plugin/coordinator/core/machines/blame.h \
	plugin/coordinator/core/machines/deadline.c plugin/coordinator/core/machines/deadline.h \
	plugin/coordinator/core/machines/estimates.c plugin/coordinator/core/machines/estimates.h \
	plugin/coordinator/core/machines/folder.c plugin/coordinator/core/machines/folder.h \
	plugin/coordinator/core/machines/group.c plugin/coordinator/core/machines/group.h \
	plugin/coordinator/core/machines/handlers.c plugin/coordinator/core/machines/handlers.h \
	plugin/coordinator/core/machines/hang.c plugin/coordinator/core/machines/hang.h \
	plugin/coordinator/core/machines/job.c plugin/coordinator/core/machines/job.h \
	plugin/coordinator/core/machines/life.c plugin/coordinator/core/machines/life.h \
	plugin/coordinator/core/machines/pace.c plugin/coordinator/core/machines/pace.h \
	plugin/coordinator/core/machines/requests.c plugin/coordinator/core/machines/requests.h \
	plugin/coordinator/core/machines/requeue.c plugin/coordinator/core/machines/requeue.h \
	plugin/coordinator/core/machines/save.c plugin/coordinator/core/machines/save.h \
	plugin/coordinator/core/machines/stage.c plugin/coordinator/core/machines/stage.h \
	plugin/coordinator/core/machines/status.c plugin/coordinator/core/machines/status.h \
	plugin/coordinator/core/machines/step_ends.c plugin/coordinator/core/machines/step_ends.h \
	plugin/coordinator/core/machines/stop.c plugin/coordinator/core/machines/stop.h \
	plugin/coordinator/core/machines/terms.c plugin/coordinator/core/machines/terms.h \
	plugin/coordinator/core/machines/verdict.c plugin/coordinator/core/machines/verdict.h \
	plugin/coordinator/core/machines/vote.c plugin/coordinator/core/machines/vote.h \
	plugin/coordinator/core/machines/watch.c plugin/coordinator/core/machines/watch.h \
	plugin/coordinator/core/moves/await.c plugin/coordinator/core/moves/await.h \
	plugin/coordinator/core/moves/decide.c plugin/coordinator/core/moves/decide.h \
	plugin/coordinator/core/moves/notes.c plugin/coordinator/core/moves/notes.h \
	plugin/coordinator/core/moves/stopping.c plugin/coordinator/core/moves/stopping.h \
	plugin/coordinator/core/queries/describe.c plugin/coordinator/core/queries/describe.h \
	plugin/coordinator/core/queries/now.c plugin/coordinator/core/queries/now.h \
	plugin/coordinator/core/queries/prospects.c plugin/coordinator/core/queries/prospects.h \
	plugin/coordinator/core/queries/resume.c plugin/coordinator/core/queries/resume.h \
	plugin/coordinator/core/queries/state.h \
	plugin/coordinator/core/queries/timing.c plugin/coordinator/core/queries/timing.h \
	plugin/coordinator/core/rules/claims.c plugin/coordinator/core/rules/claims.h \
	plugin/coordinator/core/rules/containers.c plugin/coordinator/core/rules/containers.h \
	plugin/coordinator/core/rules/cut_off.c plugin/coordinator/core/rules/cut_off.h \
	plugin/coordinator/core/rules/deadline.c plugin/coordinator/core/rules/deadline.h \
	plugin/coordinator/core/rules/ending.c plugin/coordinator/core/rules/ending.h \
	plugin/coordinator/core/rules/finish.c plugin/coordinator/core/rules/finish.h \
	plugin/coordinator/core/rules/greeting.c plugin/coordinator/core/rules/greeting.h \
	plugin/coordinator/core/rules/handlers.c plugin/coordinator/core/rules/handlers.h \
	plugin/coordinator/core/rules/job.c plugin/coordinator/core/rules/job.h \
	plugin/coordinator/core/rules/ranks.c plugin/coordinator/core/rules/ranks.h \
	plugin/coordinator/core/rules/requests.c plugin/coordinator/core/rules/requests.h \
	plugin/coordinator/core/rules/resubmit.c plugin/coordinator/core/rules/resubmit.h \
	plugin/coordinator/core/rules/save.c plugin/coordinator/core/rules/save.h \
	plugin/coordinator/core/rules/second.c plugin/coordinator/core/rules/second.h \
	plugin/coordinator/core/rules/stage.c plugin/coordinator/core/rules/stage.h \
	plugin/coordinator/core/rules/start.c plugin/coordinator/core/rules/start.h \
	plugin/coordinator/core/rules/step_end.c plugin/coordinator/core/rules/step_end.h \
	plugin/coordinator/core/rules/steps.c plugin/coordinator/core/rules/steps.h \
	plugin/coordinator/core/rules/stop.c plugin/coordinator/core/rules/stop.h \
	plugin/coordinator/core/rules/vote.c plugin/coordinator/core/rules/vote.h \
	plugin/coordinator/core/rules/watch.c plugin/coordinator/core/rules/watch.h \
	plugin/coordinator/core/types/action.h \
	plugin/coordinator/core/types/event.h \
	plugin/coordinator/core/types/plan.h \
	plugin/coordinator/core/types/way.h \
	plugin/coordinator/core/ways/handshake.c plugin/coordinator/core/ways/handshake.h \
	plugin/coordinator/core/ways/signal.c plugin/coordinator/core/ways/signal.h \
	plugin/coordinator/core/ways/table.c plugin/coordinator/core/ways/table.h \
	plugin/coordinator/core/ways/term.c plugin/coordinator/core/ways/term.h \
	plugin/coordinator/core/ways/watching.c plugin/coordinator/core/ways/watching.h
