include_HEADERS = lib/client/autoresume.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = lib/client/autoresume.pc
EXTRA_DIST += lib/client/exports.map

lib_LTLIBRARIES = lib/client/libautoresume.la
lib_client_libautoresume_la_SOURCES = \
	lib/client/attach.c \
	lib/client/background.c \
	lib/client/checkpoint.c \
	lib/client/devices.c lib/client/devices.h \
	lib/client/identity.c lib/client/identity.h \
	lib/client/nearest.c lib/client/nearest.h \
	lib/client/poll.c lib/client/quick.h \
	lib/client/run.c lib/client/run.h
lib_client_libautoresume_la_LIBADD = \
	lib/cuda/libcudadriver.la lib/protocol/libprotocol.la lib/solo/libsolo.la \
	lib/store/base/libbase.la lib/util/libutil.la
# nodelete: a thread that waits for a hung GPU may outlive the last handle.
lib_client_libautoresume_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0 -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/lib/client/exports.map
EXTRA_lib_client_libautoresume_la_DEPENDENCIES = lib/client/exports.map
