# Needs libc only, as part of the client library.
noinst_LTLIBRARIES += lib/solo/libsolo.la
lib_solo_libsolo_la_SOURCES = \
	lib/solo/follow.c \
	lib/solo/lead.c \
	lib/solo/meeting.c lib/solo/meeting.h \
	lib/solo/member.c lib/solo/member.h \
	lib/solo/solo.c lib/solo/solo.h
