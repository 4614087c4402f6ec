#!/usr/bin/env bats
# autoresume stage: a script of several parts repeats none, and mixes up none.

load helpers
load unchanged

# bats test_tags=long
@test "each stage resumes from its own folder, and a finished one is skipped" {
    write_script train.sh <<'END'
set -e
autoresume stage prepare -- echo "preparing"
autoresume stage pretrain -- saver.py --name pretrain --on USR1
autoresume stage finetune -- srun saver.py --name finetune --on USR1
echo "training is done"
END
    job=$(submit_long train.sh)
    for stage in pretrain finetune; do
        await_log "$job" "^$stage: starts from step 0 "
        as_user scancel --signal=USR1 --batch "$job"
    done
    await_state "$job" COMPLETED
    assert_attempts "$job" 3
    assert_log_count "$job" '^preparing' 1
    assert_said "$job" 2 stage_skipped stage=prepare
    for stage in pretrain finetune; do
        assert_log_count "$job" "^$stage: starts" 2
        assert_resumed "$job" "$stage"
        ONLY_IN=run/$stage assert_event "$job" start detail=".*/run/$stage/model_epoch.*"
    done
    assert_done_once "$job"
}

@test "a stage's variables are its own, also in its steps, and the script's stay as they were" {
    make_checkpoints run/first 5
    write_script show.sh <<'END'
echo "$1 [$AUTORESUME_CKPT_DIR] [$AUTORESUME_CHECKPOINT]"
END
    write_script train.sh <<'END'
autoresume stage first -- srun --export=NONE ./show.sh first
autoresume stage second -- ./show.sh second
./show.sh script
END
    job=$(submit_long train.sh)
    await_state "$job" COMPLETED
    assert_log "$job" "^first \[$WORK/run/first\] \[$WORK/run/first/model_epoch5.pth\]"
    assert_log "$job" "^second \[$WORK/run/second\] \[\]"
    assert_log "$job" "^script \[$WORK/run\] "
}

# bats test_tags=long
@test "stages that use the library keep their checkpoints apart" {
    write_script train.sh <<'END'
set -e
autoresume stage first -- trainer --steps 20 --step-ms 0
autoresume stage second -- trainer --steps 160 --step-ms 100
END
    job=$(submit_short train.sh)
    await_one_resume "$job"
    stopped=$(from_log "$job" '^stopped at step \K\d+')
    assert_equal "$(from_log "$job" '^started at step \K\d+' | xargs)" "0 0 $stopped"
    run -1 autoresume latest run/first
    assert_match "$(autoresume latest run/second)" "^$WORK/run/second/step-"
}

@test "a stage that failed gives the script its status, and runs again on the next attempt" {
    write_script train.sh <<'END'
autoresume stage shaky -- sh -c 'exit 3'
echo "status $?"
autoresume stage train -- saver.py --on USR1
END
    job=$(submit_short train.sh)
    await_one_resume "$job"
    assert_log_count "$job" '^status 3$' 2
}

@test "a new job on the folder of a stopped run skips the stages that succeeded" {
    write_script train.sh <<'END'
autoresume stage prepare -- echo "preparing"
autoresume stage train -- saver.py --on USR1
END
    as_user mkdir run
    as_user touch run/STOP
    first=$(submit_short train.sh)
    await_given_up "$first"
    job=$(submit_long train.sh)
    await_state "$job" COMPLETED
    refute_log "$job" '^preparing'
    saved=$(from_log "$first" '^saver: saved step \K\d+')
    assert_log "$job" "^saver: starts from step $saved "
}

@test "a name that leaves the folder, or is another command's, is refused" {
    write_script train.sh <<'END'
autoresume stage ../up -- echo "ran outside" || echo "refused the path"
autoresume stage same -- true
autoresume stage same -- echo "ran as a twin" || echo "refused the twin"
END
    job=$(submit_long train.sh)
    await_state "$job" COMPLETED
    assert_log_count "$job" '^refused the (path|twin)$' 2
    assert_log "$job" '^autoresume: .*same name'
    refute_log "$job" '^ran '
    [[ ! -e up ]]
}

@test "outside a job, a stage runs its command and passes its status on" {
    run -3 as_user autoresume stage train -- sh -c 'echo "ran"; exit 3'
    assert_match "$output" '(^|[[:space:]])ran$'
}

@test "a TERM trap runs although a stage is in the foreground" {
    write_script train.sh <<'END'
trap 'echo "the trap has run"; exit 1' TERM
autoresume stage train -- saver.py --on USR1
END
    job=$(submit_short train.sh)
    await_one_resume "$job"
    assert_log_count "$job" '^the trap has run' 1
}

@test "a new job runs a stage again whose command has changed, and those after it" {
    write_script train.sh <<'END'
autoresume stage fetch -- echo "ran fetch"
autoresume stage prepare -- echo "ran prepare" "$1"
autoresume stage train -- echo "ran train"
END
    for round in 'old:fetch prepare train' 'old:' 'new:prepare train' 'new:'; do
        job=$(submit_long train.sh "${round%:*}")
        await_state "$job" COMPLETED
        assert_equal "$(from_log "$job" '^ran \K\w+' | xargs)" "${round#*:}" "what ran"
    done
}

@test "a stage whose command differs on each attempt is still skipped within its job" {
    write_script train.sh <<'END'
autoresume stage prepare -- echo "preparing on attempt $AUTORESUME_ATTEMPT"
autoresume stage train -- saver.py --on USR1
END
    job=$(submit_short train.sh)
    await_one_resume "$job"
    assert_log_count "$job" '^preparing' 1
}

@test "a stage that succeeded under a release which recorded no command is still skipped" {
    job=$(submit_long --wrap 'autoresume stage prepare -- echo preparing')
    await_state "$job" COMPLETED
    grep '"command"' run/prepare/.autoresume/memory.json
    as_user sed -i -E '/"(command|revision|built_on)"/d' run/prepare/.autoresume/memory.json
    job=$(submit_long --wrap 'autoresume stage prepare -- echo preparing')
    await_state "$job" COMPLETED
    refute_log "$job" '^preparing'
}

@test "a changed stage starts afresh after a finished job, and goes on after an unfinished one" {
    write_script train.sh <<'END'
autoresume stage train -- env SEED="$1" DIR= seeded.py
autoresume stage other -- saver.py --steps 2 --step-seconds 0 --save-at 2
exit "$2"
END
    for round in 'seed1 0 nothing 0' 'seed2 1 nothing 0' 'seed3 0 seed2 2'; do
        read -r seed status loaded step <<<"$round"
        job=$(submit_long train.sh "$seed" "$status")
        await_state "$job" 'COMPLETED|FAILED'
        assert_log "$job" "^$seed loaded $loaded "
        assert_log "$job" "^saver: starts from step $step "
    done
    assert_equal "$(cat run/train/.autoresume/aside/*/model)" seed1
}
