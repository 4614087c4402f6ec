# The stand-in driver, and the programs of tests/e2e/gpu*.bats.
cuda_test_programs = tests/cuda/gpu-probe-without-cuda
tests_cuda_gpu_probe_without_cuda_SOURCES = plugin/gpu/probe/absent.c plugin/gpu/probe/main.c
tests_cuda_gpu_probe_without_cuda_LDADD = plugin/gpu/libgpu.la lib/util/libutil.la $(DL_LIBS)

if HAVE_CUDA
# Listed as a program, so that it is staged like one. Tests copy it to libcuda.so.1.
cuda_test_programs += tests/cuda/standin-libcuda
tests_cuda_standin_libcuda_SOURCES = \
	tests/cuda/standin/capture.c \
	tests/cuda/standin/control.c \
	tests/cuda/standin/driver.c \
	tests/cuda/standin/kernels.c \
	tests/cuda/standin/memory.c \
	tests/cuda/standin/standin.h
tests_cuda_standin_libcuda_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_cuda_standin_libcuda_CFLAGS = $(AM_CFLAGS) -fPIC
tests_cuda_standin_libcuda_LDFLAGS = $(AM_LDFLAGS) -XCClinker -shared -Wl,-soname,libcuda.so.1
tests_cuda_standin_libcuda_LDADD = lib/util/libutil.la $(DL_LIBS)

cuda_test_libs = lib/client/libautoresume.la lib/cuda/libcudadriver.la lib/util/libutil.la

cuda_test_programs += tests/cuda/gpu-rank
tests_cuda_gpu_rank_SOURCES = tests/cuda/rank.c
tests_cuda_gpu_rank_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_cuda_gpu_rank_LDADD = $(cuda_test_libs)

cuda_test_programs += tests/cuda/standin-wave
tests_cuda_standin_wave_SOURCES = tests/cuda/standin/cuda_runtime.h
nodist_tests_cuda_standin_wave_SOURCES = tests/cuda/wave.c
tests_cuda_standin_wave_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/tests/cuda/standin $(CUDA_CPPFLAGS)
tests_cuda_standin_wave_LDADD = $(cuda_test_libs)
endif

tests/cuda/wave.c: contrib/examples/cuda/wave.cu
	$(AM_V_GEN)$(MKDIR_P) tests/cuda && \
		sed -E 's/(\w+)<<<(.*)>>>/STANDIN_LAUNCH(\2) \1/' $< >$@
CLEANFILES += tests/cuda/wave.c

check_PROGRAMS += $(cuda_test_programs)
e2e_staged += $(cuda_test_programs)

check-gpu:
	+@CUDA_PREFIX='$(CUDA_PREFIX)' MAKE='$(MAKE)' $(srcdir)/tests/cuda/check-gpu

gpu-bundle:
	+@CUDA_PREFIX='$(CUDA_PREFIX)' MAKE='$(MAKE)' $(srcdir)/tests/cuda/bundle/pack
CLEANFILES += gpu-bundle.tar.gz

.PHONY: check-gpu gpu-bundle
