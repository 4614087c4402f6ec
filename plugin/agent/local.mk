noinst_LTLIBRARIES += plugin/agent/libcore.la
plugin_agent_libcore_la_SOURCES = \
	plugin/agent/core/agent.c plugin/agent/core/agent.h \
	plugin/agent/core/child.c plugin/agent/core/child.h \
	plugin/agent/core/clients.c plugin/agent/core/clients.h \
	plugin/agent/core/exit.c plugin/agent/core/exit.h \
	plugin/agent/core/handlers.c plugin/agent/core/handlers.h \
	plugin/agent/core/ids.c plugin/agent/core/ids.h \
	plugin/agent/core/orders.c plugin/agent/core/orders.h \
	plugin/agent/core/pause.c plugin/agent/core/pause.h \
	plugin/agent/core/recovery.c plugin/agent/core/recovery.h \
	plugin/agent/core/signals.c plugin/agent/core/signals.h \
	plugin/agent/core/standalone.c plugin/agent/core/standalone.h \
	plugin/agent/core/term.c plugin/agent/core/term.h \
	plugin/agent/core/uplink.c plugin/agent/core/uplink.h \
	plugin/agent/core/host.h

pkglibexec_PROGRAMS += autoresume-agent
autoresume_agent_SOURCES = \
	plugin/agent/bare_steps.c \
	plugin/agent/contained.c plugin/agent/contained.h \
	plugin/agent/containers.c \
	plugin/agent/doors.c \
	plugin/agent/edge.h \
	plugin/agent/exits.c \
	plugin/agent/family.c \
	plugin/agent/main.c \
	plugin/agent/node.c \
	plugin/agent/observing.c \
	plugin/agent/programs.c \
	plugin/agent/recipes.c \
	plugin/agent/rerun.c \
	plugin/agent/runtimes.c \
	plugin/agent/sockets.c
autoresume_agent_CFLAGS = $(AM_CFLAGS) -pthread
autoresume_agent_LDADD = plugin/agent/libcore.la lib/recipe/librecipe.la $(common_libs)
