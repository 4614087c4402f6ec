#!/usr/bin/env bats
# The signal way: who gets the signal at the deadline, and who does not.

load helpers
load unchanged

# assert_reached_through LAUNCHER...: only the program below it is signalled, and it resumes.
assert_reached_through() {
    write_script train.sh <<'END'
"$@" saver.py --on USR1
echo "training is done"
END
    job=$(submit_short train.sh "$@")
    await_one_resume "$job"
    assert_log_count "$job" '^saver: got SIGUSR1' 1
    assert_signalled "$job" "$(saver_pid "$job")"
    assert_resumed "$job"
    assert_done_once "$job"
}

@test "a program started without srun is signalled, and the log names it" {
    assert_reached_through
    assert_said "$job" signal_sent signal=USR1 whom='saver.py \(pid \d+ on box\d+-[123]\)'
}

@test "a program that the script has become by exec is signalled" {
    write_script train.sh <<<'exec saver.py --on USR1'
    job=$(submit_short train.sh)
    await_one_resume "$job"
    assert_signalled "$job" "$(saver_pid "$job")"
    assert_resumed "$job"
}

# bats test_tags=long
@test "the signal passes timeout" {
    assert_reached_through timeout 600
}

@test "the signal passes uv run" {
    assert_reached_through uv run --offline --no-cache --no-project --python "$PYTHON"
}

@test "the signal passes apptainer" {
    make_image
    assert_reached_through apptainer exec "$IMAGE"
}

# bats test_tags=long
@test "the signal passes a shell whose EXIT trap makes it look like a handler" {
    write_script inner.sh <<'END'
trap 'echo "inner trap"' EXIT
"$@"
echo "inner script went on"
END
    assert_reached_through ./inner.sh
    assert_log_count "$job" '^inner trap' 2
    assert_log_count "$job" '^inner script went on' 1
}

@test "the signal passes an unknown parent that would die of it" {
    assert_reached_through python -c 'import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))'
}

# bats test_tags=long
@test "the signal passes mpirun, and each rank gets it once" {
    command -v mpirun >/dev/null || skip "mpirun is not installed"
    need_own_network
    write_script train.sh <<'END'
# Else mpirun would start its daemons with srun, which cannot leave this network.
unset SLURM_JOBID
own-network mpirun --oversubscribe --bind-to none -n 2 saver.py --on USR1 --name 'rank{rank}'
echo "training is done"
END
    job=$(submit_short train.sh)
    await_one_resume "$job"
    assert_log_count "$job" '^rank0: got SIGUSR1' 1
    assert_log_count "$job" '^rank1: got SIGUSR1' 1
    assert_signalled "$job" "$(saver_pid "$job" rank0)" "$(saver_pid "$job" rank1)"
    assert_resumed "$job" rank0
    assert_done_once "$job"
}

# bats test_tags=long
@test "under srun each node's program is signalled once, and exit 0 does not complete the job" {
    write_script train.sh <<'END'
srun saver.py --on USR1 --name 'rank{rank}'
echo "training is done"
END
    job=$(submit_short --nodes=3 --ckpt-lead=45s train.sh)
    await_one_resume "$job"
    for rank in 0 1 2; do
        assert_log_count "$job" "^rank$rank: got SIGUSR1" 1
        pids+=("$(saver_pid "$job" "rank$rank")")
    done
    assert_signalled "$job" "${pids[@]}"
    for node in $SANDBOX_NODES; do
        assert_event "$job" signal detail=".* on $node\).*"
    done
    assert_resumed "$job" rank0
    assert_done_once "$job"
}

# bats test_tags=long
@test "a handler's workers, and processes that would die of the signal, do not get it" {
    write_script train.sh <<'END'
sleep 600 &
echo $! >sleep.pid
saver.py --name deaf &
saver.py --on USR1 --workers 2 --gate gate | tee train.log
END
    job=$(submit_short train.sh)
    await_log "$job" '^saver: got SIGUSR1'
    await_event "$job" signal
    refute is_gone "$(<sleep.pid)"
    deaf=$(saver_pid "$job" deaf)
    refute is_gone "$deaf"
    touch gate
    await_one_resume "$job"
    assert_log "$job" '^worker: started'
    refute_log "$job" '^worker: got'
    assert_signalled "$job" "$(saver_pid "$job")"
    assert_resumed "$job"
}

# The agent holds a program's exit until the stop is over.
has_come_to_its_exit() {
    is_gone "$1" || grep -qs '^State:.t' "/proc/$1/status"
}

# bats test_tags=long
@test "each branch's handler is signalled, and the requeue waits for the slower" {
    write_script train.sh <<'END'
saver.py --name quick --on USR1 --dir elsewhere &
saver.py --name slow --on USR1 --gate gate &
wait
echo "training is done"
END
    job=$(submit_short train.sh)
    await_log "$job" '^quick: saved'
    await has_come_to_its_exit "$(saver_pid "$job" quick)"
    await_event "$job" signal
    touch gate
    await_one_resume "$job"
    assert_signalled "$job" "$(saver_pid "$job" quick)" "$(saver_pid "$job" slow)"
    requeueing=$(text_of requeueing)
    assert_equal "$(from_log "$job" "slow: saved|$requeueing" | xargs)" "slow: saved $requeueing"
    assert_resumed "$job" slow
    assert_done_once "$job"
}

@test "--ckpt-signal picks the signal, and so the program" {
    write_script train.sh <<'END'
saver.py --name other --on USR1 &
saver.py --on USR2
END
    job=$(submit_short --ckpt-signal=USR2 train.sh)
    await_one_resume "$job"
    assert_log_count "$job" '^saver: got SIGUSR2' 1
    refute_log "$job" '^other: got'
    assert_resumed "$job"
}

# bats test_tags=long
@test "with --ckpt-signal=none a handler is not signalled, and its checkpoints are watched" {
    job=$(submit_short --ckpt-signal=none --wrap 'saver.py --on USR1 --save-at 4')
    await_one_resume "$job"
    refute_log "$job" '^saver: got'
    refute_event "$job" signal
    assert_resumed "$job"
}

# bats test_tags=long
@test "a program that saves on the signal and never ends is requeued before the limit" {
    write_script train.sh <<'END'
saver.py --on USR1 --then go-on
echo "training is done"
END
    job=$(submit_short train.sh)
    await_one_resume "$job"
    assert_log_count "$job" '^saver: got SIGUSR1' 1
    refute_log "$job" 'DUE TO TIME LIMIT'
    assert_resumed "$job"
    assert_done_once "$job"
}

@test "with no --ckpt-dir, a program that ends on the signal is taken to have saved" {
    write_script train.sh <<'END'
saver.py --on USR1 --dir own --file last.pt --resume "$(ls own/last.pt 2>/dev/null)"
END
    job=$(submit --time=1 --auto-resume --ckpt-lead=52s train.sh)
    await_one_resume "$job"
    assert_said "$job" trusted
    assert_resumed "$job"
}

# bats test_tags=long
@test "a parent that catches the signal gets it, unless the site lists it under launchers" {
    job=$(submit_short --wrap 'site-launch.py saver.py --on USR1')
    await_log "$job" '^launcher: got SIGUSR1'
    refute_log "$job" '^saver: got'
    scancel "$job"
    await_state "$job" CANCELLED
    rm -r run "$(log_of "$job")"

    echo 'launchers: [site-launch.py]' >site.yaml
    private_sandbox --site-file=site.yaml
    assert_reached_through site-launch.py
    refute_log "$job" '^launcher: got'
}
