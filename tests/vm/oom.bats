#!/usr/bin/env bats
# OOMKillStep: the kernel kills all of a step at once, our agent and coordinator too.
# shellcheck disable=SC2030,SC2031 # Each test sets its own $job.

load ../e2e/helpers
load ../e2e/faults

setup_file() {
    : "${E2E_IN_VM:?run these tests with tests/vm/run}"
    printf '%s\n' CgroupPlugin=cgroup/v2 IgnoreSystemd=yes ConstrainRAMSpace=yes >"$STAGE/cgroup.conf"
    private_sandbox --required --cgroup-conf="$STAGE/cgroup.conf" \
        --conf=ProctrackType=proctrack/cgroup --conf=TaskPlugin=task/cgroup \
        --conf=TaskPluginParam=OOMKillStep --conf=SelectTypeParameters=CR_CPU_Memory
}

# write_hungry [LAUNCHER]: a script that runs out of memory when the file `eat` appears.
write_hungry() {
    write_script eat.sh <<'END'
until rm eat 2>/dev/null; do sleep 0.5; done
tail /dev/zero
echo "the step went on"
END
    write_script train.sh <<END
[[ -e fed ]] || { touch fed; $1 ./eat.sh & }
probe --steps $STEPS --step-ms 100 --until finish &
wait -n
END
}

submit_hungry() {
    job=$(submit_long --mem=64M --ckpt-interval=2s "$@" train.sh)
    await_commit "$job"
}

assert_resumed_after_oom() {
    touch eat
    assert_resumed_from_last "$job"
    refute_log "$job" 'the step went on'
    touch finish
    await_completion "$job" 2
    assert_right_result "$job"
    assert_no_node_drained
}

@test "with failure listed, a batch step that is killed whole is resumed" {
    write_hungry
    submit_hungry --auto-resume-on=failure
    assert_resumed_after_oom
    assert_said "$job" out_of_memory
    others=$(find run ! -user "$SANDBOX_USER")
    assert_equal "$others" '' "what the job's user does not own"
}

@test "so is a job whose srun step is killed whole" {
    write_hungry 'srun --overlap --mem=32M'
    submit_hungry --auto-resume-on=failure --mem=128M
    assert_resumed_after_oom
}

@test "without failure listed, the job ends OUT_OF_MEMORY, and the log says how to resume it" {
    write_hungry
    submit_hungry
    touch eat
    await_job "$job" has_state "$job" OUT_OF_MEMORY
    assert_attempts "$job" 1
    assert_said "$job" failure_is_off
}

@test "a job that always runs out of memory is given up after two attempts" {
    job=$(submit_long --mem=64M --auto-resume-on=failure --auto-resume-max=3 --wrap 'tail /dev/zero')
    await_said "$job" not_resuming why=@stalled
    await_job "$job" has_state "$job" OUT_OF_MEMORY
    assert_attempts "$job" 2
}

@test "a batch step that its user kills stays dead" {
    write_hungry
    submit_hungry --auto-resume-on=failure
    as_user scancel --batch "$job"
    await has_ended "$job"
    assert_attempts "$job" 1
    refute_said "$job" out_of_memory
}

@test "a job without our options ends OUT_OF_MEMORY, with no word of ours" {
    job=$(submit --mem=64M --wrap 'tail /dev/zero')
    await_job "$job" has_state "$job" OUT_OF_MEMORY
    refute_log "$job" '^autoresume:'
}
