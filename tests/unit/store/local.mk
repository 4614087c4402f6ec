check_PROGRAMS += $(store_tests)
TESTS += $(store_tests)
store_tests = \
	tests/unit/store/commit.test \
	tests/unit/store/desk.test \
	tests/unit/store/digests.test \
	tests/unit/store/events.test \
	tests/unit/store/start.test \
	tests/unit/store/prune.test \
	tests/unit/store/owner.test \
	tests/unit/store/trouble.test \
	tests/unit/store/solo.test

store_test_files = \
	tests/unit/store/support.c tests/unit/store/support.h \
	tests/unit/store/tap.c tests/unit/store/tap.h
store_test_flags = $(AM_CPPFLAGS) $(JSON_CFLAGS)
store_test_libs = lib/store/libdigests.la lib/store/libstore.la lib/solo/libsolo.la \
	lib/store/base/libbase.la lib/process/libprocess.la lib/util/libutil.la $(CMOCKA_LIBS)
store_test_taps = $(AM_LDFLAGS) -Wl,--wrap=fsync,--wrap=syncfs,--wrap=renameat,--wrap=unlinkat \
	-Wl,--wrap=mkdirat,--wrap=symlinkat,--wrap=linkat,--wrap=write,--wrap=sync_file_range,--wrap=pread64

tests_unit_store_commit_test_SOURCES = tests/unit/store/commit.c $(store_test_files)
tests_unit_store_commit_test_CPPFLAGS = $(store_test_flags)
tests_unit_store_commit_test_LDADD = $(store_test_libs)
tests_unit_store_commit_test_LDFLAGS = $(store_test_taps)

tests_unit_store_start_test_SOURCES = tests/unit/store/start.c $(store_test_files)
tests_unit_store_start_test_CPPFLAGS = $(store_test_flags)
tests_unit_store_start_test_LDADD = $(store_test_libs)
tests_unit_store_start_test_LDFLAGS = $(store_test_taps)

tests_unit_store_prune_test_SOURCES = tests/unit/store/prune.c $(store_test_files)
tests_unit_store_prune_test_CPPFLAGS = $(store_test_flags)
tests_unit_store_prune_test_LDADD = $(store_test_libs)
tests_unit_store_prune_test_LDFLAGS = $(store_test_taps)

tests_unit_store_owner_test_SOURCES = tests/unit/store/owner.c $(store_test_files)
tests_unit_store_owner_test_CPPFLAGS = $(store_test_flags)
tests_unit_store_owner_test_LDADD = $(store_test_libs)
tests_unit_store_owner_test_LDFLAGS = $(store_test_taps)

tests_unit_store_trouble_test_SOURCES = tests/unit/store/trouble.c $(store_test_files)
tests_unit_store_trouble_test_CPPFLAGS = $(store_test_flags)
tests_unit_store_trouble_test_LDADD = $(store_test_libs)
tests_unit_store_trouble_test_LDFLAGS = $(store_test_taps)

tests_unit_store_solo_test_SOURCES = tests/unit/store/solo.c $(store_test_files)
tests_unit_store_solo_test_CPPFLAGS = $(store_test_flags)
tests_unit_store_solo_test_LDADD = $(store_test_libs)
tests_unit_store_solo_test_LDFLAGS = $(store_test_taps)

tests_unit_store_desk_test_SOURCES = tests/unit/store/desk.c $(store_test_files)
tests_unit_store_desk_test_CPPFLAGS = $(store_test_flags)
tests_unit_store_desk_test_LDADD = $(store_test_libs)
tests_unit_store_desk_test_LDFLAGS = $(store_test_taps)

tests_unit_store_events_test_SOURCES = tests/unit/store/events.c $(store_test_files)
tests_unit_store_events_test_CPPFLAGS = $(store_test_flags)
tests_unit_store_events_test_LDADD = $(store_test_libs)
tests_unit_store_events_test_LDFLAGS = $(store_test_taps)

tests_unit_store_digests_test_SOURCES = tests/unit/store/digests.c $(store_test_files)
tests_unit_store_digests_test_CPPFLAGS = $(store_test_flags)
tests_unit_store_digests_test_LDADD = $(store_test_libs)
tests_unit_store_digests_test_LDFLAGS = $(store_test_taps)
