# autoresume history and report
autoresume_SOURCES += \
	plugin/cli/history/attempts.c \
	plugin/cli/history/bars.c \
	plugin/cli/history/events.c plugin/cli/history/events.h \
	plugin/cli/history/export.c \
	plugin/cli/history/history.h \
	plugin/cli/history/journal.c \
	plugin/cli/history/load.c \
	plugin/cli/history/lost_work.c \
	plugin/cli/history/page.c plugin/cli/history/page.h \
	plugin/cli/history/report.c \
	plugin/cli/history/style.c \
	plugin/cli/history/table.c \
	plugin/cli/history/timeline.c \
	plugin/cli/history/tracer.h \
	plugin/cli/history/words.c plugin/cli/history/words.h \
	plugin/cli/history/work.c
