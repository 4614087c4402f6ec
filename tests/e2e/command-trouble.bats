#!/usr/bin/env bats
# autoresume checkpoint, requeue and stop, where the job cannot simply do as it is asked.

load helpers
load faults
load command

@test "a stop that was taken outlives a requeue by Slurm, but not the job's end" {
    job=$(submit_run --ckpt-dir=run go-on.sh saver.py --save-at 1 --steps 100000)
    await_shown "$job" way watch
    run -0 ar stop --no-wait "$job"
    scontrol requeue "$job"
    await_event "$job" refused detail=@stop_given
    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_log_count "$job" 'saver: starts' 1

    scontrol requeue "$job"
    await log_has "$job" 'saver: starts from step 1'
}

@test "a request to a job that hangs is refused, and says what can be done" {
    job=$(submit_run --ckpt-dir=run --auto-resume-hang=2s "${ENDLESS[@]}" --at step,step=5:hang)
    await_event "$job" hang
    for verb in checkpoint requeue stop; do
        run -5 ar "$verb" --timeout=60s "$job"
        assert_says "$output" seems_to_hang
    done
    assert_state "$job" RUNNING
}

@test "a stage that cannot save refuses requests, whatever the stages before it have done" {
    write_script train.sh <<<'autoresume stage first -- true; autoresume stage second -- sleep 3000'
    job=$(submit_run --ckpt-dir=run train.sh)
    ONLY_IN=run/second await_event "$job" start
    for verb in checkpoint requeue stop; do
        run -5 ar "$verb" --timeout=60s "$job"
        assert_says "$output" no_way_yet
    done
    assert_state "$job" RUNNING
}

# bats test_tags=long
@test "a script that goes on after its program has ended refuses requests" {
    job=$(submit_run --ckpt-dir=run --wrap='probe --steps 4 --save-every 2; sleep 3000')
    await_shown "$job" state running
    assert_equal "$(field "$job" steps_per_second)" None
    for verb in stop checkpoint; do
        run -5 ar "$verb" "$job"
        assert_says "$output" program_has_ended
    done
    assert_state "$job" RUNNING
}

@test "stages side by side are all saved, but for one that has not attached, which is named" {
    write_script train.sh <<<'autoresume stage a -- "$@" & autoresume stage b -- "$@" &
        autoresume stage c -- sleep 3000 & wait'
    job=$(submit_run --ckpt-dir=run train.sh "${PROBE[@]}")
    await_log "$job" 'started at step' 2
    ONLY_IN=run/c await_event "$job" start
    run -0 ar stop "$job"
    assert_log_count "$job" 'stopping at step' 2
    assert_equal "$(said "$job" stage_unasked stage='?')" c
    assert_event "$job" 2 commit for_stop=true
}

@test "a program that ends on the signal without saving is not said to have saved" {
    write_script train.sh <<'EOS'
saver.py --steps 1 --save-at 1
python -S -c 'import os, signal, time
signal.signal(signal.SIGUSR1, lambda *_: os._exit(1))
print("listening", flush=True)
time.sleep(3000)'
EOS
    job=$(submit_run --ckpt-dir=run train.sh)
    await_log "$job" '^listening'
    await_shown "$job" checkpoint_step 1
    run -0 ar stop "$job"
    assert_says "$output" saved_nothing
    refute_says "$output" saved_and
}
