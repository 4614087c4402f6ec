#!/usr/bin/env bats
# autoresume checkpoint, requeue and stop, as a job's owner uses them.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load faults
load command

# bats test_tags=long
@test "a job saves, is requeued and is stopped on request, and a new job finishes the run" {
    job=$(submit_run --ckpt-dir=run --nodes=2 --ckpt-interval=off go-on.sh srun "${PROBE[@]}" --collective)
    await_start "$job" 0 2

    kept=$(at_home "$EXAMPLES/command/snapshot.sh" "$job")
    assert_equal "$kept" "$(realpath run/latest)"
    [[ -f $kept/.autoresume.keep ]]

    # This would have squeue pass the job over.
    run -0 --separate-stderr at_home SQUEUE_PARTITION=other autoresume requeue "$job"
    assert_equal "${#lines[@]}" 1
    step=$(saved_step "$output" "$job" back_in_queue)
    assert_match "$stderr" "^autoresume: job $job: asked"
    assert_attempts "$job" 2
    await_start "$job" 1 2
    assert_equal "$(start_step "$job" 1)" "$step"

    run -0 --separate-stderr ar stop run
    step=$(saved_step "${lines[0]}" "$job" has_stopped)
    assert_state "$job" FAILED
    assert_exit_code "$job" 75
    refute_log "$job" 'script: went on'
    assert_equal "$(field "$job" state)" stopped
    assert_equal "$(requests)" 0
    run -0 ar stop "$job"
    assert_says "$output" over_already state=stopped
    run -1 ar checkpoint "$job"
    assert_says "$output" not_running

    next=$(submit_run --ckpt-dir=run --nodes=2 go-on.sh srun "${PROBE[@]}" --collective)
    assert_finishes "$next" 1
    assert_equal "$(start_step "$next" 0)" "$step"
    assert_equal "$(field run job) $(field run state) $(field "$job" state)" "$next finished stopped"
}

@test "a program that saves on a signal is requeued and stopped, but not asked for a checkpoint" {
    job=$(submit_run --ckpt-dir=run go-on.sh saver.py --on USR1 --steps 100000)
    await_log "$job" 'saver: starts'
    run -5 ar checkpoint "$job"
    assert_says "$output" did_not verb=save why=@saves_on_signal
    refute_log "$job" 'got SIG'
    run -0 ar requeue "$job"
    await_log "$job" 'saver: starts from step [1-9]'
    run -0 ar stop "$job"
    assert_log_count "$job" 'saver: got SIGUSR1' 2
    assert_exit_code "$job" 75
}

@test "a program that only saves now and then is stopped after its next checkpoint" {
    write_script train.sh <<'END'
save() { saver.py --steps "$1" --save-at "$1"; }
save 1
until [[ -e next ]]; do sleep 0.2; done
save 2
sleep 3000
END
    job=$(submit_run --ckpt-dir=run train.sh)
    await_shown "$job" way watch
    run -0 ar stop --no-wait "$job"
    assert_says "$output" taken
    run -6 ar stop --timeout=3s "$job"
    assert_state "$job" RUNNING
    touch next
    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_equal "$(ar latest "$job")" "$WORK/run/model_epoch2.pth"
}

@test "a job that cannot save is left running, and the others are served all the same" {
    silent=$(submit_run --ckpt-dir=silent --wrap='sleep 3000')
    plain=$(submit --wrap='sleep 3000')
    failing=$(submit_run --ckpt-dir=failing "${ENDLESS[@]}" --at save:abort)
    good=$(submit_run --ckpt-dir=run "${ENDLESS[@]}")
    await_start "$failing"
    await_start "$good"
    await_shown "$silent" way none
    run -5 --separate-stderr ar stop "$silent" "$plain" "$failing" "$good" 999999 "$good"
    assert_equal "${#lines[@]}" 2
    saved_step "${lines[0]}" "$good" has_stopped
    assert_says "${lines[1]}" go_on command='.* sbatch --ckpt-dir=run '
    assert_says "$(grep "job $silent " <<<"$stderr")" did_not verb=stop
    assert_says "$(grep "job $failing " <<<"$stderr")" did_not verb=stop
    assert_says "$stderr" no_folder job="$plain"
    assert_says "$stderr" unknown_job job=999999
    for job in "$silent" "$plain" "$failing"; do assert_state "$job" RUNNING; done
}

