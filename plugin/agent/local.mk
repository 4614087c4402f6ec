pkglibexec_PROGRAMS += autoresume-agent
autoresume_agent_SOURCES = \
	plugin/agent/agent.h \
	plugin/agent/clients.c \
	plugin/agent/life.c \
	plugin/agent/main.c \
	plugin/agent/programs.c plugin/agent/programs.h \
	plugin/agent/node.c plugin/agent/node.h \
	plugin/agent/orders.c \
	plugin/agent/rerun.c \
	plugin/agent/routing.c \
	plugin/agent/runtimes.c plugin/agent/runtimes.h \
	plugin/agent/shells.c \
	plugin/agent/signals.c \
	plugin/agent/bare_steps.c \
	plugin/agent/uplink.c \
	plugin/agent/warden.c
autoresume_agent_LDADD = $(common_libs)
