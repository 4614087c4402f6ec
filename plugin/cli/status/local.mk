# autoresume status
autoresume_SOURCES += \
	plugin/cli/status/facts.c plugin/cli/status/facts.h \
	plugin/cli/status/show.c plugin/cli/status/show.h \
	plugin/cli/status/show_json.c \
	plugin/cli/status/status.c