@test "an array's tasks are asked one by one or together, and stop takes the waiting ones too" {
    array=$(submit_run --output="$WORK/slurm-%A_%a.out" --array=0-5%2 --ckpt-dir=run "${ENDLESS[@]}")
    await_start "${array}_0"
    await_start "${array}_1"
    run -2 ar latest "$array"
    assert_says "$output" is_array job="$array"
    ar checkpoint "${array}_1"
    assert_silent checkpoints run/0
    assert_equal "$(ar latest "${array}_1")" "$(realpath run/1/latest)"
    # scancel retries for minutes here, and must not be waited for.
    ar checkpoint --timeout=80s run
    [[ -n $(checkpoints run/0) ]]

    run -0 ar stop "${array}_3"
    assert_equal "$output" "job ${array}_3 $(text_of unstarted_cancelled)"
    assert_equal "$(squeue --noheader --array --jobs="$array" --states=PENDING --format=%K | paste -sd ' ')" '2 4 5'
    run -0 ar stop "$array"
    assert_silent squeue --noheader --jobs="$array"
    assert_equal "$(echo run/*)" 'run/0 run/1'
    for task in 0 1; do assert_exit_code "${array}_$task" 75; done

    # Once Slurm has forgotten it, as here where there is none.
    run -0 at_home PATH=/nowhere "$STAGE/bin/autoresume" latest "${array}_1"
    assert_equal "$output" "$(realpath run/1/latest)"
}

@test "an array's folder stands for its waiting tasks too, and no other folder does" {
    array=$(submit_run --output="$WORK/slurm-%A_%a.out" --array=0-3%1 --ckpt-dir=run "${ENDLESS[@]}")
    sweep=$(submit_run --output="$WORK/slurm-%A_%a.out" --array=0-3%1 --ckpt-dir=seed%a/%j "${ENDLESS[@]}")
    await_shown "${array}_0" state training
    await_shown "${sweep}_0" state training
    at_home cp -a run copy
    run -0 ar status copy
    assert_says "$output" left_out job="${array}_.*"
    run -0 ar stop seed0
    for job in "$array" "$sweep"; do
        [[ -n $(squeue --noheader --jobs="$job" --states=PENDING) ]]
    done
    scancel "$sweep"

    run -0 ar stop run
    assert_says "$output" unstarted_cancelled
    assert_silent squeue --noheader --jobs="$array"
    assert_exit_code "${array}_0" 75
}

@test "stop leaves the waiting tasks of an array that does not use autoresume" {
    array=$(submit --array=0-3%1 --wrap='sleep 3000')
    await_state "${array}_0" RUNNING
    run -1 ar stop "$array"
    assert_says "$output" no_folder job="${array}_0"
    assert_equal "$(squeue --noheader --array --jobs="$array" | wc -l)" 4
}

@test "an interrupted request is withdrawn, or goes on if the job has taken it" {
    job=$(submit_run --ckpt-dir=run "${ENDLESS[@]}" --at save:gate=open)
    await_start "$job"
    await_shown "$job" way handshake
    coordinator=$(coordinator_of "$job")
    kill -STOP "$coordinator"
    run -6 ar stop --timeout=1s "$job"
    kill -CONT "$coordinator"
    assert_says "$output" withdrawn
    assert_equal "$(requests)" 0

    # As root this goes through a child, which has to be told too.
    env --default-signal=INT autoresume requeue "$job" 2>asked.log 3>&- &
    asker=$!
    await_log "$job" 'at save of step'
    kill -INT "$asker"
    status=0
    wait "$asker" || status=$?
    assert_equal "$status" 130
    assert_says "$(<asked.log)" not_waited_for why=interrupted rest='it @taken'

    # A new coordinator finds it in the folder.
    kill -KILL "$(coordinator_of "$job")"
    await_said "$job" coordinator_died
    touch open
    await_start "$job" 1
    assert_resumed_from_last "$job"
}

