# The CUDA driver, loaded at run time. setup.py makes the same choice of sources.
noinst_LTLIBRARIES += lib/cuda/libcudadriver.la
lib_cuda_libcudadriver_la_SOURCES = lib/cuda/contexts.h lib/cuda/loaded.c lib/cuda/loaded.h
if HAVE_CUDA
lib_cuda_libcudadriver_la_SOURCES += \
	lib/cuda/contexts.c \
	lib/cuda/driver.c lib/cuda/driver.h \
	lib/cuda/each_context.c lib/cuda/each_context.h
else
lib_cuda_libcudadriver_la_SOURCES += lib/cuda/absent.c
endif
lib_cuda_libcudadriver_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
lib_cuda_libcudadriver_la_LIBADD = $(DL_LIBS) -lpthread
