#!/usr/bin/env bats
# What a job is offered in AUTORESUME_CHECKPOINT when other programs wrote its folder.

load helpers
load unchanged

# offered [SBATCH ARGUMENT...]: runs a job that prints the variable, and sets $job.
offered() {
    write_script show.sh <<'END'
echo "offered [${AUTORESUME_CHECKPOINT-unset}]"
END
    job=$(submit_long "$@" show.sh)
    await_state "$job" COMPLETED
}

assert_offered() {
    assert_equal "$(from_log "$job" '^offered \[\K.*(?=\]$)' || echo)" "$1" "the offer"
    assert_log_count "$job" '^offered \[' 1
}

users_files() {
    find run -name .autoresume -prune -o -type f -exec cksum {} + | sort
}

@test "the newest whole checkpoint is offered; torn ones are explained, and left as they are" {
    make_checkpoints run/weights 9 10 100 200 300
    touch -d yesterday run/weights/model_epoch100.pth
    truncate --size=100 run/weights/model_epoch200.pth
    truncate --size=0 run/weights/model_epoch300.pth
    before=$(users_files)
    offered
    assert_offered "$WORK/run/weights/model_epoch100.pth"
    for torn in weights/model_epoch{200,300}.pth; do
        assert_said "$job" skipping_foreign name="$torn" why='.+; taking .*100.pth'
    done
    assert_equal "$(users_files)" "$before"
}

@test "a missing folder is made, and the variable is set and empty" {
    offered
    assert_offered ''
    [[ -d run ]]
    refute_said "$job" warning
}

@test "--ckpt-pattern chooses between competing kinds of checkpoint" {
    make_checkpoints run/student 5
    make_checkpoints run/teacher 7
    offered
    assert_said "$job" competing
    offered --ckpt-pattern='student/*.pth'
    assert_offered "$WORK/run/student/model_epoch5.pth"
}

# bats test_tags=long
@test "files that only --ckpt-pattern names are watched, and offered on the next attempt" {
    write_script train.sh <<'END'
echo "offered [$AUTORESUME_CHECKPOINT]"
[[ -z $AUTORESUME_CHECKPOINT ]] || exit 0
echo 9 >run/restart.9.dat
echo 10 >run/restart.10.dat
echo 11 >run/notes.11.dat
sleep 600
END
    job=$(submit_short --ckpt-pattern='restart.*.dat' train.sh)
    await_one_resume "$job"
    assert_log "$job" "^offered \[$WORK/run/restart.10.dat\]"
}

@test "--ckpt-from=none starts afresh over another program's checkpoints, and moves none" {
    make_checkpoints run 1000
    before=$(cksum run/model_epoch1000.pth)
    job=$(submit_short --ckpt-from=none --wrap 'saver.py --on USR1')
    await_one_resume "$job"
    assert_log "$job" '^saver: starts from step 0 '
    assert_resumed "$job"
    refute_said "$job" 'never_loads|no_progress|stalled'
    assert_equal "$(cksum run/model_epoch1000.pth)" "$before"
}

# bats test_tags=long
@test "--ckpt-from=PATH starts from another program's file, and later attempts go on from there" {
    make_checkpoints run 10 1000
    job=$(submit_short --ckpt-from=run/model_epoch10.pth \
        --wrap 'saver.py --on USR1 --steps 74')
    await_one_resume "$job"
    assert_log_count "$job" '^saver: starts from step 10 ' 1
    assert_resumed "$job"
}

@test "a later attempt that starts from nothing says so loudly" {
    write_script train.sh <<'END'
((AUTORESUME_ATTEMPT > 0)) || saver.py --on USR1 --dir elsewhere
END
    job=$(submit_short train.sh)
    await_one_resume "$job"
    assert_said "$job" 1 saves_elsewhere folder="$WORK/elsewhere"
    assert_said "$job" 2 warning
    assert_said "$job" from_nothing what='attempt 1 .*'
}

@test "a folder name with spaces, quotes and \$ reaches a --cleanenv container unchanged" {
    make_image
    # shellcheck disable=SC2016 # Nothing may expand these.
    name='my "run" it'\''s $HOME $(touch expanded) `id` \$ \" a\b'
    write_script train.sh <<'END'
apptainer exec --cleanenv "$IMAGE" printenv AUTORESUME_CKPT_DIR AUTORESUME_CHECKPOINT >seen
apptainer exec --cleanenv "$IMAGE" saver.py --on USR1
END
    job=$(submit_short --ckpt-dir="$name" train.sh)
    await_one_resume "$job"
    assert_resumed "$job"
    step=$(from_log "$job" '^saver: saved step \K\d+')
    assert_equal "$(<seen)" "$WORK/$name"$'\n'"$WORK/$name/model_epoch$step.pth"
    [[ ! -e expanded ]]
}

@test "--ckpt-from=none holds when the job's first start never reached the folder" {
    make_checkpoints run 1000
    chmod a-w run
    job=$(submit_long --ckpt-from=none --wrap 'saver.py --steps 2')
    await_state "$job" FAILED
    chmod u+w run
    await scontrol requeue "$job"
    await_state "$job" COMPLETED
    assert_log "$job" '^saver: starts from step 0 '
}

# lose_folder HOME: as on another node's own disk.
lose_folder() {
    write_script train.sh <<<'((AUTORESUME_ATTEMPT > 0))'
    job=$(submit_long --export=ALL,HOME="$1" train.sh)
    await_state "$job" FAILED
    mv run elsewhere
    await scontrol requeue "$job"
}

@test "a later attempt that finds no folder does not run its script" {
    lose_folder "$WORK"
    await_given_up "$job" 2
    assert_event "$job" refused detail='@gone.*'
}

@test "with no index of jobs to show that an attempt has run, it says loudly that it finds none" {
    lose_folder /nonexistent
    await_state "$job" COMPLETED
    assert_said "$job" from_no_folder what='attempt 1 .*'
}

# bats test_tags=long
@test "a second program's checkpoints are progress, although the first one's stay on offer" {
    write_script train.sh <<'END'
case $AUTORESUME_ATTEMPT in
0 | 1) saver.py --on USR1 --steps 9000 --file 'pre_epoch{step}.pth' ;;
2) saver.py --on USR1 --resume '' --file 'fine_epoch{step}.pth' ;;
esac
END
    job=$(submit_short train.sh)
    await_state "$job" COMPLETED
    assert_event "$job" start attempt=3 detail='.*pre_epoch.*'
    refute_said "$job" 'no_progress|stalled'
}
