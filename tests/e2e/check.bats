#!/usr/bin/env bats
# `autoresume check`.

# shellcheck disable=SC2016 # The commands' own shells expand these.

load helpers
load faults
load run

# check STATUS ARGUMENT...: leaves the JSON in $output, and the progress in $stderr.
check() {
    run "-$1" --separate-stderr laptop env TMPDIR="$WORK" HOME="$WORK" \
        autoresume check --json --timeout=60s "${@:2}"
}

# assert_found EXPRESSION: in Python, over the JSON's keys.
assert_found() {
    python -c 'import json, sys
assert eval(f"({sys.argv[1]})", json.loads(sys.argv[2])), sys.argv[1:]' "$1" "$output"
}

@test "a check finds that a program with the library resumes, and leaves only its log" {
    check 0 -- trainer --steps 9999 --step-ms 50
    assert_found 'verdict == "resumes" and way == "handshake" and loaded and progressed
        and resumed_step >= saved_step > 0 and save_bytes > 0 and save_seconds >= 0 and not left
        and sbatch == ["#SBATCH --auto-resume", "#SBATCH --ckpt-dir=RUN_FOLDER"]'
    assert_equal "$(ls -A autoresume-check.*)" log
    assert_silent ls -A .local/state/autoresume/jobs
}

@test "a check of the signal way keeps what the program wrote, and leaves no run behind" {
    check 0 --ckpt-dir='my $(run)' --ckpt-signal=USR2 --auto-resume-fill=30m -- saver.py --on USR2
    assert_found 'way == "signal" and loaded and progressed and save_seconds > 0
        and "#SBATCH --auto-resume-fill=30m" in sbatch
        and "#SBATCH --ckpt-signal=USR2" in sbatch and "my $(run)" in left'
    compgen -G 'my $(run)/model_epoch*.pth'
    refute test -e 'my $(run)/.autoresume'
}

@test "a check of the watch way tells a program that loads from one that does not" {
    set -- --saves 5 45 85 125
    check 0 --ckpt-dir=run -- picker.py "$@"
    assert_found 'way == "watch" and loaded and progressed and period_seconds > 1'
    check 1 --ckpt-dir=other -- picker.py --dir other --files last.ckpt --no-load "$@"
    assert_found 'problem == "does_not_load" and loaded is False and "ckpt_path" in fix'
}

@test "a check stops at the first save elsewhere, and names the folder" {
    check 1 -- saver.py --dir out --save-every 4
    assert_found "problem == 'saves_elsewhere' and elsewhere == '$WORK/out'"
    is_gone "$(grep -ohP 'as pid \K\d+' autoresume-check.*/log)"
}

@test "a check tells a failure from a program that is over too soon or never saves" {
    check 1 -- sh -c 'echo no such data; exit 3'
    assert_found 'problem == "fails" and "exit code 3" in cause'
    # shellcheck disable=SC2154 # bats sets it.
    assert_match "$stderr" '\| no such data'
    check 6 -- true
    assert_found 'verdict == "cannot tell" and problem == "finished_early"'
    check 1 --timeout=2s -- sleep 600
    assert_found 'problem == "no_checkpoint" and way is None'
}

@test "a check refuses to start where it could harm a run" {
    refused() {
        check "$1" "${@:3}"
        assert_match "$stderr" "^autoresume: .*$2"
    }
    laptop autoresume run --ckpt-dir=ours -- true
    laptop saver.py --dir theirs --steps 1 --save-at 1
    before=$(find . -printf '%p %T@\n')
    refused 5 'holds a run already.*scratch' --ckpt-dir=ours --force -- touch ran
    refused 5 'holds checkpoints already.*scratch' --ckpt-dir=theirs -- touch ran
    refused 5 'is inside the run' --ckpt-dir=ours/new -- touch ran
    refused 5 'ours, which the command names' -- touch ran ours
    refused 5 'theirs, which the command names' -- touch ran --out=theirs
    refused 5 'theirs, in which the command names a file' -- touch ran theirs/md
    (cd theirs && refused 5 'the working directory' -- touch ran)
    refused 2 'out of its reach' -- srun touch ran
    refused 2 'leave out --ckpt-from' --ckpt-from=theirs -- touch ran
    refused 2 'is no job' --ckpt-dir=run-%j -- touch ran
    refused 2 '--after=5 is not a time' --after=5 -- touch ran
    refused 2 'write: autoresume check' touch ran
    assert_equal "$(find . -printf '%p %T@\n')" "$before"
    check 6 --force -- ls theirs
}

@test "a check gives the option for a program that stops on its own timer" {
    cp "$JOBS/saver.py" gmx
    sed -i "s|parse_args()|parse_known_args()[0]|; s|^import toy|sys.path.append('$EXAMPLES/unchanged')\n&|" gmx
    check 0 -- ./gmx mdrun -maxh 1 --on TERM --steps 9999
    assert_found 'recipe == "gromacs" and "--auto-resume-until=" in sbatch[-1]
        and "confout.gro" in sbatch[-1]'
}

@test "an interrupted check leaves no process behind" {
    write_script deaf.sh <<<'trap "" TERM INT; setsid sleep 600 & echo "$$ $!" >pids; wait'
    start a env --default-signal=INT TMPDIR="$WORK" autoresume check -- ./deaf.sh
    await test -s pids
    kill -INT "$(<a.pid)"
    await_code a 130
    read -r script helper <pids
    is_gone "$script"
    is_gone "$helper"
}

@test "a check inside a job of ours neither requeues it nor uses its folder" {
    write_script train.sh <<<'TMPDIR=$PWD autoresume check -- sh -c "echo job=\$SLURM_JOB_ID >>seen
        exec trainer --steps 9999 --step-ms 50" && echo "checked"'
    job=$(submit --auto-resume --ckpt-dir=run train.sh)
    await_state "$job" COMPLETED
    assert_attempts "$job" 1
    assert_log "$job" '^checked'
    assert_equal "$(paste -sd , seen)" job=,job=
    assert_silent ls run
}

# bats test_tags=long
@test "a check says what went wrong on the signal" {
    check 1 -- saver.py --on USR1 --instead crash
    assert_found 'problem == "signal_crashes"'
    check 1 -- saver.py --on USR1 --file 'state_{step}.xyz'
    assert_found 'problem == "no_save_on_signal" and "state_*.xyz" in sbatch[-1]'
    check 1 -- saver.py --on USR1 --dir out
    assert_found 'problem == "saves_elsewhere"'
}

# bats test_tags=long
@test "a check finds a second start that fails, or that counts from 0" {
    check 1 -- sh -c 'mkdir once && exec trainer --steps 9999 --step-ms 50'
    assert_found 'problem == "restart_fails"'
    check 1 -- python -c 'import autoresume, itertools, time
run = autoresume.attach()
for step in itertools.count():
    time.sleep(0.1)
    if run.should_checkpoint(step):
        with run.checkpoint(step) as folder:
            (folder / "state").write_text(str(step))'
    assert_found 'problem == "does_not_load" and resumed_step < saved_step'
}
