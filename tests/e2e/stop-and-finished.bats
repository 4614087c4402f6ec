#!/usr/bin/env bats
# The two marker files: the user's STOP, and a trainer's *.finished.

load helpers
load unchanged

setup() {
    e2e_setup
    write_script train.sh <<'END'
saver.py "$@"
echo "training is done"
END
    as_user mkdir run
}

# bats test_tags=long
@test "STOP: the program saves at the deadline, the job fails with 75, and a new job goes on" {
    first=$(submit_short train.sh --on USR1)
    await_event "$first" start attempt=0
    as_user touch run/STOP
    await_given_up "$first"
    assert_event "$first" end detail=@stop_file
    assert_said "$first" go_on command="cd $WORK && sbatch --ckpt-dir=run "
    refute_log "$first" '^training is done'
    [[ ! -e run/STOP ]]

    job=$(submit_long train.sh --on USR1)
    await_state "$job" COMPLETED
    saved=$(from_log "$first" '^saver: saved step \K\d+')
    assert_log "$job" "^saver: starts from step $saved "
}

# bats test_tags=long
@test "STOP ends a run that is only watched" {
    job=$(submit_short train.sh --save-at 4)
    await_log "$job" '^saver: saved'
    as_user touch run/STOP
    await_given_up "$job"
    refute_log "$job" '^training is done'
    [[ ! -e run/STOP ]]
}

@test "a STOP that is removed before the deadline has no effect" {
    as_user touch run/STOP
    job=$(submit_long train.sh --on USR1)
    await_log "$job" '^saver: starts'
    await_said "$job" last_attempt
    rm run/STOP
    as_user scancel --signal=USR1 --batch "$job"
    await_one_resume "$job"
}

@test "a STOP made while the job waits in the queue keeps its script from running" {
    job=$(submit_long train.sh --on USR1)
    await_log "$job" '^saver: starts'
    scontrol requeuehold "$job"
    await_state "$job" PENDING
    as_user touch run/STOP
    scontrol release "$job"
    await_given_up "$job" 2
    assert_log_count "$job" '^saver: starts' 1
    [[ ! -e run/STOP ]]
}

# The second task starts once the first has ended.
submit_array() {
    submit_short --array=0-1%1 --output=slurm-%A_%a.out train.sh --on USR1
}

@test "STOP in an array's common folder stops every task, also one that starts later" {
    as_user touch run/STOP
    array=$(submit_array)
    for task in 0 1; do
        await_given_up "${array}_$task"
        assert_event "${array}_$task" end detail=@stop_file
        autoresume latest "run/$task"
    done
    [[ -e run/STOP ]]
}

@test "STOP in one task's folder stops that task alone" {
    as_user mkdir run/0
    as_user touch run/0/STOP
    array=$(submit_array)
    await_given_up "${array}_0"
    await_one_resume "${array}_1"
    assert_resumed "${array}_1"
}

@test "a trainer that finishes after the signal is not requeued, and its script goes on" {
    job=$(submit_short train.sh --on USR1 --then finish)
    await_state "$job" COMPLETED
    assert_attempts "$job" 1
    assert_log "$job" '^saver: got SIGUSR1'
    assert_said "$job" finished_file
    assert_done_once "$job"
}

@test "a *.finished file that is made again counts as fresh" {
    as_user touch -d yesterday run/model.finished
    job=$(submit_short train.sh --on USR1 --then finish)
    await_state "$job" COMPLETED
    assert_attempts "$job" 1
    assert_done_once "$job"
}

# bats test_tags=long
@test "a *.finished file from an earlier run does not end this one" {
    as_user touch run/model.finished
    job=$(submit_short train.sh --on USR1)
    await_one_resume "$job"
    assert_resumed "$job"
    assert_done_once "$job"
}

@test "a *.finished file from an earlier line of the script does not end the run" {
    sed -i '1a touch run/prepare.finished' train.sh
    job=$(submit_short train.sh --on USR1)
    await_one_resume "$job"
    assert_done_once "$job"
}

@test "a stage that finishes after the signal has succeeded" {
    write_script stages.sh <<'END'
autoresume stage first -- saver.py --name first --on USR1 --then finish
autoresume stage second -- saver.py --name second --on USR1
END
    job=$(submit_short stages.sh)
    await_one_resume "$job"
    assert_log_count "$job" '^first: starts' 1
    assert_resumed "$job" second
}

@test "one program's *.finished file does not end the run of another beside it" {
    write_script both.sh <<'END'
saver.py --name one --on USR1 --dir run/one --then finish &
saver.py --name two --on USR1 --dir run/two &
wait
echo training is done
END
    job=$(submit_short both.sh)
    await_one_resume "$job"
    assert_done_once "$job"
}
