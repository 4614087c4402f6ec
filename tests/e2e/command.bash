# What the tests of status, checkpoint, requeue and stop share; load it after helpers and faults.

# shellcheck disable=SC2034 # The tests use these variables.
ENDLESS=(--ckpt-interval=off go-on.sh "${PROBE[@]}")

# As the job user, with a home and so an index of jobs that is this test's own.
at_home() {
    as_user env HOME="$WORK" "$@"
}

# A bare `status` lists all of the job user's runs, so beside other tests it says what they do.
ar() {
    if [[ $* =~ ^status( --[^ ]+)*$ && $SANDBOX_DIR != "$STAGE"/sandboxes/test.* ]]; then
        echo "\`autoresume $*\` needs a cluster of the test's own" >&2
        return 126
    fi
    at_home autoresume "$@"
}

# submit_run [SBATCH ARGUMENT...]
submit_run() {
    at_home sbatch --parsable --output="$WORK/slurm-%j.out" --time=60 --auto-resume "$@"
}

# field RUN KEY: one value of `status --json`, with None for null.
field() {
    { ar status --json "$1" 2>/dev/null || true; } |
        "$PYTHON" -S -c 'import json, sys; print(*(r[sys.argv[1]] for r in json.load(sys.stdin)["runs"]))' "$2"
}

# shows RUN KEY VALUE, where VALUE is a pattern. It starts no Python, since it is waited for.
shows() {
    { ar status --json "$1" 2>/dev/null || true; } | grep -E "\"$2\": \"?($3)\"?,?\$" >/dev/null
}

await_shown() {
    await shows "$@"
}

shown_step() {
    ar status --json "$1" | grep -oP '"step": \K\d+' | head -n 1
}

has_passed() {
    local step
    step=$(shown_step "$1") && ((step > $2))
}

# saved_step TEXT JOB OUTCOME: the step that a request's answer names. OUTCOME is a code.
saved_step() {
    local saved outcome
    saved=$(pattern_of saved_and step='?') && outcome=$(pattern_of "$3") || return
    grep -P "^job $2 .*$outcome\$" <<<"$1" | grep -oP "$saved" | grep -x '[0-9]*' ||
        fail "job $2 has not answered with a step and '$3': $1"
}

# requests [DIR]: how many files the mailbox holds.
requests() {
    find "${1:-run}/.autoresume" -path '*/requests/*' -type f | wc -l
}
