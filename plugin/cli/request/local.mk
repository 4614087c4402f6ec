# autoresume checkpoint, requeue and stop
autoresume_SOURCES += \
	plugin/cli/request/ask.c \
	plugin/cli/request/request.c plugin/cli/request/request.h
