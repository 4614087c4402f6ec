#!/usr/bin/env bats
# Checkpoints that are written while training goes on.
load helpers

# stop_now JOB: the stop that a time limit would bring.
stop_now() {
    scancel --signal=USR1 --batch "$1"
}

step_of_save() {
    logged "$1" "^rank 0: save $2 is of step \\K\\d+"
}

# bats test_tags=long
@test "training goes on during a write, and a stop waits for it and then for its own" {
    job=$(submit_long -N2 --ckpt-interval=2s --wrap "srun python $JOBS/background.py")
    await_log "$job" 'trained on after save 1$' 2
    assert_silent checkpoints
    stop_now "$job"
    await_said "$job" outside_signal signal=USR1
    touch gate-1
    await_log "$job" 'save 2 is of step [0-9]+, for signal$' 2
    first=$(step_of_save "$job" 1)
    last=$(step_of_save "$job" 2)
    assert_equal "$(checkpoints)" "$first"
    refute_log "$job" SystemExit
    refute_event "$job" requeue
    touch gate-2
    await_state "$job" COMPLETED

    assert_attempts "$job" 2
    refute_log "$job" 'trained on after save 2'
    assert_log_count "$job" "SystemExit\\(0\\) with step $last saved\$" 2
    assert_log_count "$job" "step $last holds $last\$" 2
}

@test "a writer's exception abandons the checkpoint on all ranks, and the next one stands" {
    job=$(submit_long -N2 --ckpt-interval=1s --wrap "srun python $JOBS/background.py --fail 1")
    # A rank that had yet to enter the save would hear of the failure at once, and not at the next.
    await_log "$job" 'save 1 is of step' 2
    touch gate-{1,2}
    await_log "$job" 'save 2 raised: .*OSError: no room today' 2
    await_said "$job" saved ranks=2
    second=$(step_of_save "$job" 2)
    assert_equal "$(checkpoints)" "$second"
    await_event "$job" abandoned detail='rank 1 on .*: OSError: no room today'
}

@test "unasked saves that follow each other without a pause do not keep a stop from its turn" {
    for every in 1 4; do
        started[every]=$(submit_short -N2 --ckpt-dir="run-$every" \
            --wrap "srun python $JOBS/background.py --every $every --write-seconds 1")
    done
    for job in "${started[@]}"; do
        DEADLINE=90 await_state "$job" COMPLETED
        assert_log_count "$job" 'SystemExit\(0\)' 2
    done
}

@test "a write that outlives its coordinator is committed" {
    # shellcheck disable=SC2016 # the job's shell expands these
    job=$(submit_long -N2 --ckpt-interval=2s \
        --wrap 'echo "agent $PPID"; srun python $JOBS/background.py')
    await_log "$job" 'trained on after save 1$' 2
    agent=$(logged "$job" '^agent \K\d+')
    coordinator=$(pgrep --parent "$agent" autoresume-coor)
    kill -KILL "$coordinator"
    await is_gone "$coordinator"
    touch gate-1
    await_log "$job" 'trained on after save 2$' 2
    first=$(step_of_save "$job" 1)
    assert_equal "$(checkpoints)" "$first"
    refute_log "$job" raised
}

@test "in C, a writer thread commits or aborts while the rank polls on, and a stop waits for it" {
    header=$(find "$STAGE/root" -name autoresume.h)
    cc -o writer "$JOBS/background.c" -I"${header%/*}" -L"$STAGE/lib" -Wl,-rpath,"$STAGE/lib" \
        -lautoresume -pthread
    job=$(submit_long -N2 --ckpt-interval=1s --wrap 'srun ./writer')
    await_log "$job" '^trained on while step [0-9]+ was written' 4
    stop_now "$job"
    await_state "$job" COMPLETED

    assert_log_count "$job" '^failed: .*no room today' 2
    step=$(logged "$job" '^resumed from step \K\d+' | sort -u)
    assert_log_count "$job" "^stopped at step $step, with step $step saved\$" 2
    assert_equal "$(cat run/latest/{0,1} | sort -u)" "$step"
}

# bats test_tags=long
@test "the async_save example on two nodes crosses a limit, and ends as if it had trained on" {
    heavy
    cp "$EXAMPLES"/background.{py,sbatch} .
    export GLOO_SOCKET_IFNAME=lo
    job=$(submit_short --ckpt-keep=all background.sbatch --steps 90 --step-ms 100 --save-every 20)
    await_event "$job" requeue
    lift_limit "$job"
    DEADLINE=300 await_state "$job" COMPLETED
    plain=$(submit_long --ckpt-dir=plain background.sbatch --steps 90)
    DEADLINE=300 await_state "$plain" COMPLETED

    assert_attempts "$plain" 1
    unbroken=$(logged "$plain" '^result: \w{64}$')
    assert_log_count "$job" "^$unbroken\$" 1
    assert_log "$job" '^started at step [1-9]'
    assert_log_count "$job" '^training finished' 1
    assert_match " $(checkpoints) " ' 20 .*40 .*60 .*80 '
    refute_log "$job" Traceback
}
