#!/usr/bin/env bats
# A job's folder belongs to the first dir= that used it; another dir= is another run.

load helpers
load faults

# What each start of seeded.py loaded, on one line.
loads() {
    logged "$1" '^seed\d loaded \w+' | paste -sd ,
}

# interrupt JOB SEED [FOLDER]: once that seed trains, requeues the job and lets the seed finish.
interrupt() {
    await_job "$1" test -e "${3:-run/$2}/step-000000003"
    as_user scancel --signal=USR1 --batch "$1"
    await_event "$1" requeue
    touch finish
}

sweep() {
    write_script train.sh <<END
set -e
for seed in seed1 seed2 seed3; do SEED=\$seed DIR=$1 ${2-} seeded.py; done
END
}

RESUMED_SWEEP='seed1 loaded nothing,seed2 loaded nothing,seed1 loaded seed1,seed2 loaded seed2,seed3 loaded nothing'

@test "each dir= of a sweep is a run of its own, and resumes from its own checkpoint" {
    sweep "run/\$seed" 'SLOW=seed2 srun'
    job=$(submit_long -N2 train.sh)
    interrupt "$job" seed2
    await_state "$job" COMPLETED
    assert_equal "$(loads "$job")" "$RESUMED_SWEEP"
    stopped=$(ONLY_IN=run/seed2 event_values "$job" step commit attempt=0 | last_line)
    assert_log "$job" "^seed2 loaded seed2 at step $stopped in $WORK/run/seed2\$"
    assert_equal "$(cat run/{.,seed2,seed3}/latest/model)" seed1seed2seed3
    run -0 as_user autoresume verify run
    as_user sh -c 'printf SEED3 >run/seed3/latest/model'
    run -1 as_user autoresume verify run
    assert_match "$output" 'seed3/step-000000003: damaged'
}

@test "a sweep inside a stage has its runs below the stage's folder" {
    sweep "run/all/\$seed" SLOW=seed2
    job=$(submit_long --wrap 'autoresume stage all -- ./train.sh')
    interrupt "$job" seed2 run/all/seed2
    await_state "$job" COMPLETED
    assert_equal "$(loads "$job")" "$RESUMED_SWEEP"
}

@test "a dated dir= takes up its interrupted run, in a sweep that skips those that are done" {
    write_script train.sh <<'END'
set -e
for seed in seed1 seed2 seed3; do
    [ -e $seed.done ] || SEED=$seed SLOW=seed2 DIR=out/$seed-$(date +%F_%H-%M-%S) seeded.py
    touch $seed.done
done
END
    job=$(submit_long train.sh)
    await_log "$job" '^seed2 loaded'
    interrupt "$job" seed2 "$(logged "$job" '^seed2 loaded .* in \K.*')"
    await_state "$job" COMPLETED
    assert_equal "$(loads "$job")" "${RESUMED_SWEEP/seed1 loaded seed1,/}"
}

@test "a dated dir= resumes after a crash" {
    write_script train.sh <<'END'
SEED=seed1 DIR=out/$(date +%b%d_%H-%M-%S) seeded.py && [ "$AUTORESUME_ATTEMPT" = 1 ]
END
    job=$(submit_long --auto-resume-on=all train.sh)
    await_state "$job" COMPLETED
    assert_equal "$(loads "$job")" 'seed1 loaded nothing,seed1 loaded seed1'
}

@test "runs that differ only by their dates are never handed each other's weights" {
    sweep "out/\$(date +%F_%H-%M-%S.%6N)" SLOW=seed2
    job=$(submit_long train.sh)
    await_log "$job" '^seed2 loaded'
    interrupt "$job" seed2 "$(logged "$job" '^seed2 loaded .* in \K.*')"
    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_equal "$(loads "$job")" 'seed1 loaded nothing,seed2 loaded nothing'
}

@test "a fixed dir= that holds a date gets its own run back, and no other" {
    write_script train.sh <<'END'
for day; do SEED=seed$day DIR=out/$(date -d "$TODAY + $day days" +%F) seeded.py; done
END
    TODAY=$(date +%F) && export TODAY
    job=$(submit_long train.sh 1)
    await_state "$job" COMPLETED
    job=$(submit_long train.sh 2)
    await_state "$job" FAILED
    refute_log "$job" loaded
    job=$(submit_long train.sh 1 2 3)
    await_state "$job" COMPLETED
    job=$(submit_long train.sh 3 2 4)
    await_state "$job" COMPLETED
    assert_equal "$(loads "$job")" 'seed3 loaded seed3,seed2 loaded seed2,seed4 loaded nothing'
}

