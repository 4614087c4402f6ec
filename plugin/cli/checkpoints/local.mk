# autoresume list, latest, keep, prune and verify
autoresume_SOURCES += \
	plugin/cli/checkpoints/keep.c \
	plugin/cli/checkpoints/latest.c \
	plugin/cli/checkpoints/list.c \
	plugin/cli/checkpoints/prune.c \
	plugin/cli/checkpoints/target.c plugin/cli/checkpoints/target.h \
	plugin/cli/checkpoints/verify.c
