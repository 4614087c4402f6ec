bin_PROGRAMS += autoresume
autoresume_SOURCES = plugin/cli/main.c
autoresume_CPPFLAGS = $(AM_CPPFLAGS) $(JSON_CFLAGS)
autoresume_LDADD = plugin/cli/lookup/liblookup.la lib/slurmtools/libslurmtools.la \
	plugin/cli/base/libbase.la plugin/shims/libshims.la plugin/gpu/libgpu.la \
	lib/store/libdigests.la $(folder_libs) $(common_libs) $(SMARTCOLS_LIBS)

include plugin/cli/base/local.mk
include plugin/cli/lookup/local.mk
include plugin/cli/check/local.mk
include plugin/cli/checkpoints/local.mk
include plugin/cli/doctor/local.mk
include plugin/cli/history/local.mk
include plugin/cli/request/local.mk
include plugin/cli/resume/local.mk
include plugin/cli/run/local.mk
include plugin/cli/stage/local.mk
include plugin/cli/status/local.mk

# bash-completion looks in PREFIX/share for a command in PREFIX/bin.
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = plugin/cli/completion/autoresume

EXTRA_DIST += tests/bench/survey tests/fuzz tests/survey