@test "a requeue between two runs does not take the second for the first under another name" {
    write_script train.sh <<'END'
if [ "$AUTORESUME_ATTEMPT" = 0 ]; then
    SEED=seed1 DIR=out/seed1 seeded.py
    echo "between the runs"
    sleep 600
fi
SEED=seed2 DIR=out/seed2 seeded.py
END
    job=$(submit_long train.sh)
    await_log "$job" '^between the runs'
    scontrol requeue "$job"
    await_state "$job" COMPLETED
    assert_equal "$(loads "$job")" 'seed1 loaded nothing,seed2 loaded nothing'
}

@test "a dir= that changes in some other way ends the job, which does not start over" {
    write_script train.sh <<'END'
SEED=seed1 SLOW=seed1 DIR=$(mktemp -u) seeded.py
touch later
END
    job=$(submit_long train.sh)
    interrupt "$job" seed1 run
    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_equal "$(loads "$job")" 'seed1 loaded nothing'
    assert_said "$job" dir_in_doubt
    [[ ! -e later ]]

    job=$(submit_long train.sh)
    await_state "$job" FAILED
    refute_log "$job" loaded
    sed -i 's/DIR=[^)]*)/DIR=/' train.sh
    job=$(submit_long train.sh)
    await_state "$job" COMPLETED
    assert_equal "$(loads "$job")" 'seed1 loaded seed1'
}

@test "a new job finds each run again in any order, and --ckpt-from=none renews them all" {
    sweep "elsewhere/\$seed"
    job=$(submit_long train.sh)
    await_state "$job" COMPLETED
    sed -i 's/seed1 seed2 seed3/seed3 seed1/' train.sh
    job=$(submit_long train.sh)
    await_state "$job" COMPLETED
    assert_equal "$(loads "$job")" 'seed3 loaded seed3,seed1 loaded seed1'
    job=$(submit_long --ckpt-from=none train.sh)
    await_state "$job" COMPLETED
    assert_equal "$(loads "$job")" 'seed3 loaded nothing,seed1 loaded nothing'
}

@test "a restarted coordinator keeps a rank in its own run" {
    sweep "run/\$seed" SLOW=seed2
    sed -i "2i echo script: below agent \$PPID" train.sh
    job=$(submit_long train.sh)
    await_job "$job" test -e run/seed2/step-000000003
    kill -KILL "$(coordinator_of "$job")"
    run -0 as_user autoresume checkpoint "$job"
    assert_equal "$(checkpoints run)" 3
    assert_match "$(checkpoints run/seed2)" '^3 [0-9]+$'
}

@test "without a coordinator, each dir= still finds the run that it had" {
    sweep "elsewhere/\$seed"
    job=$(submit_long --wrap './train.sh; env -u AUTORESUME_SOCKET ./train.sh')
    await_state "$job" COMPLETED
    assert_match "$(loads "$job")" 'nothing,seed1 loaded seed1,seed2 loaded seed2,seed3 loaded seed3$'
}

@test "ranks of one program that name different folders are told so" {
    job=$(submit_long -N2 --wrap 'SEED=seed1 SLOW=seed1 DIR="out/{rank}" srun -K seeded.py')
    await_state "$job" FAILED
    assert_said "$job" dirs_differ
}

@test "a run with no dir= is not handed to a dir= that follows it" {
    write_script train.sh <<'END'
SEED=seed1 DIR= seeded.py && SEED=seed2 DIR=out/seed2 seeded.py
END
    job=$(submit_long --wrap './train.sh && ./train.sh')
    await_state "$job" COMPLETED
    assert_equal "$(loads "$job")" "${RESUMED_SWEEP%,*}"

    job=$(submit_long --ckpt-dir=other --wrap 'env -u AUTORESUME_SOCKET ./train.sh')
    await_state "$job" COMPLETED
    assert_equal "$(loads "$job")" 'seed1 loaded nothing,seed2 loaded nothing'
}

