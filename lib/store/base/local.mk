# Needs libc only, as part of the client library.
noinst_LTLIBRARIES += lib/store/base/libbase.la
lib_store_base_libbase_la_SOURCES = \
	lib/store/base/durable.c lib/store/base/durable.h \
	lib/store/base/folder.c lib/store/base/folder.h \
	lib/store/base/late_syncs.c lib/store/base/late_syncs.h \
	lib/store/base/names.c lib/store/base/names.h \
	lib/store/base/publish.c lib/store/base/publish.h \
	lib/store/base/tree.c lib/store/base/tree.h
