# Asks for the submitted time limit again; launch/wish.h says how.
if HAVE_SLURM
pkglibexec_PROGRAMS += autoresume-limit
endif
autoresume_limit_SOURCES = plugin/limit/main.c
autoresume_limit_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
autoresume_limit_LDADD = lib/util/libutil.la $(SLURM_LIBS)