@test "a dir= neither loads nor starts over beside a run with none that was not seen to end" {
    job=$(submit_long --wrap 'SEED=seed1 DIR= seeded.py; false')
    await_state "$job" FAILED
    job=$(submit_long --wrap 'SEED=seed2 DIR=out/seed2 seeded.py --new-argument')
    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_said "$job" dir_in_doubt
    refute_log "$job" loaded
}

@test "a program that was refused as the second stays refused when the first is skipped" {
    write_script train.sh <<'END'
for seed; do SEED=$seed DIR= srun -n2 seeded.py $seed; done
END
    job=$(submit_long -n2 train.sh seed1 seed2 seed3)
    await_state "$job" FAILED
    job=$(submit_long -n2 train.sh seed3 seed2 seed1)
    await_state "$job" COMPLETED
    assert_said "$job" second_program
    assert_equal "$(loads "$job")" 'seed1 loaded seed1'

    job=$(submit_long -n2 --ckpt-from=run/latest train.sh seed2)
    await_state "$job" COMPLETED
    assert_equal "$(loads "$job")" 'seed2 loaded seed1'
}

@test "a sweep that was refused goes on once each seed has the dir= that it was told to give" {
    job=$(submit_long --wrap 'SEED=seed1 DIR= seeded.py 1; SEED=seed2 DIR= seeded.py 2')
    await_state "$job" FAILED
    job=$(submit_long --wrap 'SEED=seed2 DIR=out/seed2 seeded.py 2')
    await_state "$job" COMPLETED
    assert_equal "$(loads "$job")" 'seed2 loaded nothing'
}

@test "a refusal does not lock the folder's own program out, also under a new command line" {
    export SEED=seed1 DIR=''
    job=$(submit_long --wrap 'seeded.py first; seeded.py stray')
    await_state "$job" FAILED
    job=$(submit_long --wrap 'seeded.py reader; seeded.py changed')
    await_state "$job" FAILED
    job=$(submit_long --wrap 'seeded.py changed')
    await_state "$job" COMPLETED
    assert_equal "$(loads "$job")" 'seed1 loaded seed1'
}

@test "a stage that is run again in place may have another command line" {
    write_script train.sh <<'END'
SEED=seed1 DIR= seeded.py ${AUTORESUME_CHECKPOINT:+--resume} && [ -n "$AUTORESUME_CHECKPOINT" ]
END
    job=$(submit_long --auto-resume-on=all --wrap 'autoresume stage train -- ./train.sh')
    await_state "$job" COMPLETED
    assert_equal "$(loads "$job")" 'seed1 loaded nothing,seed1 loaded seed1'
    refute_said "$job" second_program
}

@test "a program with no dir= that saves nothing leaves the folder to the next" {
    job=$(submit_long --wrap "python -c 'import autoresume; autoresume.attach()'")
    await_state "$job" COMPLETED
    job=$(submit_long --wrap 'SEED=seed1 DIR=out/seed1 seeded.py')
    await_state "$job" COMPLETED
    assert_equal "$(checkpoints run)" 3
}

@test "a stage that is run again in place after a refusal does not let the second program in" {
    write_script train.sh <<'END'
[ -e first.done ] || SEED=seed1 DIR= seeded.py
touch first.done
SEED=seed2 DIR= seeded.py "$(date +%s%N)"
END
    job=$(submit_long --auto-resume-on=all --wrap 'autoresume stage sweep -- ./train.sh')
    await_state "$job" FAILED
    ONLY_IN=run/sweep assert_event "$job" rerun
    assert_equal "$(loads "$job")" 'seed1 loaded nothing'
}

@test "a refusal is remembered from any rank, and beside a first program with nothing left to save" {
    export DIR='' WORLD_SIZE=2
    write_script pair.sh <<'END'
RANK=1 seeded.py "$SEED" & RANK=0 seeded.py "$SEED" && wait $!
END
    job=$(submit_long --wrap 'SEED=seed1 ./pair.sh')
    await_state "$job" COMPLETED
    job=$(submit_long --wrap 'SEED=seed1 ./pair.sh; SEED=seed2 RANK=1 seeded.py seed2')
    await_state "$job" FAILED
    job=$(submit_long --wrap 'SEED=seed2 ./pair.sh')
    await_state "$job" FAILED
    assert_said "$job" second_program
    refute_log "$job" loaded
}
