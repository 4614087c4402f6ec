timing_tests = tests/unit/timing/site_limits.test \
	tests/unit/timing/busy.test tests/unit/timing/interval.test \
	tests/unit/timing/lead.test tests/unit/timing/background.test tests/unit/timing/hang.test
check_PROGRAMS += $(timing_tests)
TESTS += $(timing_tests)

timing_test_sources = tests/unit/timing/support.c tests/unit/timing/support.h
timing_test_libs = plugin/coordinator/libcore.la $(common_libs) $(CMOCKA_LIBS) -lm
tests_unit_timing_busy_test_SOURCES = tests/unit/timing/busy.c $(timing_test_sources)
tests_unit_timing_busy_test_LDADD = $(timing_test_libs)
tests_unit_timing_interval_test_SOURCES = tests/unit/timing/interval.c $(timing_test_sources)
tests_unit_timing_interval_test_LDADD = $(timing_test_libs)
tests_unit_timing_lead_test_SOURCES = tests/unit/timing/lead.c $(timing_test_sources)
tests_unit_timing_lead_test_LDADD = $(timing_test_libs)
tests_unit_timing_background_test_SOURCES = tests/unit/timing/background.c
tests_unit_timing_background_test_LDADD = lib/client/libautoresume.la $(common_libs) \
	$(CMOCKA_LIBS) -lpthread
tests_unit_timing_hang_test_SOURCES = tests/unit/timing/hang.c $(timing_test_sources)
tests_unit_timing_hang_test_LDADD = $(timing_test_libs)
tests_unit_timing_site_limits_test_SOURCES = tests/unit/timing/site_limits.c $(timing_test_sources)
tests_unit_timing_site_limits_test_LDADD = $(timing_test_libs)
