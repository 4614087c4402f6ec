#!/usr/bin/env bats
# The agent is invisible: a job with it behaves as the same job without.
# shellcheck disable=SC2016 # the jobs' shells expand these
load helpers

# assert_same_ending COMMAND EXIT_CODE
assert_same_ending() {
    local plain ours
    write_script end.sh <<<"ulimit -c 0; $1"
    plain=$(submit end.sh)
    ours=$(submit --auto-resume end.sh)
    await has_ended "$plain"
    await_state "$ours" "$(job_state "$plain")"
    assert_exit_code "$plain" "$2"
    assert_exit_code "$ours" "$2"
    assert_attempts "$ours" 1
}

# Runs job.sh with the agent and without, and sets $output to what both print.
assert_same_output() {
    local plain ours
    plain=$(submit "$@" job.sh)
    ours=$(submit --auto-resume "$@" job.sh)
    await_state "$plain" COMPLETED
    await_state "$ours" COMPLETED
    output=$(grep -v '^autoresume: ' "$(log_of "$ours")")
    assert_equal "$output" "$(<"$(log_of "$plain")")"
}

# Real-time signals queue, so one that came twice cannot pass for one.
send_signals() {
    scancel --signal=40 "$1"
    await_log "$1" '^task-[01] got 40' 2
    scancel --signal=41 --batch "$1"
    await_log "$1" '^script got 41'
    scancel --signal=42 --full "$1"
    await_log "$1" '^script(-child)? got 42' 2
    scancel --signal=USR2 "$1"
    await_log "$1" '^task-[01] got 12' 2
    scancel --signal=HUP --batch "$1"
    await_log "$1" '^script got 1$'
    scancel --signal=50 --batch "$1"
    scancel --signal=50 "$1"
    await_state "$1" COMPLETED
}

assert_signals_come_once() {
    local plain ours job
    write_script job.sh <<<'exec python "$JOBS/count_signals.py" script'
    plain=$(submit -N2 job.sh)
    ours=$(submit -N2 --auto-resume job.sh)
    for job in "$plain" "$ours"; do
        await_log "$job" ' listens$' 6
        send_signals "$job"
        logged "$job" '^\S+ got \d+' | sort >"got-$job"
    done
    assert_silent uniq --repeated "got-$ours"
    diff "got-$plain" "got-$ours"
}

# bats test_tags=long
@test "a script's exit code comes through" {
    assert_same_ending 'exit 0' 0
    assert_same_ending 'exit 42' 42
    assert_same_ending 'exit 143' 143
}

@test "a script's fatal signal comes through" {
    assert_same_ending 'kill -SEGV $$' 0:11
    assert_same_ending 'kill -KILL $$' 0:9
    assert_same_ending 'kill -TERM $$' 0:15
}

@test "a task's exit code, fatal signal and failure to start come through" {
    write_script job.sh <<'END'
ulimit -c 0
try() {
    # A task's output and the news of its end reach srun in either order.
    srun "$@" 2>&1 |
        grep -oE 'Exited with exit code [0-9]+|Segmentation fault|Killed|No such file' | sort
    echo "status ${PIPESTATUS[0]}"
}
try bash -c 'exit 42'
try bash -c 'kill -SEGV $$'
try bash -c 'kill -KILL $$'
try ./absent
END
    assert_same_output
    assert_match "$output" 'status 42.*Segmentation fault.*status 139.*status 137.*No such file'
}

@test "standard input reaches the script and its tasks, to its end" {
    echo from a file >input
    write_script job.sh <<<'cat; seq 100000 | srun wc -l'
    assert_same_output --input=input
    assert_equal "$output" $'from a file\n100000'
}

@test "the script and its tasks start with the same descriptors, signal masks, limits and umask" {
    write_script job.sh <<'END'
look='ls /proc/self/fd; grep -E "^(Sig(Blk|Ign)|Umask|NoNewPrivs)" /proc/self/status; ulimit -a'
eval "$look"
srun bash -c "$look"
END
    assert_same_output
}

@test "srun --pty gives the task its terminal, with Ctrl-C and its exit code" {
    write_script task <<'END'
trap 'echo interrupted; exit 42' INT
[[ -t 0 && -t 1 ]] && echo "parent $(<"/proc/$PPID/comm")" >/dev/tty
read -r line && echo "read [$line]"
while :; do sleep 0.1; done
END
    type_in() {
        await grep -qs parent screen && echo typed
        await grep -qs 'read \[' screen && printf '\003'
        await grep -qs interrupted screen
    }
    status=0
    type_in | as_user env --default-signal SHELL=/bin/sh script --quiet --return \
        --command 'srun --auto-resume --pty ./task' /dev/null >screen || status=$?
    assert_match "$(<screen)" 'parent autoresume-agen.*read \[typed\].*interrupted'
    assert_equal "$status" 42
}

@test "the agent holds none of its task's descriptors, and the secret is in no command line" {
    write_script job.sh <<'END'
echo "agent $PPID, contact $SLURM_AUTORESUME_CONTACT"
srun --mpi=pmi2 bash -c 'echo "task $$ has PMI on $PMI_FD"; exec probe --at ready:hang'
END
    job=$(submit_long job.sh)
    await_log "$job" ': hang$'
    task=$(probe_pid "$job")
    agent=$(($(ps -o ppid= "$task")))
    assert_equal "$(<"/proc/$agent/comm")" autoresume-agen
    fd=$(logged "$job" 'PMI on \K\d+')
    pmi=$(readlink "/proc/$task/fd/$fd")
    refute grep -F "$pmi" <(readlink "/proc/$agent/fd/"*)

    logged "$job" 'contact \K.*' | grep -oE '[0-9a-f]{16,}' >secrets
    lead=$(logged "$job" '^agent \K\d+')
    ps -ww -o args= -p "$({ family "$lead" && family "$agent"; } | paste -sd ,)" >commands
    grep autoresume-coordinator commands
    refute grep -Ff secrets commands
}

@test "each attempt has a secret of its own" {
    job=$(submit_short --wrap 'echo "contact $SLURM_AUTORESUME_CONTACT"
        probe --steps 9000 --step-ms 50 --last-attempt 1')
    await_state "$job" COMPLETED
    assert_log_count "$job" '^contact .*[0-9a-f]{16}' 2
    assert_equal "$(logged "$job" '^contact .*' | grep -oE '[0-9a-f]{16,}' | sort | uniq -d)" ''
}

@test "proctrack/cgroup: each signal from scancel comes once, to those who would get it anyway" {
    [[ $SANDBOX_PROCTRACK == cgroup ]] || skip "proctrack/cgroup needs root and a cgroup v1 freezer"
    assert_signals_come_once
}

@test "proctrack/linuxproc: each signal from scancel comes once, to those who would get it anyway" {
    private_sandbox --proctrack=linuxproc
    assert_signals_come_once
}

@test "proctrack/linuxproc: a job on three nodes resumes, and leaves no process" {
    private_sandbox --proctrack=linuxproc
    write_script job.sh <<'END'
trap 'echo in the trap' EXIT
echo "ours: $PPID $(pgrep --parent "$PPID" | xargs)"
srun probe --steps 9000 --step-ms 50 --collective --last-attempt 1
echo the next line
END
    job=$(submit_short -N3 job.sh)
    await_state "$job" COMPLETED
    assert_attempts "$job" 2
    assert_result "$job" 9000 3
    assert_log_count "$job" '^in the trap' 2
    assert_log_count "$job" '^the next line' 1
    pids=$(logged "$job" '^ours: \K.*|, pid \K\d+')
    for pid in $pids; do
        await is_gone "$pid"
    done
}
