#!/usr/bin/env bats
# The chaos run on the cluster of virtual machines:
#
#   [CHAOS_FLAGS=--seed=2] tests/cluster/run 22.05 -- tests/chaos/machines.bats

load ../cluster/cluster

@test "a job that is interrupted 50 times, also by power cuts, ends as an unbroken one does" {
    read -ra flags <<<"${CHAOS_FLAGS-}"
    set -o pipefail
    python3 -Bu "$BATS_TEST_DIRNAME/chaos.py" --machines --interruptions=50 "${flags[@]}" | sed -u 's/^/# /' >&3
}
