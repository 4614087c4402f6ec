# autoresume run
autoresume_SOURCES += \
	plugin/cli/run/job.c \
	plugin/cli/run/lead.c \
	plugin/cli/run/local.c \
	plugin/cli/run/main.c \
	plugin/cli/run/options.c \
	plugin/cli/run/run.h
programs_from_command = $(shell realpath -m --no-symlinks --relative-to='$(bindir)' '$(pkglibexecdir)')
autoresume_CPPFLAGS += -DPROGRAMS_FROM_COMMAND='"$(programs_from_command)"' \
	-DSITE_FILE='"$(sysconfdir)/autoresume.yaml"'
