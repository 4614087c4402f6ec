# The plugin finds our programs by this path from itself, so an installation can be moved.
slurmdir = $(libdir)/slurm
programs_from_plugin = $(shell realpath -m --no-symlinks --relative-to='$(slurmdir)' '$(pkglibexecdir)')

common_libs = lib/config/liboptions.la lib/protocol/libprotocol.la lib/util/libutil.la
folder_libs = lib/config/libconfig.la lib/survey/libsurvey.la lib/store/libstore.la \
	lib/store/libsolo.la

noinst_LTLIBRARIES += plugin/libinvocation.la plugin/libstarter.la plugin/liblaptop.la
plugin_libinvocation_la_SOURCES = plugin/invocation.c plugin/invocation.h plugin/words.c \
	plugin/words.h
plugin_libstarter_la_SOURCES = plugin/launch.h plugin/starter.c plugin/starter.h
plugin_libstarter_la_CPPFLAGS = $(AM_CPPFLAGS) -DPROGRAMS_DIR='"$(pkglibexecdir)"'
plugin_liblaptop_la_SOURCES = plugin/laptop.c plugin/laptop.h

include plugin/nested/local.mk

EXTRA_DIST += plugin/spank/exports.map
if HAVE_SLURM
slurm_LTLIBRARIES = plugin/spank/autoresume.la
endif
plugin_spank_autoresume_la_SOURCES = plugin/launch.h \
	plugin/spank/afresh.c plugin/spank/afresh.h \
	plugin/spank/carry.c \
	plugin/spank/command.c plugin/spank/command.h \
	plugin/spank/hooks.c plugin/spank/plugin.h \
	plugin/spank/line.c plugin/spank/report.h \
	plugin/spank/oom.c \
	plugin/spank/programs.c \
	plugin/spank/submit.c \
	plugin/spank/task.c \
	plugin/spank/typed.c plugin/spank/typed.h
plugin_spank_autoresume_la_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS) \
	-DPROGRAMS_DIR='"$(pkglibexecdir)"' -DPROGRAMS_FROM_PLUGIN='"$(programs_from_plugin)"' \
	-DSITE_FILE='"$(sysconfdir)/autoresume.yaml"'
plugin_spank_autoresume_la_LIBADD = $(nested_libs) plugin/agent/libtree.la plugin/libstarter.la \
	$(common_libs) $(DL_LIBS)
plugin_spank_autoresume_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version \
	-Wl,--version-script=$(srcdir)/plugin/spank/exports.map
EXTRA_plugin_spank_autoresume_la_DEPENDENCIES = plugin/spank/exports.map

install-data-hook:
	rm -f '$(DESTDIR)$(slurmdir)/autoresume.la'

uninstall-hook:
	rm -f '$(DESTDIR)$(slurmdir)/autoresume.so'

pkglibexec_PROGRAMS += autoresume-preflight
autoresume_preflight_SOURCES = \
	plugin/cli/runs/tool.c \
	plugin/preflight/main.c \
	plugin/preflight/placement.c plugin/preflight/placement.h
autoresume_preflight_LDADD = $(folder_libs) $(common_libs)

noinst_LTLIBRARIES += plugin/agent/libtree.la
plugin_agent_libtree_la_SOURCES = plugin/agent/tree.c plugin/agent/tree.h

pkglibexec_PROGRAMS += autoresume-agent
autoresume_agent_SOURCES = \
	plugin/agent/agent.h \
	plugin/agent/clients.c \
	plugin/agent/life.c \
	plugin/agent/main.c \
	plugin/agent/orders.c \
	plugin/agent/names.c plugin/agent/names.h \
	plugin/agent/node.c plugin/agent/node.h \
	plugin/agent/rerun.c \
	plugin/agent/runtimes.c plugin/agent/runtimes.h \
	plugin/agent/routing.c \
	plugin/agent/shells.c \
	plugin/agent/signals.c \
	plugin/agent/strays.c \
	plugin/agent/uplink.c \
	plugin/agent/warden.c
autoresume_agent_LDADD = plugin/agent/libtree.la plugin/libinvocation.la plugin/liblaptop.la \
	$(common_libs)

include plugin/coordinator/local.mk
autoresume_coordinator_SOURCES += \
	plugin/coordinator/go_on.c plugin/coordinator/go_on.h \
	plugin/coordinator/run_folder.c plugin/coordinator/run_folder.h
autoresume_coordinator_LDADD += plugin/libinvocation.la lib/util/libutil.la
