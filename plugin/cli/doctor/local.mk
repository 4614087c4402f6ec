# autoresume doctor
autoresume_SOURCES += \
	plugin/cli/doctor/cluster.c \
	plugin/cli/doctor/doctor.h \
	plugin/cli/doctor/findings.c \
	plugin/cli/doctor/folder.c \
	plugin/cli/doctor/gpus.c \
	plugin/cli/doctor/lines.c \
	plugin/cli/doctor/main.c \
	plugin/cli/doctor/plugin.c \
	plugin/cli/doctor/plugstack.c \
	plugin/cli/doctor/preemption.c \
	plugin/cli/doctor/requeue.c \
	plugin/cli/doctor/rights.c \
	plugin/cli/doctor/site.c
autoresume_CPPFLAGS += -DPLUGIN_FILE='"$(libdir)/slurm/autoresume.so"'

# The doctor compares these three's releases, which reach them in a flag that make does not track.
$(autoresume_OBJECTS) $(autoresume_preflight_OBJECTS) $(plugin_spank_autoresume_la_OBJECTS): \
	$(top_srcdir)/configure.ac
