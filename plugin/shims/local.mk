# What does the plugin's work in a job under autoresume run.
noinst_LTLIBRARIES += plugin/shims/libshims.la
plugin_shims_libshims_la_SOURCES = \
	plugin/shims/path.c \
	plugin/shims/place.c \
	plugin/shims/shims.h \
	plugin/shims/stay.c \
	plugin/shims/task.c

if HAVE_SLURM
pkglibexec_PROGRAMS += autoresume-task
shimexec_PROGRAMS = plugin/shims/sbatch plugin/shims/srun
endif
shimexecdir = $(pkglibexecdir)/shims
autoresume_task_SOURCES = plugin/shims/task_main.c
autoresume_task_LDADD = plugin/shims/libshims.la $(common_libs)
plugin_shims_sbatch_SOURCES = plugin/shims/sbatch.c
plugin_shims_sbatch_LDADD = plugin/shims/libshims.la plugin/nested/libnested.la $(common_libs)
plugin_shims_srun_SOURCES = plugin/shims/srun.c
plugin_shims_srun_LDADD = plugin/shims/libshims.la lib/slurmtools/libslurmtools.la $(common_libs)
