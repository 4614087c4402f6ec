noinst_LTLIBRARIES += lib/util/libutil.la
lib_util_libutil_la_SOURCES = \
	lib/util/clock.c lib/util/clock.h \
	lib/util/duration.c lib/util/duration.h \
	lib/util/fault.c lib/util/fault.h \
	lib/util/files.c lib/util/files.h \
	lib/util/fresh.c lib/util/fresh.h \
	lib/util/proc.c lib/util/proc.h \
	lib/util/say.c lib/util/say.h \
	lib/util/text.c lib/util/text.h
