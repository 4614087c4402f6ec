# autoresume check
autoresume_SOURCES += \
	plugin/cli/check/check.h \
	plugin/cli/check/events.c \
	plugin/cli/check/guard.c \
	plugin/cli/check/judge.c \
	plugin/cli/check/log.c \
	plugin/cli/check/main.c \
	plugin/cli/check/options.c \
	plugin/cli/check/rehearse.c \
	plugin/cli/check/remains.c \
	plugin/cli/check/runner.c \
	plugin/cli/check/show.c
