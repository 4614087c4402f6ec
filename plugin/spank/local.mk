# The plugin finds our programs by this path from itself, so an installation can be moved.
slurmdir = $(libdir)/slurm
programs_from_plugin = $(shell realpath -m --no-symlinks --relative-to='$(slurmdir)' '$(pkglibexecdir)')

EXTRA_DIST += plugin/spank/exports.map
if HAVE_SLURM
slurm_LTLIBRARIES = plugin/spank/autoresume.la
endif
plugin_spank_autoresume_la_SOURCES = \
	plugin/spank/command.c plugin/spank/command.h \
	plugin/spank/environment.c plugin/spank/environment.h \
	plugin/spank/hooks.c \
	plugin/spank/limit.c plugin/spank/limit.h \
	plugin/spank/line.c \
	plugin/spank/mail.c plugin/spank/mail.h \
	plugin/spank/oom.c \
	plugin/spank/option_variables.c \
	plugin/spank/plugin.h \
	plugin/spank/programs.c \
	plugin/spank/pyxis.c plugin/spank/pyxis.h \
	plugin/spank/reexec.c plugin/spank/reexec.h \
	plugin/spank/resumed.c plugin/spank/resumed.h \
	plugin/spank/submit.c \
	plugin/spank/successor.c \
	plugin/spank/task.c \
	plugin/spank/typed.c plugin/spank/typed.h
plugin_spank_autoresume_la_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS) \
	-DPROGRAMS_DIR='"$(pkglibexecdir)"' -DPROGRAMS_FROM_PLUGIN='"$(programs_from_plugin)"' \
	-DSITE_FILE='"$(sysconfdir)/autoresume.yaml"'
plugin_spank_autoresume_la_LIBADD = plugin/nested/libnested.la $(common_libs) $(DL_LIBS)
plugin_spank_autoresume_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version \
	-Wl,--version-script=$(srcdir)/plugin/spank/exports.map
EXTRA_plugin_spank_autoresume_la_DEPENDENCIES = plugin/spank/exports.map

install-data-hook:
	rm -f '$(DESTDIR)$(slurmdir)/autoresume.la'

uninstall-hook:
	rm -f '$(DESTDIR)$(slurmdir)/autoresume.so'
