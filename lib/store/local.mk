# Programs link libstore.la, libsolo.la and libutil.la, in that order.
noinst_LTLIBRARIES += lib/store/libsolo.la lib/store/libstore.la lib/store/libdigests.la

# Needs libc only: these sources are also part of the client library.
lib_store_libsolo_la_SOURCES = \
	lib/store/base/durable.c lib/store/base/durable.h \
	lib/store/base/folder.c lib/store/base/folder.h \
	lib/store/base/names.c lib/store/base/names.h \
	lib/store/base/publish.c lib/store/base/publish.h \
	lib/store/base/tree.c lib/store/base/tree.h \
	lib/store/solo.c lib/store/solo.h \
	lib/store/solo_follow.c \
	lib/store/solo_lead.c \
	lib/store/solo_meeting.c lib/store/solo_meeting.h \
	lib/store/solo_seat.c lib/store/solo_seat.h

lib_store_libstore_la_SOURCES = \
	lib/store/commit.c \
	lib/store/events.c lib/store/events.h \
	lib/store/inspect.c \
	lib/store/internal.h \
	lib/store/links.c lib/store/links.h \
	lib/store/manifest.c lib/store/manifest.h \
	lib/store/memory.c lib/store/memory.h \
	lib/store/open.c \
	lib/store/owner.c \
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
	lib/store/census.c lib/store/census.h
lib_store_libstore_la_CPPFLAGS = $(AM_CPPFLAGS) $(JSON_CFLAGS)
lib_store_libstore_la_LIBADD = $(JSON_LIBS)

# Goes before libstore.la.
lib_store_libdigests_la_SOURCES = lib/store/digests.c lib/store/digests.h
lib_store_libdigests_la_CPPFLAGS = $(AM_CPPFLAGS) $(JSON_CFLAGS) $(XXHASH_CFLAGS)
lib_store_libdigests_la_LIBADD = $(XXHASH_LIBS)
