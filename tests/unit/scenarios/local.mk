check_PROGRAMS += tests/unit/scenarios/scenarios.test
TESTS += tests/unit/scenarios/scenarios.test tests/unit/scenarios/planted-bugs
EXTRA_DIST += tests/unit/scenarios/planted-bugs

tests_unit_scenarios_scenarios_test_SOURCES = \
	tests/unit/scenarios/cues.c tests/unit/scenarios/cues.h \
	tests/unit/scenarios/facts.c tests/unit/scenarios/facts.h \
	tests/unit/scenarios/failures.c \
	tests/unit/scenarios/faults.c \
	tests/unit/scenarios/hangs.c \
	tests/unit/scenarios/harness.c tests/unit/scenarios/harness.h \
	tests/unit/scenarios/holes.c \
	tests/unit/scenarios/limits.c \
	tests/unit/scenarios/markers.c \
	tests/unit/scenarios/requests.c \
	tests/unit/scenarios/saves.c \
	tests/unit/scenarios/signals.c \
	tests/unit/scenarios/stopping.c \
	tests/unit/scenarios/timing.c \
	tests/unit/scenarios/watch.c
tests_unit_scenarios_scenarios_test_CPPFLAGS = $(sim_cppflags) \
	-DMESSAGES_FILE='"$(abs_top_srcdir)/tests/e2e/messages.txt"'
tests_unit_scenarios_scenarios_test_LDADD = $(sim_libs)
