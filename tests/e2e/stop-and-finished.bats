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
