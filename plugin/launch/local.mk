noinst_LTLIBRARIES += plugin/launch/liblaunch.la
plugin_launch_liblaunch_la_SOURCES = \
	plugin/launch/gpu_variables.h \
	plugin/launch/job_programs.c plugin/launch/job_programs.h \
	plugin/launch/launch.h \
	plugin/launch/notifier.c plugin/launch/notifier.h \
	plugin/launch/quote.c plugin/launch/quote.h \
	plugin/launch/report.h \
	plugin/launch/resuming.h \
	plugin/launch/split.c plugin/launch/split.h \
	plugin/launch/standalone.c plugin/launch/standalone.h \
	plugin/launch/starter.c plugin/launch/starter.h \
	plugin/launch/step.c plugin/launch/step.h \
	plugin/launch/step_end.c plugin/launch/step_end.h \
	plugin/launch/wish.h
plugin_launch_liblaunch_la_CPPFLAGS = $(AM_CPPFLAGS) -DPROGRAMS_DIR='"$(pkglibexecdir)"'
