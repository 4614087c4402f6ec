EXTRA_DIST += tests/chaos/chaos.py tests/chaos/cluster.py tests/chaos/interruptions.py \
	tests/chaos/job.py tests/chaos/machines.bats tests/chaos/machines.py tests/chaos/train.sbatch

# make chaos CHAOS_FLAGS=--help
chaos: all
	+python3 -B $(srcdir)/tests/chaos/chaos.py --build-dir="$(abs_builddir)" $(CHAOS_FLAGS)

.PHONY: chaos
