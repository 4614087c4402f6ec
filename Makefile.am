# One Makefile for the whole tree. Each folder lists its own files in its local.mk.

ACLOCAL_AMFLAGS = -I m4

ARFLAGS = cr
AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(top_srcdir)/lib -I$(top_srcdir)/plugin \
	-I$(top_srcdir)/lib/client
AM_CFLAGS = -std=c11 -Wall -Wextra -Winit-self -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wvla -fstack-protector-strong $(WERROR_CFLAGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = -Wl,--as-needed $(SANITIZER_FLAGS)

bin_PROGRAMS =
pkglibexec_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
noinst_LTLIBRARIES =
TESTS =
EXTRA_DIST = CHANGELOG.md CONTRIBUTING.md LICENSE README.md
CLEANFILES =
e2e_staged =

include lib/util/local.mk
include lib/protocol/local.mk
include lib/process/local.mk
include lib/config/local.mk
include lib/recipe/local.mk
include lib/store/local.mk
include lib/solo/local.mk
include lib/slurmtools/local.mk
include lib/survey/local.mk
include lib/cuda/local.mk
include lib/client/local.mk
include plugin/local.mk
include contrib/local.mk
include docs/man/local.mk
include tests/local.mk

# A release holds these folders whole, so only compiled sources need listing. They are copied here
# and not through EXTRA_DIST, which would add what the build tree has under the same names.
whole_folders = contrib docs lib plugin tests
litter = .deps .libs .dirstamp *.o *.lo *.la *.so *.log *.trs *.pc *~ *.egg-info __pycache__ \
	.*_cache

dist-hook:
	chmod -R u+w '$(distdir)'
	set -f; tar -cf - --mode=u+w -C '$(srcdir)' $(addprefix --exclude=,$(litter)) $(whole_folders) | \
		tar -xf - --no-same-owner -C '$(distdir)'
	set -f; for name in $(litter); do \
		find '$(distdir)' -name "$$name" -prune -exec rm -rf {} + || exit; \
	done
	cd '$(distdir)' && rm -f $(noinst_PROGRAMS) $(check_PROGRAMS) $(EXTRA_PROGRAMS)

AM_DISTCHECK_CONFIGURE_FLAGS = $(patsubst -I%/include,--with-slurm=%,$(SLURM_CPPFLAGS)) \
	$(if $(SLURM_LIBS),,--without-slurm)
