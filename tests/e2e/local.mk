# The probe is a trainer that the tests can tell to misbehave. Only stage-e2e builds it.
EXTRA_PROGRAMS = tests/e2e/probe
tests_e2e_probe_SOURCES = \
	tests/e2e/probe.c tests/e2e/probe.h \
	tests/e2e/probe_collective.c \
	tests/e2e/probe_options.c \
	tests/e2e/probe_rules.c \
	tests/e2e/probe_stalls.c
tests_e2e_probe_LDADD = lib/client/libautoresume.la -lpthread
CLEANFILES += tests/e2e/probe

e2e_staged += contrib/examples/trainer tests/e2e/probe

# Puts all that jobs need under STAGE, since the job user may be unable to read this tree:
# the installation in root/, with the links bin, lib and libexec into it, then examples/, jobs/
# and programs/.
stage-e2e: all $(e2e_staged)
	test -d "$(STAGE)"
	$(MAKE) $(AM_MAKEFLAGS) install DESTDIR="$(STAGE)/root"
	ln -s "root$(bindir)" "$(STAGE)/bin"
	ln -s "root$(libdir)" "$(STAGE)/lib"
	ln -s "root$(pkglibexecdir)" "$(STAGE)/libexec"
	cp -R $(srcdir)/contrib/examples $(srcdir)/tests/e2e/jobs "$(STAGE)"
	cp $(srcdir)/contrib/python/tests/loopback_torchrun.py "$(STAGE)/torchrun"
	rm -f "$(STAGE)/examples/trainer"
	mkdir "$(STAGE)/programs"
	$(LIBTOOL) --quiet --mode=install $(INSTALL) $(e2e_staged) "$(STAGE)/programs"
	for program in "$(STAGE)"/programs/*; do \
		patchelf --set-rpath '$$ORIGIN/../lib' "$$program" || exit; \
	done
	ln -s ../programs/trainer "$(STAGE)/examples/trainer"
	chmod -R a+rX "$(STAGE)"

check-e2e: all
	+BUILD_DIR="$(abs_builddir)" $(srcdir)/tests/e2e/run

.PHONY: stage-e2e check-e2e
