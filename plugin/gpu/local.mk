noinst_LTLIBRARIES += plugin/gpu/libgpu.la
plugin_gpu_libgpu_la_SOURCES = \
	plugin/gpu/check.c plugin/gpu/check.h \
	plugin/gpu/result.c plugin/gpu/result.h

include plugin/gpu/probe/local.mk
