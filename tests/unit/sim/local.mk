check_PROGRAMS += tests/unit/sim/histories.test
TESTS += tests/unit/sim/histories.test tests/unit/sim/planted-bugs
EXTRA_DIST += tests/unit/sim/digests tests/unit/sim/plant.bash tests/unit/sim/planted-bugs

check_LIBRARIES = tests/unit/sim/libworld.a
tests_unit_sim_libworld_a_SOURCES = \
	tests/unit/sim/agenda.c tests/unit/sim/agenda.h \
	tests/unit/sim/backfill.c \
	tests/unit/sim/command.c \
	tests/unit/sim/coordinator.c \
	tests/unit/sim/digest.c \
	tests/unit/sim/disk.c \
	tests/unit/sim/edge.c \
	tests/unit/sim/foreign.c \
	tests/unit/sim/history.c tests/unit/sim/history.h \
	tests/unit/sim/mishaps.c \
	tests/unit/sim/network.c \
	tests/unit/sim/processes.c \
	tests/unit/sim/promises.c \
	tests/unit/sim/rank.c \
	tests/unit/sim/scenario.c \
	tests/unit/sim/script.c \
	tests/unit/sim/slurm.c \
	tests/unit/sim/sockets.c \
	tests/unit/sim/status_file.c \
	tests/unit/sim/trace.c tests/unit/sim/trace.h \
	tests/unit/sim/witness.c \
	tests/unit/sim/world.h
tests_unit_sim_libworld_a_CPPFLAGS = $(sim_cppflags)

sim_cppflags = $(AM_CPPFLAGS) -I$(top_srcdir)/tests/unit
sim_libs = tests/unit/sim/libworld.a plugin/agent/libcore.la plugin/coordinator/libcore.la \
	$(common_libs)

tests_unit_sim_histories_test_SOURCES = tests/unit/sim/histories.c
tests_unit_sim_histories_test_CPPFLAGS = $(sim_cppflags) $(CMOCKA_CFLAGS) \
	-DDIGESTS_FILE='"$(abs_top_srcdir)/tests/unit/sim/digests"'
tests_unit_sim_histories_test_LDADD = $(sim_libs) $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/sim/requests.test
TESTS += tests/unit/sim/requests.test
tests_unit_sim_requests_test_SOURCES = tests/unit/sim/requests.c
tests_unit_sim_requests_test_LDADD = $(tests_unit_sim_histories_test_LDADD)

check_PROGRAMS += tests/unit/sim/stops.test
TESTS += tests/unit/sim/stops.test
tests_unit_sim_stops_test_SOURCES = tests/unit/sim/stops.c
tests_unit_sim_stops_test_LDADD = $(tests_unit_sim_histories_test_LDADD)

# How the planted-bugs scripts build the simulation again, with one file changed.
AM_TESTS_ENVIRONMENT = export SIM_COMPILE='$(CC) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(CFLAGS)' \
	SIM_LINK='$(LIBTOOL) --quiet --tag=CC --mode=link $(CC) $(CFLAGS) $(AM_LDFLAGS) $(LDFLAGS)' \
	SIM_LIBS='$(tests_unit_sim_histories_test_OBJECTS) $(tests_unit_sim_histories_test_LDADD)' \
	SCENARIO_LIBS='$(tests_unit_scenarios_scenarios_test_OBJECTS) $(sim_libs)';
