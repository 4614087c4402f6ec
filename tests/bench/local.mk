bench_programs = tests/bench/commit tests/bench/crowd tests/bench/pace tests/bench/poll
EXTRA_PROGRAMS += tests/bench/commit tests/bench/crowd tests/bench/pace tests/bench/poll
tests_bench_commit_SOURCES = tests/bench/commit.c
tests_bench_commit_LDADD = lib/client/libautoresume.la
tests_bench_crowd_SOURCES = tests/bench/crowd.c
tests_bench_crowd_LDADD = lib/protocol/libprotocol.la lib/util/libutil.la
tests_bench_pace_SOURCES = tests/bench/pace.c
tests_bench_pace_LDADD = lib/client/libautoresume.la
tests_bench_poll_SOURCES = tests/bench/poll.c
tests_bench_poll_LDADD = lib/client/libautoresume.la
CLEANFILES += $(bench_programs) tests/bench/fast-clock.so

tests/bench/fast-clock.so: $(srcdir)/tests/bench/fast_clock.c
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && \
		$(CC) -D_GNU_SOURCE $(AM_CFLAGS) $(CFLAGS) -shared -fPIC -o $@ $(srcdir)/tests/bench/fast_clock.c

EXTRA_DIST += tests/bench/jobs tests/bench/nfs.bats tests/bench/python-env tests/bench/run.py \
	tests/bench/commits.py tests/bench/contenders.py tests/bench/harness.py tests/bench/journal.py \
	tests/bench/load.py tests/bench/plot.py tests/bench/speed.py tests/bench/training.py \
	tests/bench/backfill.py tests/bench/fast_clock.c tests/bench/fast_clock.py \
	tests/bench/on-slurm tests/bench/records.py tests/bench/test_backfill.py tests/bench/workload.py

# As stage-e2e, with the benchmark's own programs and jobs.
stage-bench: all $(bench_programs)
	test -d "$(STAGE)"
	$(MAKE) $(AM_MAKEFLAGS) install DESTDIR="$(STAGE)/root"
	ln -s "root$(libdir)" "$(STAGE)/lib"
	cp -R $(srcdir)/tests/bench/jobs "$(STAGE)"
	mkdir "$(STAGE)/programs"
	$(LIBTOOL) --quiet --mode=install $(INSTALL) $(bench_programs) "$(STAGE)/programs"
	for program in "$(STAGE)"/programs/*; do \
		patchelf --set-rpath '$$ORIGIN/../lib' "$$program" || exit; \
	done
	chmod -R a+rX "$(STAGE)"

bench: all $(bench_programs)
	python3 $(srcdir)/tests/bench/run.py $(PARTS)

.PHONY: stage-bench bench
