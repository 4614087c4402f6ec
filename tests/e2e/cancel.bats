#!/usr/bin/env bats
# A cancelled job stays cancelled, wherever in a stop the scancel lands.
load helpers

# write_train [PROBE OPTION...]
write_train() {
    write_script train.sh <<END
trap 'echo in the trap; until [[ ! -e hold-trap ]]; do sleep 0.1; done' EXIT
srun probe --steps 9000 --step-ms 50 $*
echo the next line
END
}

# Slurm shows COMPLETING until the job's last process has gone, so nothing can requeue it later.
assert_stays_cancelled() {
    local pid pids
    await_state "$1" CANCELLED
    assert_attempts "$1" 1
    refute_log "$1" '^the next line'
    pids=$(logged "$1" 'started .*, pid \K\d+')
    for pid in $pids; do
        await is_gone "$pid"
    done
    assert_state "$1" CANCELLED
}

@test "scancel before a save: no checkpoint, no delay, no requeue" {
    write_train
    job=$(submit_long -N2 train.sh)
    await_log "$job" 'started at step' 2
    scancel "$job"
    assert_stays_cancelled "$job"
    refute_log "$job" 'saving step'
    assert_silent checkpoints
    # After Slurm's SIGKILL, at the end of KillWait, no trap would have run.
    assert_log "$job" '^in the trap'
    assert_said "$job" cancelled
}

# bats test_tags=promise:3
@test "scancel that reaches the step long before the script runs no further line" {
    private_sandbox
    write_script train.sh <<'END'
ps -o ppid= "$PPID" >stepd.pid
srun -N1 -n1 --relative=1 probe --steps 9000 --step-ms 50
echo the next line
END
    job=$(submit_long -N2 train.sh)
    await_log "$job" 'started at step'
    read -r stepd <stepd.pid
    assert_equal "$(<"/proc/$stepd/comm")" slurmstepd
    kill -STOP "$stepd"
    scancel "$job"
    await_said "$job" cancelled
    sleep 2 # for a script that was let go to show it
    kill -CONT "$stepd"
    assert_stays_cancelled "$job"
}

@test "scancel while the ranks are still to agree" {
    write_train --at step,rank=1:gate=never
    job=$(submit_short -N2 train.sh)
    await_log "$job" 'gate=never'
    await_said "$job" limit_near
    scancel "$job"
    assert_stays_cancelled "$job"
}

@test "scancel during a save, which is then never offered" {
    write_train --at save,rank=1:gate=never
    job=$(submit_short -N2 train.sh)
    await_log "$job" 'gate=never'
    scancel "$job"
    assert_stays_cancelled "$job"
    assert_silent checkpoints
    assert_log "$job" '^in the trap'
}

@test "scancel just as a save ends" {
    write_train --at commit:gate=go
    job=$(submit_short -N2 train.sh)
    await_log "$job" 'gate=go' 2
    scancel "$job"
    touch go
    assert_stays_cancelled "$job"
}

@test "scancel after a save, before the program has ended" {
    write_train --at exit:gate=never
    job=$(submit_short -N2 train.sh)
    await_log "$job" 'gate=never' 2
    scancel "$job"
    assert_stays_cancelled "$job"
    assert_match "$(checkpoints)" '^[0-9]+$'
}

@test "scancel after the decision to requeue, while the trap runs" {
    write_train
    touch hold-trap
    job=$(submit_short -N2 train.sh)
    await_log "$job" '^in the trap'
    scancel "$job"
    rm hold-trap
    assert_stays_cancelled "$job"
}

# bats test_tags=promise:4
@test "scancel in the last instant before the requeue" {
    write_script train.sh <<END
trap 'scancel "\$SLURM_JOB_ID"' EXIT
probe --steps 9000 --step-ms 50
echo the next line
END
    job=$(submit_short train.sh)
    assert_stays_cancelled "$job"
    assert_match "$(checkpoints)" '^[0-9]+$'
}

@test "scancel after the requeue" {
    write_train
    job=$(submit_short -N2 train.sh)
    await_event "$job" requeue
    await_state "$job" PENDING
    scancel "$job"
    await_state "$job" CANCELLED
    refute_log "$job" '^the next line'
}

# With this KillWait, a task from which SIGTERM is kept outlasts the test's patience.
@test "scancel ends every task by SIGTERM, without waiting for SIGKILL" {
    private_sandbox --conf=KillWait=300
    write_train
    for _ in 1 2 3; do
        job=$(submit_long -N3 -n12 train.sh)
        await_log "$job" 'started at step' 12
        scancel "$job"
        DEADLINE=40 assert_stays_cancelled "$job"
    done
}

@test "a step that outlives the script gets Slurm's SIGTERM at once" {
    private_sandbox --conf=KillWait=300
    write_script train.sh <<'END'
setsid srun probe --steps 9000 --step-ms 50 &
until [[ -e go ]]; do sleep 0.1; done
END
    job=$(submit_long -N2 train.sh)
    await_log "$job" 'started at step' 2
    touch go
    DEADLINE=40 await_state "$job" COMPLETED
}
