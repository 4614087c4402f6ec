# For the tests of programs that do not use the library; loaded after helpers.

# submit_short [SBATCH ARGUMENT...]: a job on the folder `run`, whose deadline comes after 8 s.
submit_short() {
    submit --time=1 --auto-resume --ckpt-lead=52s --ckpt-dir=run "$@"
}

# The same, with a deadline that no test reaches.
submit_long() {
    submit --time=60 --auto-resume --ckpt-dir=run "$@"
}

# Waits for the first requeue, and gives the next attempt all the time that a busy host may need.
await_requeue() {
    await_attempts "$1" 2
    lift_limit "$1" 120
}

await_one_resume() {
    await_requeue "$1"
    await_state "$1" COMPLETED
    assert_attempts "$1" 2
}

await_given_up() {
    await_state "$1" FAILED
    assert_exit_code "$1" 75
    assert_attempts "$1" "${2:-1}"
}

# from_log JOB PERL_REGEX: what the expression matches, a line each.
from_log() {
    grep -aoP -- "$2" "$(log_of "$1")"
}

# saver_pid JOB [NAME]: in its first attempt.
saver_pid() {
    from_log "$1" "^${2:-saver}: starts from step \d+ as pid \K\d+" | head -n 1
}

# assert_resumed JOB [NAME]: saver.py's last start was from the step that it had last saved.
assert_resumed() {
    local name=${2:-saver} events
    events=$(from_log "$1" "^$name: \K(saved|starts from) step \d+" | paste -sd,)
    [[ $events =~ saved\ step\ ([0-9]+),starts\ from\ step\ ([0-9]+)(,saved[^,]*)*$ &&
        ${BASH_REMATCH[1]} == "${BASH_REMATCH[2]}" ]] || fail "$name did not resume: $events"
}

# assert_signalled JOB PID...: these processes were sent the signal, and no others.
assert_signalled() {
    local named
    named=$(event_values "$1" detail signal | grep -oP 'pid \K\d+' | sort -n | xargs)
    assert_equal "$named" "$(printf '%s\n' "${@:2}" | sort -n | xargs)" "the list of signalled pids"
}

# assert_done_once JOB: the script's last line ran once, and in the last attempt.
assert_done_once() {
    assert_log_count "$1" '^training is done$' 1
    assert_equal "$(from_log "$1" "^(training is done|autoresume: $(pattern_of attempt))" | tail -n 1)" \
        "training is done" "the last of the attempts' starts and the script's ends"
}

# assert_epochs JOB LAST: an example trained each epoch once, in order.
assert_epochs() {
    assert_equal "$(from_log "$1" '^epoch \K\d+' | xargs)" "$(seq "$2" | xargs)" "the list of epochs"
}

assert_only_job() {
    assert_equal "$(test_jobs | xargs)" "$1" "the list of this test's jobs"
}

# make_checkpoints FOLDER STEP...: as an earlier run of saver.py would have left them.
make_checkpoints() {
    as_user saver.py --dir "$1" --step-seconds 0 --steps "${*: -1}" --save-at "${@:2}" >/dev/null
}

use_examples() {
    as_user cp -R "$EXAMPLES/unchanged/." "$WORK"
}

# Sets IMAGE to a container's root. It is empty: the host's /usr is bound into it.
make_image() {
    local name
    command -v apptainer >/dev/null || skip "apptainer is not installed"
    as_user unshare --user true || skip "this host gives ordinary users no namespaces"
    export IMAGE=$WORK/image APPTAINER_BIND=/usr,$PYTHON_ENV,$STAGE APPTAINER_SILENT=true
    export APPTAINERENV_PREPEND_PATH=$PYTHON_ENV/bin:$JOBS APPTAINER_CONFIGDIR=$WORK/.apptainer
    mkdir -p "$IMAGE"/{usr,etc,dev,proc,sys,tmp,var/tmp}
    touch "$IMAGE"/etc/{passwd,group}
    for name in bin lib lib64 sbin; do
        ln -s "usr/$name" "$IMAGE/$name"
    done
}
