# autoresume status
autoresume_SOURCES += \
	plugin/cli/status/facts.c plugin/cli/status/facts.h \
	plugin/cli/status/forecast.c plugin/cli/status/forecast.h \
	plugin/cli/status/laps.c plugin/cli/status/laps.h \
	plugin/cli/status/prospect.c plugin/cli/status/prospect.h \
	plugin/cli/status/show.c plugin/cli/status/show.h \
	plugin/cli/status/show_json.c \
	plugin/cli/status/show_prospect.c \
	plugin/cli/status/status.c
autoresume_LDADD += -lm
