pkglibexec_PROGRAMS += autoresume-gpu-probe
autoresume_gpu_probe_SOURCES = plugin/gpu/probe/main.c plugin/gpu/probe/trial.h
if HAVE_CUDA
autoresume_gpu_probe_SOURCES += \
	plugin/gpu/probe/device.c plugin/gpu/probe/device.h \
	plugin/gpu/probe/kernel.h \
	plugin/gpu/probe/trial.c
else
autoresume_gpu_probe_SOURCES += plugin/gpu/probe/absent.c
endif
autoresume_gpu_probe_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
autoresume_gpu_probe_LDADD = plugin/gpu/libgpu.la lib/cuda/libcudadriver.la $(common_libs)
