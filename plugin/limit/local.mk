# Asking for the submitted time limit again; wish.h says how.
autoresume_coordinator_SOURCES += plugin/limit/watch.c plugin/limit/watch.h plugin/limit/wish.h
plugin_spank_autoresume_la_SOURCES += plugin/limit/hook.c plugin/limit/hook.h

if HAVE_SLURM
pkglibexec_PROGRAMS += autoresume-limit
endif
autoresume_limit_SOURCES = plugin/limit/main.c
autoresume_limit_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
autoresume_limit_LDADD = lib/util/libutil.la $(SLURM_LIBS)
