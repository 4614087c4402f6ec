autoresume_coordinator_SOURCES += \
	plugin/coordinator/files/elsewhere.c plugin/coordinator/files/elsewhere.h \
	plugin/coordinator/files/end_file.c plugin/coordinator/files/end_file.h \
	plugin/coordinator/files/event_log.c plugin/coordinator/files/event_log.h \
	plugin/coordinator/files/folders.c plugin/coordinator/files/folders.h \
	plugin/coordinator/files/foreign.c plugin/coordinator/files/foreign.h \
	plugin/coordinator/files/git.c plugin/coordinator/files/git.h \
	plugin/coordinator/files/go_on.c plugin/coordinator/files/go_on.h \
	plugin/coordinator/files/load.c plugin/coordinator/files/load.h \
	plugin/coordinator/files/log_growth.c \
	plugin/coordinator/files/misfits.c plugin/coordinator/files/misfits.h \
	plugin/coordinator/files/owner_check.c plugin/coordinator/files/owner_check.h \
	plugin/coordinator/files/repair.c \
	plugin/coordinator/files/room.c plugin/coordinator/files/room.h \
	plugin/coordinator/files/run_folder.c plugin/coordinator/files/run_folder.h \
	plugin/coordinator/files/save_set.c plugin/coordinator/files/save_set.h \
	plugin/coordinator/files/saves.c plugin/coordinator/files/saves.h \
	plugin/coordinator/files/sightings.c plugin/coordinator/files/sightings.h \
	plugin/coordinator/files/spare.c plugin/coordinator/files/spare.h \
	plugin/coordinator/files/spare_parts.h \
	plugin/coordinator/files/status_file.c plugin/coordinator/files/status_file.h \
	plugin/coordinator/files/storage.c plugin/coordinator/files/storage.h \
	plugin/coordinator/files/watcher.c plugin/coordinator/files/watcher.h
