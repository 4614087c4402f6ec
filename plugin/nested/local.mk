# What an sbatch does inside one of our jobs. The plugin and the sbatch of autoresume run link it.
noinst_LTLIBRARIES += plugin/nested/libnested.la
plugin_nested_libnested_la_SOURCES = \
	plugin/nested/resubmit.c plugin/nested/resubmit.h \
	plugin/nested/script.c plugin/nested/script.h \
	plugin/nested/words.c plugin/nested/words.h
