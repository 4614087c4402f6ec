#!/usr/bin/env bats
# `autoresume run` outside any job.

# shellcheck disable=SC2016 # The commands' own shells expand these.

load helpers
load faults
load run

@test "a laptop run is stopped at each limit, started again, and ends as an unbroken one" {
    write_script train.sh <<<'echo "attempt $AUTORESUME_ATTEMPT" >&7; sleep 600 & echo "helper $!"
        go-on.sh "$@"; exit 42'
    start a bash -c 'exec 7>extra; exec "$@"' - autoresume run --time=5m "${SHORT[@]}" -- \
        ./train.sh "${PROBE[@]}" --last-attempt 2
    await_code a 42
    assert_result a "$STEPS"
    assert_log_count a 'probe\[0\]: saving step [0-9]+ \(timeout\)' 2
    assert_log a "stopping at step $(start_step a 2)\$"
    assert_log_count a 'script: went on' 1
    assert_equal "$(paste -sd , extra)" 'attempt 0,attempt 1,attempt 2'
    refute_log a '^autoresume: .*(Slurm|queue|allocation|submit)'
    mapfile -t helpers < <(logged a '^helper \K\d+')
    is_gone "${helpers[0]}"
    is_gone "${helpers[1]}"
    kill "${helpers[2]}" # a command that ends by itself keeps what it has left running
}

# bats test_tags=long
@test "the manual's laptop example gives an unbroken run's result" {
    cp "$EXAMPLES/run/laptop.sh" .
    ln -s "$STAGE/programs/trainer" .
    start a ./laptop.sh --steps 250 --step-ms 100
    await_code a 0
    assert_event a requeue detail=timeout
    result=$(laptop trainer --steps 250 --step-ms 0 | grep '^result: ')
    assert_log a "$result"
}

# bats test_tags=long
@test "on a laptop, the signal way, B: and the watch way resume" {
    write_script watched.sh <<<'((AUTORESUME_ATTEMPT == 0)) || exec echo "from $AUTORESUME_CHECKPOINT"
        echo 1 >"$AUTORESUME_CKPT_DIR/t" && mv "$AUTORESUME_CKPT_DIR"/{t,state-1.txt}; sleep 600'
    write_script trap.sh <<<'saves-on.py USR2 & trap "kill -USR2 $!; wait; exit" USR1; wait'
    set -- autoresume run --ckpt-pattern='state-*.txt'
    start signal "$@" --time=5m "${SHORT[@]}" -- go-on.sh saves-on.py USR1
    start trap "$@" --time=5m --ckpt-lead=290s --ckpt-dir=trap --ckpt-signal=B:USR1 -- ./trap.sh
    start watch "$@" --time=20s --ckpt-dir=watch -- ./watched.sh
    await_log signal 'listening from step [1-9]'
    await_log trap 'listening from step [1-9]'
    touch finish
    await_code watch 0
    assert_log watch "^from $WORK/watch/state-1.txt"
    await test -f signal.code -a -f trap.code
    assert_log_count signal 'went on after status 0' 1
    assert_said trap signal_sent signal=USR1 whom='@script.*'
}

# bats test_tags=long
@test "with nothing to resume, a laptop run ends unfinished at its limit, by force if need be" {
    start polite autoresume run --time=10s -- bash -c 'trap "exit 0" TERM; sleep 600 & wait'
    start deaf autoresume run --time=10s -- bash -c 'trap "" TERM; echo "pid $$"; exec sleep 600'
    await_code polite 75
    assert_said polite nothing_to_resume
    assert_said polite 1 attempt
    await_code deaf 75
    assert_said deaf killing
    is_gone "$(logged deaf '^pid \K\d+')"
}

