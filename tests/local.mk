# A unit test is a program, mostly of cmocka, whose name ends in .test.
if HAVE_CMOCKA
include tests/unit/core/local.mk
include tests/unit/scenarios/local.mk
include tests/unit/sim/local.mk
include tests/unit/status/local.mk
include tests/unit/store/local.mk
include tests/unit/survey/local.mk
include tests/unit/timing/local.mk
endif

include tests/cuda/local.mk
include tests/e2e/local.mk
include tests/cluster/local.mk
include tests/chaos/local.mk
include tests/bench/local.mk