@test "a waiting job has nothing to save, and a suspended one is not woken" {
    need_root 'scontrol suspend'
    job=$(submit_run --hold --ckpt-dir=run "${ENDLESS[@]}")
    run -0 ar requeue "$job"
    assert_says "$output" nothing_to_save
    assert_equal "$(field "$job" state) $(field "$job" dir)" 'held None'
    run -3 ar latest "$job"
    assert_says "$output" not_started job="$job"

    scontrol release "$job"
    await_start "$job"
    scontrol suspend "$job"
    run -5 ar checkpoint "$job"
    assert_says "$output" suspended
    assert_equal "$(field "$job" state) $(requests)" 'suspended 0'
    scontrol resume "$job"

    scontrol requeuehold "$job"
    await_state "$job" 'PENDING|REQUEUE_HOLD'
    at_home cp -R run copy
    run -1 ar stop copy
    assert_says "$output" only_a_copy
    run -0 ar stop "$job"
    assert_says "$output" waiting_cancelled
    assert_state "$job" CANCELLED
}

@test "an srun with no batch script is asked through its step" {
    at_home srun --time=60 --auto-resume --ckpt-dir=run --ckpt-interval=off "${PROBE[@]}" &>srun.out 3>&- &
    runner=$!
    await_shown run way handshake
    run -0 ar checkpoint "$(field run job)"
    saved_step "$output" '\S+' goes_on
    run -0 ar stop run
    status=0
    wait "$runner" || status=$?
    assert_equal "$status" 75
}

@test "a job is asked through its folder alone where Slurm's commands are missing" {
    job=$(submit_run --ckpt-dir=run "${ENDLESS[@]}")
    await_start "$job"
    await_shown "$job" way handshake
    run -0 at_home PATH=/nowhere "$STAGE/bin/autoresume" stop "$job"
    saved_step "$output" "$job" has_stopped
    await_state "$job" FAILED
}

@test "a run outside Slurm is shown, saved, started again and stopped" {
    private_sandbox
    at_home autoresume run --ckpt-dir=run --ckpt-interval=off -- "${PROBE[@]}" &>run.out 3>&- &
    runner=$!
    await_shown run state training
    run -0 ar status
    assert_match "$output" " $(field run job) +training .* handshake "
    run -0 ar checkpoint "$(field run job)"
    refute_says "$output" not_woken
    run -0 ar requeue run
    saved_step "$output" '\S+' starts_again
    await grep -q 'started at step [1-9].* attempt 1,' run.out
    run -0 ar stop run
    status=0
    wait "$runner" || status=$?
    assert_equal "$status $(field run state)" '75 stopped'
}

# The backfill scheduler sleeps for minutes unless some job has changed.
poke_until_logged() {
    log_has "$1" 'started at step' && return
    scontrol update JobId="$1" Comment="$SECONDS"
    false
}

@test "a heterogeneous job is one run" {
    common_cluster "$(best_tracker)"
    job=$(submit_run --ckpt-dir=run --ckpt-interval=off --nodes=1 : --nodes=1 go-on.sh "${PROBE[@]}")
    await poke_until_logged "$job"
    await_shown "$job" state training
    assert_equal "$(field "$job+1" job)" "$job+0"
    run -0 ar checkpoint "$job"
    refute_says "$output" not_woken
    run -0 ar stop run
    assert_silent squeue --noheader --jobs="$job"
}