@test "input, output, exit codes and fatal signals come through, and failures can be resumed" {
    run -7 --separate-stderr laptop autoresume run -- bash -c 'tr a-z A-Z; exit 7' <<<'hello'
    assert_equal "$output" HELLO
    run -0 laptop python -c 'import subprocess, sys; print(subprocess.call(sys.argv[1:]))' \
        autoresume run -- bash -c 'kill -SEGV $$'
    assert_equal "${lines[-1]}" -11
    run -127 laptop autoresume run -- no-such-program
    assert_match "$output" 'cannot run no-such-program'
    run -0 --separate-stderr laptop autoresume run -- bash -c 'env | grep -c ^SLURM_AUTORESUME; :'
    assert_equal "$output" 0

    run -0 laptop autoresume run --ckpt-dir=run --auto-resume-on=failure -- \
        probe --steps 9 --step-ms 0 --save-every 4 --at step,step=6,once:exit=9
    assert_match "$output" 'started at step 4, .* attempt 1,.*finished at step 9'
    run -9 laptop autoresume run --auto-resume-on=failure -- bash -c 'exit 9'
    assert_says "$output" not_resuming why=@stalled
    run -75 laptop autoresume run --time=5m "${SHORT[@]}" --auto-resume=0 -- "${PROBE[@]}"
    assert_match "$output" 'started at step 8,.*stopping at step'
}

@test "autoresume run refuses mistakes before anything starts" {
    refused() {
        run -2 laptop autoresume run "${@:2}"
        assert_match "$output" "^autoresume: .*$1"
    }
    refused 'write: autoresume run' touch ran
    refused 'write: autoresume run' --time=1m --
    refused 'no option --ckpt-dri=x' --ckpt-dri=x -- touch ran
    refused '--ckpt-dir needs a value' --ckpt-dir -- touch ran
    refused 'write 90s or 90m' --time=90 -- touch ran
    refused '--time=soon is no time' --time=soon -- touch ran
    refused '--ckpt-keep=few' --ckpt-keep=few -- touch ran
    refused 'not below the time limit' --time=1m --ckpt-lead=2m -- touch ran
    refused 'No such file' --site-file=missing -- touch ran
    refused 'not inside a job' -- srun touch ran
    assert_silent ls
    run -0 autoresume run --help
    assert_match "$output" '--time=TIME.*--ckpt-dir=DIR.*--auto-resume-hang=TIME'
}

@test "a laptop's folder has one owner, and a crash leaves no lock" {
    set -- autoresume run --ckpt-dir=run --ckpt-interval=1s -- "${PROBE[@]}"
    start first "$@"
    await_commit first
    run -1 laptop "$@"
    assert_says "$output" owner_outside_slurm pid="$(<first.pid)"
    assert_says "$output" folder_in_use dir="$WORK/run"
    run -0 laptop autoresume run --ckpt-dir=other -- autoresume run --ckpt-dir=inner -- true
    assert_says "$output" watched_already dir="$WORK/other"
    refute test -e inner

    # A coordinator's death is no end of the claim.
    pkill -KILL --parent "$(<first.pid)" --full autoresume-coordinator
    await_said first coordinator_died
    run -1 laptop "$@"
    await_further_commit first 2

    kill -KILL "$(<first.pid)"
    await is_gone "$(probe_pid first)"
    run -0 laptop autoresume history run
    assert_match "$output" ' vanished '
    start second "$@"
    await_log second 'started at step [1-9]'
    kill -TERM "$(<second.pid)"
    await_code second 143
    assert_said second 1 attempt
}

@test "a laptop run and a Slurm job do not take each other's folder" {
    job=$(submit_long --ckpt-interval=1s go-on.sh "${PROBE[@]}")
    await_commit "$job"
    mkdir no-squeue
    run -1 laptop PATH="$WORK/no-squeue" "$STAGE/bin/autoresume" run --ckpt-dir=run -- /bin/true
    assert_says "$output" owner_fresh
    assert_says "$output" folder_in_use job="$job on cluster .*"

    # In the queue it shows no sign of life, but a login node can ask.
    scontrol requeuehold "$job"
    await_state "$job" PENDING
    run -1 as_user autoresume run --ckpt-dir=run -- true
    assert_says "$output" folder_in_use job="$job on cluster .*"
    scancel "$job"
    await_state "$job" CANCELLED

    start a env SLURM_CONF="$SLURM_CONF" autoresume run --ckpt-dir=run -- "${PROBE[@]}"
    await_log a 'started at step [1-9]'
    job=$(submit_long go-on.sh "${PROBE[@]}")
    await_state "$job" FAILED
    assert_said "$job" owner_outside_slurm pid="$(<a.pid)"
    touch finish
    await_code a 0
    assert_result a "$STEPS"
}

