include lib/store/base/local.mk

noinst_LTLIBRARIES += lib/store/libstore.la
lib_store_libstore_la_SOURCES = \
	lib/store/changes.c lib/store/changes.h \
	lib/store/checkpoints.c lib/store/checkpoints.h \
	lib/store/commit.c \
	lib/store/event_reader.c lib/store/event_reader.h \
	lib/store/events.c lib/store/events.h \
	lib/store/inspect.c \
	lib/store/internal.h \
	lib/store/keep.c \
	lib/store/last_events.c lib/store/last_events.h \
	lib/store/links.c lib/store/links.h \
	lib/store/manifest.c lib/store/manifest.h \
	lib/store/memory.c lib/store/memory.h \
	lib/store/open.c \
	lib/store/origin.c lib/store/origin.h \
	lib/store/owner.c \
	lib/store/private.c lib/store/private.h \
	lib/store/prune.c lib/store/prune.h \
	lib/store/questions.c lib/store/questions.h \
	lib/store/record.c lib/store/record.h \
	lib/store/registry.c lib/store/registry.h \
	lib/store/request.c lib/store/request.h \
	lib/store/revise.c \
	lib/store/start.c \
	lib/store/state.c \
	lib/store/status.c lib/store/status.h \
	lib/store/store.c lib/store/store.h \
	lib/store/submission.c lib/store/submission.h \
	lib/store/types.h
lib_store_libstore_la_CPPFLAGS = $(AM_CPPFLAGS) $(JSON_CFLAGS)
lib_store_libstore_la_LIBADD = $(JSON_LIBS)

noinst_LTLIBRARIES += lib/store/libdigests.la
lib_store_libdigests_la_SOURCES = lib/store/digests.c lib/store/digests.h
lib_store_libdigests_la_CPPFLAGS = $(AM_CPPFLAGS) $(JSON_CFLAGS) $(XXHASH_CFLAGS)
lib_store_libdigests_la_LIBADD = $(XXHASH_LIBS)
