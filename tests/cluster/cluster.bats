#!/usr/bin/env bats
# The cluster itself, and a run on it that nothing strikes.

load cluster

count_in_prolog_log() {
    on "$1" grep -cx "$2" /var/log/slurm/prolog.log
}

@test "the machines have cgroup v2, clocks and caches of their own, and no way out" {
    assert_match "$(as_user srun --nodelist=n2 cat /proc/self/cgroup)" '^0::.*/job_[0-9]+/step_0/'
    boots=$(as_user srun --nodes=2 cat /proc/sys/kernel/random/boot_id | sort -u | wc -l)
    assert_equal "$boots" 2 'the number of kernels'
    assert_equal "$(on n1 stat --file-system --format=%T "$WORK")" nfs
    for machine in head n1 n2; do
        assert_equal "$(on "$machine" ip -4 route | cut -d' ' -f1)" 10.77.0.0/24 "$machine's routes"
    done
    as_user autoresume doctor
}

@test "under Slurm's own delays every attempt has its Prolog on both nodes, and its row" {
    job=$(submit_short --nodes=2 go-on.sh srun "${PROBE[@]}" --last-attempt 1)
    await_state "$job" COMPLETED
    assert_attempts "$job" 2
    assert_right_result "$job"
    assert_log_count "$job" 'script: went on' 1
    for node in n1 n2; do
        assert_equal "$(count_in_prolog_log "$node" "prolog $job")" 2 "$node's Prologs"
    done
    await has_rows "$job" 'REQUEUED COMPLETED'
}

has_rows() {
    [[ $(sacct --jobs="$1" --duplicates --allocations --noheader --format=State | xargs) == "$2" ]]
}