@test "status, history, checkpoint, requeue and stop work on a laptop run" {
    start a autoresume run --ckpt-dir=run -- go-on.sh "${PROBE[@]}"
    await_log a 'started at step'
    run -0 laptop autoresume checkpoint run
    refute_says "$output" not_woken # it was woken
    step=$(event_values a step commit reason=command)
    assert_equal "$(checkpoints)" "$step"
    run -0 laptop autoresume status run
    assert_match "$output" 'State +(training|saving).*Way +handshake'
    laptop autoresume requeue run
    await_log a 'started at step .* attempt 1,'
    assert_log a "stopping at step $(start_step a 1)\$"
    kill -USR1 "$(<a.pid)"
    await_log a 'started at step .* attempt 2,'
    laptop autoresume stop run
    await_code a 75
    assert_said a 4 saved ranks=1
    refute_log a 'went on'
    run -0 laptop autoresume history run
    assert_match "$output" ' requeue .* stop .*3 attempts'
}

@test "at a terminal, input, Ctrl-Z and Ctrl-C work as they do without us" {
    laptop terminal.py
}

@test "under nohup, a hang-up does not end a laptop run" {
    start a nohup autoresume run --time=5m "${SHORT[@]}" -- \
        "${PROBE[@]}" --last-attempt 1 --at save,once:gate=go
    await_log a 'at save of step'
    kill -HUP "$(<a.pid)"
    touch go
    await_code a 0
    assert_result a "$STEPS"
}

# bats test_tags=long
@test "a build --without-slurm needs none of its files, installs anywhere, and resumes" {
    [[ ! -f $SOURCE_DIR/config.status ]] || skip "the checkout itself is configured"
    heavy
    mkdir -p build hidden/slurm
    echo '#error Slurm is not here' | tee hidden/slurm/{slurm,spank}.h >hidden/libslurm.so
    (
        cd build
        "$SOURCE_DIR/configure" --quiet --without-slurm --prefix="$WORK/own" CFLAGS=-O0 \
            --disable-dependency-tracking CPPFLAGS="-I$WORK/hidden" LDFLAGS="-L$WORK/hidden"
        env -u MAKEFLAGS make --silent install
    )
    assert_silent find own -name autoresume.so -o -name srun
    run -0 laptop own/bin/autoresume run --time=5m "${SHORT[@]}" -- "${PROBE[@]}" --last-attempt 1
    assert_match "$output" 'stopping at step.*attempt 1,.*finished at step'
    run -2 laptop SLURM_JOB_ID=1 own/bin/autoresume run -- true
    assert_match "$output" 'built --without-slurm'
}

@test "kill ends a run that has lost its coordinator for good while a stopped program hangs" {
    write_script train.sh <<<'echo "program $$"; exec python -u - <<EOF
import atexit, itertools, time, autoresume
atexit.register(lambda: (print("hanging"), time.sleep(3600)))
run = autoresume.attach()
print("attached")
for step in itertools.count(1):
    time.sleep(0.1)
    if run.should_checkpoint(step):
        with run.checkpoint(step) as folder:
            (folder / "model").touch()
EOF'
    start a autoresume run --ckpt-dir=run --ckpt-interval=off -- sh -c './train.sh; touch later'
    await_log a '^attached'
    kill -USR1 "$(<a.pid)"
    await_log a '^hanging'
    for deaths in {1..9}; do
        await pkill -KILL --parent "$(<a.pid)" --full autoresume-coordinator
        await_said a "$deaths" 'coordinator_died|coordinator_given_up'
    done
    assert_said a coordinator_given_up
    kill -TERM "$(<a.pid)"
    await_code a 75
    await is_gone "$(logged a '^program \K\d+')"
    [[ ! -e later ]]
}
