# autoresume stage
autoresume_SOURCES += plugin/cli/stage/stage.c
