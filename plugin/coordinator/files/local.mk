autoresume_coordinator_SOURCES += \
	plugin/coordinator/files/event_log.c plugin/coordinator/files/event_log.h \
	plugin/coordinator/files/folders.c plugin/coordinator/files/folders.h \
	plugin/coordinator/files/go_on.c plugin/coordinator/files/go_on.h \
	plugin/coordinator/files/log_growth.c \
	plugin/coordinator/files/owner_check.c plugin/coordinator/files/owner_check.h \
	plugin/coordinator/files/run_folder.c plugin/coordinator/files/run_folder.h \
	plugin/coordinator/files/status_file.c plugin/coordinator/files/status_file.h \
	plugin/coordinator/files/storage.c plugin/coordinator/files/storage.h \
	plugin/coordinator/files/watcher.c plugin/coordinator/files/watcher.h
