bin_PROGRAMS += autoresume
autoresume_SOURCES = \
	plugin/cli/arguments.c plugin/cli/arguments.h \
	plugin/cli/command.h \
	plugin/cli/inventory.c plugin/cli/inventory.h \
	plugin/cli/keep.c \
	plugin/cli/latest.c \
	plugin/cli/list.c \
	plugin/cli/main.c \
	plugin/cli/output.c plugin/cli/output.h \
	plugin/cli/prune.c \
	plugin/cli/stage.c \
	plugin/cli/target.c plugin/cli/target.h \
	plugin/cli/verify.c
autoresume_CPPFLAGS = $(AM_CPPFLAGS) $(JSON_CFLAGS)
autoresume_LDADD = lib/survey/libsurvey.la lib/store/libdigests.la lib/store/libstore.la \
	lib/store/libsolo.la $(common_libs) $(JSON_LIBS)

include plugin/cli/runs/local.mk
include plugin/cli/history/local.mk
include plugin/cli/doctor/local.mk
include plugin/cli/run/local.mk

EXTRA_DIST += docs/command.md docs/layouts.md tests/bench/survey tests/fuzz tests/survey
