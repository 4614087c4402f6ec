# autoresume run, and the programs that do the plugin's work in its jobs
programs_from_command = $(shell realpath -m --no-symlinks --relative-to='$(bindir)' '$(pkglibexecdir)')

noinst_LTLIBRARIES += plugin/cli/run/libshared.la
plugin_cli_run_libshared_la_SOURCES = \
	plugin/cli/run/place.c \
	plugin/cli/run/shared.h \
	plugin/cli/run/shims.c \
	plugin/cli/run/task.c
run_libs = plugin/cli/run/libshared.la plugin/libstarter.la plugin/agent/libtree.la $(common_libs)

autoresume_SOURCES += \
	plugin/cli/run/job.c \
	plugin/cli/run/lead.c \
	plugin/cli/run/local.c \
	plugin/cli/run/main.c \
	plugin/cli/run/options.c \
	plugin/cli/run/run.h
autoresume_CPPFLAGS += -DPROGRAMS_FROM_COMMAND='"$(programs_from_command)"' \
	-DSITE_FILE='"$(sysconfdir)/autoresume.yaml"'
autoresume_LDADD += plugin/libinvocation.la plugin/liblaptop.la $(run_libs)

if HAVE_SLURM
pkglibexec_PROGRAMS += autoresume-task
shimexec_PROGRAMS = plugin/cli/run/sbatch plugin/cli/run/srun
endif
shimexecdir = $(pkglibexecdir)/shims
autoresume_task_SOURCES = plugin/cli/run/task_main.c
autoresume_task_LDADD = $(run_libs)
plugin_cli_run_sbatch_SOURCES = plugin/cli/run/sbatch.c
plugin_cli_run_sbatch_LDADD = $(nested_libs) $(run_libs)
plugin_cli_run_srun_SOURCES = plugin/cli/run/srun.c plugin/cli/runs/tool.c
plugin_cli_run_srun_LDADD = $(run_libs)
