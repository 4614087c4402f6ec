#!/usr/bin/env bats
# --auto-resume-on=failure.

load helpers
load faults

ON=(--auto-resume "--auto-resume-on=failure" --ckpt-dir=run)
SAVER=(probe --steps 50 --save-every 10)

assert_completes() {
    await_state "$1" COMPLETED
    assert_right_result "$1" 50
    assert_attempts "$1" "$2"
}

# The steps that the program started from, in order.
starts_of() {
    logged "$1" 'probe\[0\]: started at step \K\d+' | xargs
}

check_crash() {
    common_cluster "$1"
    job=$(submit --nodes=2 "${ON[@]}" go-on.sh srun --kill-on-bad-exit "${SAVER[@]}" --collective \
        --at step,step=25,rank=1,once:kill=11)
    assert_completes "$job" 2
    assert_equal "$(starts_of "$job")" '0 20'
    assert_equal "$(job_field "$job" ExcNodeList)" '(null)'
    assert_ranks_gone "$job"
}

@test "cgroup: a crash is requeued, and goes on from the last checkpoint" {
    check_crash cgroup
}

# bats test_tags=long
@test "linuxproc: a crash is requeued, and goes on from the last checkpoint" {
    check_crash linuxproc
}

@test "the real status may be a signal" {
    job=$(submit "${ON[@]}" --wrap='exec probe --at step,step=5:kill=11')
    await_state "$job" FAILED
    assert_exit_code "$job" 0:11
    assert_attempts "$job" 2
}

@test "a checkpoint that twice kills the attempt that loads it is kept, and the one before offered" {
    job=$(submit "${ON[@]}" go-on.sh "${SAVER[@]}" --at step,step=25,once:exit=1 \
        --at load,step=20:kill=6)
    assert_completes "$job" 4
    assert_log_count "$job" 'at load of step 20' 2
    assert_equal "$(starts_of "$job")" '0 10'
    assert_said "$job" set_aside name=step-000000020 aside=aside
    [[ -s $(echo run/.autoresume/aside/step-000000020*/rank-0) ]]
}

# bats test_tags=long
@test "a program that can load nothing does not go back for ever" {
    job=$(submit "${ON[@]}" --ckpt-keep=all go-on.sh "${SAVER[@]}" --at step,step=45:exit=1 \
        --at load:exit=9)
    await_state "$job" FAILED
    assert_exit_code "$job" 9
    assert_attempts "$job" 5
    assert_equal "$(find run -name rank-0 | wc -l)" 4 'the number of checkpoints left'
}

@test "linuxproc: a stage that fails is run again in place" {
    common_cluster linuxproc
    job=$(submit --nodes=2 "${ON[@]}" go-on.sh autoresume stage train -- srun --kill-on-bad-exit \
        "${SAVER[@]}" --collective --at step,step=25,rank=1,once:kill=11)
    assert_completes "$job" 1
    assert_equal "$(starts_of "$job")" '0 20'
    ONLY_IN=run/train assert_event "$job" 1 rerun detail=failure
    assert_log_count "$job" 'script: went on' 1
}

@test "what a failed stage left running is gone before it runs again" {
    write_script leaky.sh <<'END'
[[ ! -e left ]] || ! kill -0 "$(<left)" || echo "it is still there"
[[ -e left ]] || { setsid sleep 600 & echo $! >left; }
"$@"
END
    job=$(submit "${ON[@]}" go-on.sh autoresume stage train -- ./leaky.sh "${SAVER[@]}" \
        --at step,step=25,once:exit=1)
    assert_completes "$job" 1
    refute_log "$job" 'still there'
}

@test "a stage falls back a checkpoint in place" {
    job=$(submit "${ON[@]}" go-on.sh autoresume stage train -- "${SAVER[@]}" \
        --at step,step=25,once:exit=1 --at load,step=20:exit=2)
    assert_completes "$job" 1
    assert_equal "$(starts_of "$job")" '0 10'
    [[ -s $(echo run/train/.autoresume/aside/step-000000020*/rank-0) ]]
}
