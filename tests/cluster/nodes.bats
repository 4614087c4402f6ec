#!/usr/bin/env bats
# Nodes that lose their power, reboot, or are declared dead. Jobs of two nodes have their script on n1.

load cluster

# Each kind of job that has a task on n2. Sets $jobs. Their scripts end with 0, whatever srun does.
submit_victims() {
    local options=(--nodes=2 --time=60) ours=(--auto-resume --ckpt-dir='run-%j' --ckpt-interval=20s)
    write_script later.sh <<<'"$@"; echo "script: went on after status $?"'
    jobs=(
        "$(submit "${options[@]}" "${ours[@]}" later.sh srun "${PROBE[@]}")"
        "$(submit "${options[@]}" "${ours[@]}" later.sh srun -N1 -n1 --nodelist=n2 "${PROBE[@]}")"
        "$(submit "${options[@]}" "${ours[@]}" later.sh srun --no-kill "${PROBE[@]}")"
        "$(submit "${options[@]}" later.sh srun "${ours[@]}" "${PROBE[@]}")"
        "$(submit "${options[@]}" --open-mode=append later.sh autoresume run "${ours[@]:1}" -- \
            ./later.sh srun "${PROBE[@]}")"
    )
    dependent=$(submit --dependency=afterok:"${jobs[0]}" --wrap=true)
    for job in "${jobs[@]}"; do await_commit "$job"; done
}

assert_victims_resume() {
    for job in "${jobs[@]}"; do hurry "$job"; done
    for job in "${jobs[@]}"; do
        assert_resumed_from_last "$job"
        refute_log "$job" 'script: went on'
    done
    assert_state "$dependent" PENDING
    let_finish
    for job in "${jobs[@]}"; do
        await_state "$job" COMPLETED
        assert_attempts "$job" 2
        assert_right_result "$job"
        refute_log "$job" 'script: went on after status [^0]'
    done
    await_state "$dependent" COMPLETED
}

@test "a node that is back before Slurm misses it interrupts its jobs, and no later line runs" {
    submit_victims
    sandbox down n2
    sandbox up n2
    assert_victims_resume
    assert_said "${jobs[0]}" node_lost nodes=n2
}

is_shut_down() {
    tail -n +$((console_lines + 1)) "$SANDBOX_DIR/log/$1.console" | grep -qa 'Restarting system'
}

@test "so does one that is rebooted in good order" {
    submit_victims
    console_lines=$(wc -l <"$SANDBOX_DIR/log/n2.console")
    on n2 systemd-run --quiet --on-active=1 --timer-property=AccuracySec=1 systemctl start reboot.target
    await is_shut_down n2
    sandbox down n2
    sandbox up n2
    assert_victims_resume
}

@test "no later line runs when Slurm declares a dead node down" {
    submit_victims
    sandbox down n2
    scontrol update NodeName=n2 State=DOWN Reason=test
    for job in "${jobs[@]}"; do await_requeue "$job"; done
    sandbox up n2
    scontrol update NodeName=n2 State=RESUME || true # it may have returned by itself
    assert_victims_resume
}

@test "a step that is killed on a sound node is no interruption, and the script goes on" {
    job=$(submit_long --nodes=2 --ckpt-interval=5s go-on.sh srun "${PROBE[@]}")
    await_commit "$job"
    scancel --signal=KILL "$job.0"
    await_state "$job" FAILED
    assert_attempts "$job" 1
    assert_log "$job" 'script: went on after status 137'
}
