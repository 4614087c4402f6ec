#!/usr/bin/env bats
# Arrays and heterogeneous jobs.
# shellcheck disable=SC2154 # faults.bash sets $nodes.

load helpers
load faults

setup() {
    e2e_setup
    common_cluster "$(best_tracker)"
}

# A task is then known to the helpers as ARRAY_INDEX.
submit_array() {
    submit --output="$WORK/slurm-%A_%a.out" --auto-resume "$@"
}

# check_resumes_alone INDEX
check_resumes_alone() {
    array=$(submit_array --array=0-2 --time=30 --ckpt-lead=290s --ckpt-dir=run --ckpt-interval=off \
        go-on.sh "${PROBE[@]}")
    for index in 0 1 2; do await_start "${array}_$index"; done
    assert_equal "$(job_field "${array}_2" JobId)" "$array"
    bring_deadline "${array}_$1"
    await_requeue "${array}_$1"
    for index in 0 1 2; do
        assert_finishes "${array}_$index" $((index == $1 ? 2 : 1))
    done
    assert_saved_first "${array}_$1" timeout
    assert_log "${array}_$1" "loaded $WORK/run/$1/step-"
}

# bats test_tags=long
@test "one task of an array resumes, and its siblings run on" {
    check_resumes_alone 0
}

@test "so does the task that holds the array's id" {
    check_resumes_alone 2
}

# check_parted FOLDER-OF-TASK-1 [OPTION...]: task 1 starts once task 0 has left checkpoints.
check_parted() {
    array=$(submit_array --array=0-1%1 "${@:2}" go-on.sh probe --steps 20 --save-every 10)
    await_log "${array}_0" 'finished at step 20'
    await_log "${array}_1" 'finished at step 20'
    assert_equal "$(start_step "${array}_1" 0)" 0
    [[ -f ${1//ARRAY/$array}/latest/rank-0 ]]
}

@test "a task never sees a sibling's checkpoint, in a folder that they share" {
    check_parted run/1 --ckpt-dir=run
}

@test "nor in a folder named after the array" {
    check_parted run-ARRAY/1 --ckpt-dir=run-%A
}

@test "nor in one that the pattern parts already" {
    check_parted run-1 --ckpt-dir=run-%a
}

@test "nor in the default one" {
    check_parted autoresume-ARRAY
}

@test "cancelling an array ends the task that waits to be resumed, too" {
    array=$(submit_array --array=0-1 --time=1 --ckpt-lead=54s go-on.sh "${PROBE[@]}")
    await_requeue "${array}_1"
    scancel "$array"
    await_state "${array}_0" CANCELLED
    await_state "${array}_1" CANCELLED
}

# check_heterogeneous LIMIT LIMIT: of the two components. One step spans both.
check_heterogeneous() {
    job=$(submit --auto-resume --ckpt-lead=48s --ckpt-interval=off \
        --time="$1" --nodelist="${nodes[0]}" : --time="$2" --ntasks=2 --nodelist="${nodes[1]}" \
        go-on.sh srun --het-group=0,1 "${PROBE[@]}")
    await_said "$job" saved ranks=3 rest='.*@before_limit'
    touch finish
    await_heterogeneous_restart "$job"
    await has_state "$job" $'COMPLETED\nCOMPLETED'
    assert_saved_first "$job" timeout
    assert_right_result "$job"
    assert_log_count "$job" 'script: went on' 1
    assert_attempts "$job+0" 2
    assert_attempts "$job+1" 2
}

@test "a heterogeneous job saves across its components, and is requeued whole" {
    check_heterogeneous 1 1
}

@test "the component with the shortest limit sets the deadline" {
    check_heterogeneous 30 1
}
