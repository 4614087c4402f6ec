# autoresume resume
autoresume_SOURCES += \
	plugin/cli/resume/command.c \
	plugin/cli/resume/main.c \
	plugin/cli/resume/once.c \
	plugin/cli/resume/resume.h \
	plugin/cli/resume/script.c \
	plugin/cli/resume/submit.c \
	plugin/cli/resume/variables.c
