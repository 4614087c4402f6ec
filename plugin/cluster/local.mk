noinst_LTLIBRARIES += plugin/cluster/libcluster.la
plugin_cluster_libcluster_la_SOURCES = \
	plugin/cluster/backend.h \
	plugin/cluster/cluster.c plugin/cluster/cluster.h \
	plugin/cluster/gpu_step.c plugin/cluster/gpu_step.h \
	plugin/cluster/job_check.c plugin/cluster/job_check.h \
	plugin/cluster/local.c \
	plugin/cluster/logs.c plugin/cluster/logs.h
if HAVE_SLURM
plugin_cluster_libcluster_la_SOURCES += \
	plugin/cluster/database.c \
	plugin/cluster/federation.c \
	plugin/cluster/gpu_shares.c plugin/cluster/gpu_shares.h \
	plugin/cluster/libslurm.h \
	plugin/cluster/nodes.c \
	plugin/cluster/slurm.c
else
plugin_cluster_libcluster_la_SOURCES += plugin/cluster/absent.c
endif
plugin_cluster_libcluster_la_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
plugin_cluster_libcluster_la_LIBADD = $(SLURM_LIBS)
