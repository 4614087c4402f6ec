core_tests = tests/unit/core/claim.test tests/unit/core/folder.test tests/unit/core/options.test \
	tests/unit/core/protocol.test tests/unit/core/site.test tests/unit/core/tracker.test \
	tests/unit/core/observer.test tests/unit/core/recipes.test tests/unit/core/util.test \
	tests/unit/core/fresh.test
check_PROGRAMS += $(core_tests)
TESTS += $(core_tests)
EXTRA_DIST += tests/unit/core/check.h

core_test_libs = lib/config/libconfig.la $(common_libs) $(CMOCKA_LIBS)
tests_unit_core_claim_test_SOURCES = tests/unit/core/claim.c
tests_unit_core_claim_test_LDADD = $(core_test_libs)
tests_unit_core_folder_test_SOURCES = tests/unit/core/folder.c
tests_unit_core_folder_test_LDADD = $(core_test_libs)
tests_unit_core_fresh_test_SOURCES = tests/unit/core/fresh.c
tests_unit_core_fresh_test_LDADD = $(core_test_libs)
tests_unit_core_fresh_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=syscall
tests_unit_core_observer_test_SOURCES = tests/unit/core/observer.c
tests_unit_core_observer_test_LDADD = $(core_test_libs)
tests_unit_core_options_test_SOURCES = tests/unit/core/options.c
tests_unit_core_options_test_LDADD = $(core_test_libs)
tests_unit_core_protocol_test_SOURCES = tests/unit/core/protocol.c
tests_unit_core_protocol_test_LDADD = $(core_test_libs)
tests_unit_core_recipes_test_SOURCES = tests/unit/core/recipes.c
tests_unit_core_recipes_test_LDADD = lib/recipe/libfile.la lib/recipe/librecipe.la $(core_test_libs)
tests_unit_core_site_test_SOURCES = tests/unit/core/site.c
tests_unit_core_site_test_LDADD = $(core_test_libs)
tests_unit_core_tracker_test_SOURCES = tests/unit/core/tracker.c
tests_unit_core_tracker_test_LDADD = lib/slurmtools/libslurmtools.la $(core_test_libs)
tests_unit_core_util_test_SOURCES = tests/unit/core/util.c
tests_unit_core_util_test_LDADD = $(core_test_libs)
