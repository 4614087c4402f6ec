check_PROGRAMS += tests/unit/status/forecast.test
TESTS += tests/unit/status/forecast.test

tests_unit_status_forecast_test_SOURCES = tests/unit/status/forecast.c plugin/cli/status/forecast.c
tests_unit_status_forecast_test_LDADD = $(CMOCKA_LIBS) -lm
