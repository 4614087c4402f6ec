noinst_LTLIBRARIES += lib/process/libprocess.la
lib_process_libprocess_la_SOURCES = \
	lib/process/caller.c lib/process/caller.h \
	lib/process/child.c lib/process/child.h \
	lib/process/invocation.c lib/process/invocation.h \
	lib/process/observer.c lib/process/observer.h \
	lib/process/readers.c lib/process/readers.h \
	lib/process/spawn.c lib/process/spawn.h \
	lib/process/tree.c lib/process/tree.h \
	lib/process/types.h \
	lib/process/view.c lib/process/view.h \
	lib/process/watches.c lib/process/watches.h
