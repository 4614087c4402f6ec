survey_tests = \
	tests/unit/survey/following.test \
	tests/unit/survey/formats.test \
	tests/unit/survey/names.test \
	tests/unit/survey/watching.test
check_PROGRAMS += $(survey_tests)
TESTS += $(survey_tests)

survey_test_cppflags = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS)
survey_test_ldadd = lib/survey/libsurvey.la lib/util/libutil.la $(CMOCKA_LIBS)

tests_unit_survey_formats_test_SOURCES = tests/unit/survey/formats.c
tests_unit_survey_formats_test_CPPFLAGS = $(survey_test_cppflags)
tests_unit_survey_formats_test_LDADD = $(survey_test_ldadd)

tests_unit_survey_names_test_SOURCES = tests/unit/survey/names.c
tests_unit_survey_names_test_CPPFLAGS = $(survey_test_cppflags)
tests_unit_survey_names_test_LDADD = $(survey_test_ldadd)

tests_unit_survey_watching_test_SOURCES = tests/unit/survey/watching.c tests/unit/survey/folder.h
tests_unit_survey_watching_test_CPPFLAGS = $(survey_test_cppflags)
tests_unit_survey_watching_test_LDADD = $(survey_test_ldadd)

tests_unit_survey_following_test_SOURCES = tests/unit/survey/following.c \
	plugin/coordinator/files/load.c plugin/coordinator/files/save_set.c \
	plugin/coordinator/files/saves.c plugin/coordinator/files/sightings.c
tests_unit_survey_following_test_CPPFLAGS = $(survey_test_cppflags) $(JSON_CFLAGS)
tests_unit_survey_following_test_CFLAGS = $(AM_CFLAGS) -pthread
tests_unit_survey_following_test_LDADD = $(folder_libs) $(common_libs) $(CMOCKA_LIBS)
