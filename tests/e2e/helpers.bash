# What every end-to-end test uses; a .bats file starts with `load helpers`.
#
# A test runs in $WORK, a folder of its own that the job user owns. On its PATH, and its jobs', are
# the staged autoresume, trainer and probe, the scripts in jobs/, and $PYTHON_ENV/bin.
# A file with a setup or teardown of its own calls e2e_setup or e2e_teardown from it.
#
# In bats, `! command` fails no test: use refute. Nor does a failure inside "$(...)" when that is
# an argument: assign it first.
#
# What the product has done is read from its events (events.bash), --json or Slurm's record, and
# else from its words by their codes (messages.bash). The _log helpers are for all other lines.
# An assert_ looks once, and the product writes its log, its events and its answers each in their
# own time: until the job has ended, use await_.

bats_require_minimum_version 1.5.0
load "${BASH_SOURCE[0]%/*}/messages"
load "${BASH_SOURCE[0]%/*}/events"

: "${STAGE:?run these tests with tests/e2e/run}"
export EXAMPLES=$STAGE/examples JOBS=$STAGE/jobs PLUGIN=$STAGE/lib/slurm/autoresume.so
export PYTHON=$PYTHON_ENV/bin/python

# Seconds that an await waits; `DEADLINE=300 await_state ...` changes it for one call.
DEADLINE=${E2E_DEADLINE:-180}

setup() {
    e2e_setup
}

teardown() {
    e2e_teardown
}

teardown_file() {
    stop_private_sandbox
}

e2e_setup() {
    WORK=$(mktemp -d "$STAGE/work/$(basename "$BATS_TEST_FILENAME" .bats)-$BATS_TEST_NUMBER.XXX")
    chmod 755 "$WORK"
    ((EUID)) || chown "$SANDBOX_USER:" "$WORK"
    cd "$WORK" || return
    export WORK PATH=$STAGE/bin:$STAGE/programs:$JOBS:$PYTHON_ENV/bin:$PATH
    export OMP_NUM_THREADS=1 PYTHONUNBUFFERED=1
    watchdog_of_bats=$(jobs -pr)
}

e2e_teardown() {
    local jobs=()
    if [[ -n ${WORK-} ]] && controller_is_up; then mapfile -t jobs < <(test_jobs); fi
    [[ -n ${BATS_TEST_COMPLETED-} || -n ${BATS_TEST_SKIPPED-} ]] || describe_jobs "${jobs[@]}"
    ((${#jobs[@]} == 0)) || scancel --quiet "${jobs[@]}" || true
    stop_background_commands
    stop_private_sandbox test
    stop_lost_watchdog
}

# A test that fails never reaches its `wait`.
stop_background_commands() {
    local child pids
    for child in $(jobs -pr); do
        [[ $child != "${watchdog_of_bats-$child}" ]] || continue
        mapfile -t pids < <(family "$child")
        kill -KILL "${pids[@]}" 2>/dev/null || true
    done
}

# Under bash 5.3, bats loses its watchdog's pid when a case fails, and the run would wait it out.
stop_lost_watchdog() {
    local child
    [[ -z ${BATS_killer_pid-} ]] && ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 503)) || return 0
    for child in $(pgrep --parent $$); do
        ! pgrep --parent "$child" --full --exact "sleep $BATS_TEST_TIMEOUT" >/dev/null || kill "$child"
    done
}

controller_is_up() {
    [[ -f $SANDBOX_DIR/run/ctld.daemon ]] && ! is_gone "$(<"$SANDBOX_DIR/run/ctld.daemon")"
}

# The jobs that were started from the work folder or below it, with submit or without.
test_jobs() {
    squeue --noheader --states=all --format='%i %Z' |
        awk -v work="$WORK" 'index($2, work) == 1 { sub(/_\[.*/, "", $1); print $1 }'
}

describe_jobs() {
    local job log
    for job; do
        echo "--- job $job"
        scontrol show job "$job" | grep -E 'JobState|Restarts|RunTime| NodeList'
        grep -hE "JobId=$job\b|\[$job\.|job $job\b" "$SANDBOX_DIR"/log/*.log | sort | tail -n 15
    done
    for log in "$WORK"/*.out; do
        [[ ! -f $log ]] || tail --verbose -n 100 "$log"
    done
}

# Sandboxes

# slurm_is_at_least YEAR.MONTH[.PATCH]
slurm_is_at_least() {
    [[ $(sinfo --version) =~ [0-9]+\.[0-9.]+ ]] &&
        printf '%s\n' "$1" "${BASH_REMATCH[0]}" | sort --version-sort --check=quiet
}

# private_sandbox [OPTION...]: in setup_file, gives the file a cluster of its own; in a test, that
# test. It loads the staged plugin, and takes the options of `sandbox start`.
private_sandbox() {
    local scope=file dir
    [[ -z ${WORK-} ]] || scope="test"
    dir=$(mktemp -d "$STAGE/sandboxes/$scope.XXXXXX")
    "$SANDBOX" start "$dir" --owner="$E2E_OWNER" --plugin="$PLUGIN" "$@"
    eval "$("$SANDBOX" env "$dir")"
}

stop_private_sandbox() {
    [[ $SANDBOX_DIR == "$STAGE/sandboxes/${1:-file}."* && -d $SANDBOX_DIR ]] || return 0
    "$SANDBOX" stop "$SANDBOX_DIR"
}

# Waits for one of the few places for tests that need much CPU, and holds it until the test ends.
heavy() {
    local place fd
    while :; do
        for ((place = 0; place < E2E_HEAVY; place++)); do
            exec {fd}>"$STAGE/locks/heavy-$place"
            flock --nonblock "$fd" && return
            exec {fd}>&-
        done
        sleep 1
    done
}

# free_port: the first of a hundred that no other test is given, however much later it binds them.
free_port() {
    local port
    for port in $(seq 10000 100 19900 | shuf); do
        mkdir "$STAGE/locks/port-$port" 2>/dev/null || continue
        [[ -n $(ss -Htan "sport >= :$port and sport < :$((port + 100))") ]] || { echo "$port" && return; }
    done
    fail 'no port is free'
}

# does_not_apply WHY: for a check that has no meaning on this Slurm or host. It ends the test, so
# such a check is a test of its own, or the last of one.
does_not_apply() {
    skip "does not apply: $1"
}

# Has a job's `python` start ranks that meet on the loopback, and gives them time to.
use_loopback_ranks() {
    mkdir bin
    MASTER_PORT=$(free_port)
    export MASTER_ADDR=127.0.0.1 MASTER_PORT GLOO_SOCKET_IFNAME=lo PATH=$WORK/bin:$PATH
    export HF_HUB_OFFLINE=1 DEADLINE=400
    write_script bin/python <<'END'
exec "$PYTHON" "$JOBS/loopback_rank.py" "$@"
END
}

# Skips a test that starts jobs/own-network, unless the job user can.
need_own_network() {
    as_user own-network true || skip "this host gives ordinary users no namespaces"
}

# Jobs

# as_user [NAME=VALUE...] COMMAND...: runs it as the job user.
as_user() {
    TMPDIR=$STAGE/tmp "$SANDBOX" run "$SANDBOX_DIR" -- "$@"
}

# submit [SBATCH ARGUMENT...]: prints the job's id. A bare script name is looked up in jobs/.
submit() {
    as_user sbatch --parsable --output="$WORK/slurm-%j.out" "$@"
}

# As submit, for a job that resumes in run/. Each attempt is asked to stop after five seconds, or as
# soon as its program has attached, and then has minutes in which to save.
submit_short() {
    submit --auto-resume --ckpt-dir=run --time=5 --ckpt-lead=295s --ckpt-interval=off "$@"
}

# As submit_short, but no test lasts until its deadline.
submit_long() {
    submit --auto-resume --ckpt-dir=run --time=60 "$@"
}

# lift_limit JOB [MINUTES]: lets a short job's next attempt run to its end, if it has not yet.
lift_limit() {
    await is_lifted_or_ended "$1" "${2:-60}"
}

# Slurm may refuse for a moment after a requeue.
is_lifted_or_ended() {
    scontrol update JobId="$1" TimeLimit="$2" || has_ended "$1"
}

# write_script NAME: makes a bash script of standard input, in the work folder.
write_script() {
    { echo '#!/bin/bash' && cat; } >"$WORK/$1"
    chmod 755 "$WORK/$1"
}

# log_of JOB: the path of its log.
log_of() {
    echo "$WORK/slurm-$1.out"
}

# job_field JOB NAME: one value of `scontrol show job`, up to its first space.
job_field() {
    scontrol --oneliner show job "$1" | grep -oP "(^| )$2=\K\S*" | head -n 1
}

job_state() {
    squeue --noheader --states=all --jobs="$1" --format=%T
}

has_state() {
    [[ $(job_state "$1") =~ ^($2)$ ]]
}

# Unlike has_state, this waits out COMPLETING, during which a job may still be requeued.
has_ended() {
    if [[ $1 == [0-9]* ]]; then
        has_state "$1" 'COMPLETED|FAILED|CANCELLED|TIMEOUT|PREEMPTED|NODE_FAIL|OUT_OF_MEMORY'
    else
        [[ -f $WORK/$1.code ]] # see start, in run.bash
    fi
}

# count_log JOB PATTERN: how many lines match. Patterns are extended regular expressions.
count_log() {
    { cat "$WORK/slurm-$1.out" 2>/dev/null || true; } | { grep -acE -- "$2" || (($? == 1)); }
}

# count_lines PERL_PATTERN FILE...: a file may be missing.
# shellcheck disable=SC2126 # grep -c counts file by file
count_lines() {
    grep -hsaP -- "$@" | wc -l
}

# has_lines LEAST PERL_PATTERN FILE...
has_lines() {
    if (($1 == 1)); then grep -qsaP -- "${@:2}"; else (($(count_lines "${@:2}") >= $1)); fi
}

# log_has JOB PATTERN [TIMES]
log_has() {
    if ((${3:-1} == 1)); then # in one process, since many tests ask this at once
        grep -qsaE -- "$2" "$WORK/slurm-$1.out"
    else
        (($(count_log "$1" "$2") >= $3))
    fi
}

# logged JOB PATTERN: prints what a Perl pattern matches in the log, and fails if that is nothing.
logged() {
    grep -aoP -- "$2" "$(log_of "$1")" || fail "job $1's log has no line like '$2'"
}

# The last line of standard input. Unlike tail, it fails if there is none.
last_line() {
    tail -n 1 | grep .
}

# checkpoints [DIR]: the steps that have a checkpoint in DIR (run/), on one line.
checkpoints() {
    [[ -d ${1:-run} ]] || fail "there is no folder ${1:-run}" || return
    find "${1:-run}" -maxdepth 1 -name 'step-*' -printf '%f\n' | sort | sed 's/^step-0*\(.\)/\1/' |
        paste -sd ' '
}

# family PID: the process and all below it.
family() {
    local child
    echo "$1"
    for child in $(pgrep --parent "$1"); do
        family "$child"
    done
}

# Waiting

fail() {
    echo "$*" >&2
    return 1
}

# await COMMAND...: waits until it succeeds.
await() {
    local end=$((SECONDS + DEADLINE))
    until "$@"; do
        ((SECONDS < end)) || fail "still false after $DEADLINE s: $*" || return
        sleep "${AWAIT_GAP:-0.4}"
    done
}

# await_job JOB COMMAND...: as await, but fails as soon as the job has ended without it.
await_job() {
    await holds_or_ended "$@" || return
    "${@:2}" || fail "job $1 ended $(job_state "$1" 2>/dev/null) before: ${*:2}"
}

# Asks Slurm only once a second, since many tests wait at once.
holds_or_ended() {
    "${@:2}" && return
    [[ ${last_asked-} != "$SECONDS" ]] || return
    last_asked=$SECONDS
    has_ended "$1"
}

# await_log JOB PATTERN [TIMES]
await_log() {
    await_job "$1" log_has "$@"
}

# await_attempts JOB COUNT: by Slurm's record, so a requeue is over, and so are the script's traps.
await_attempts() {
    await_job "$1" has_attempts "$@"
}

has_attempts() {
    (($(attempts_of "$1") >= $2))
}

# await_state JOB STATE: STATE may be a choice, as in 'FAILED|TIMEOUT'.
await_state() {
    local last_asked=
    await reached_or_ended "$@" || return
    [[ $seen_state =~ ^($2)$ ]] || fail "job $1 ended $seen_state, not $2"
}

# TIMEOUT and PREEMPTED are final here: a job that is requeued from them shows COMPLETING.
reached_or_ended() {
    [[ $last_asked != "$SECONDS" ]] || return
    last_asked=$SECONDS
    seen_state=$(job_state "$1")
    [[ $seen_state =~ ^($2|COMPLETED|FAILED|CANCELLED|TIMEOUT|PREEMPTED|NODE_FAIL)$ ]]
}

is_gone() {
    [[ $1 =~ ^[0-9]+$ ]] || fail "'$1' is no pid" || return 126
    [[ ! -e /proc/$1 ]] || grep -qs '^State:.Z' "/proc/$1/status"
}

# Assertions

refute() {
    local status=0
    "$@" || status=$?
    ((status != 0)) || fail "should have failed: $*" || return
    ((status != 126 && status != 127)) || fail "could not run: $*" || return
    [[ ! $1 =~ ^(grep|cmp|diff)$ ]] || ((status == 1)) || fail "could not look: $*"
}

# assert_equal ACTUAL EXPECTED [WHAT]
assert_equal() {
    [[ $1 == "$2" ]] || fail "${3:-the value} is '$1', not '$2'"
}

# assert_silent COMMAND...: it succeeds, and prints nothing.
assert_silent() {
    local printed
    printed=$(set -o pipefail && "$@") || fail "failed: $*" || return
    assert_equal "$printed" '' "the output of \`$*\`"
}

# assert_match TEXT PATTERN
assert_match() {
    [[ $1 =~ $2 ]] || fail "no match for '$2' in: $1"
}

# assert_counted COUNTER JOB [COUNT] ARGUMENT...: COUNTER prints COUNT, or else more than 0.
assert_counted() {
    local counter=$1 job=$2 expected='' count
    [[ $3 != [0-9]* ]] || { expected=$3 && shift; }
    count=$("$counter" "$job" "${@:3}") || return
    [[ $count == "$expected" ]] || [[ -z $expected && $count != 0 ]] ||
        fail "job $job has '${*:3}' $count times, not ${expected:-1 or more}"
}

assert_state() {
    has_state "$1" "$2" || fail "job $1 is $(job_state "$1"), not $2"
}

# assert_exit_code JOB CODE[:SIGNAL]
assert_exit_code() {
    local expected=$2
    [[ $expected == *:* ]] || expected+=:0
    assert_equal "$(job_field "$1" ExitCode)" "$expected" "job $1's exit code"
}

# By Slurm's count: one more than the requeues, whether or not the last attempt has begun.
attempts_of() {
    local restarts
    restarts=$(job_field "$1" Restarts)
    echo $((${restarts:?Slurm does not know job $1} + 1))
}

assert_attempts() {
    assert_equal "$(attempts_of "$1")" "$2" "job $1's number of attempts"
}

assert_min_attempts() {
    local attempts
    attempts=$(attempts_of "$1")
    ((attempts >= $2)) || fail "job $1 had $attempts attempts, not $2 or more"
}

assert_log() {
    log_has "$1" "$2" || fail "job $1's log has no line like '$2'"
}

# assert_log_count JOB PATTERN TIMES
assert_log_count() {
    [[ -f $WORK/slurm-$1.out ]] || fail "job $1 has no log" || return
    assert_equal "$(count_log "$1" "$2")" "$3" "the number of lines like '$2' in job $1's log"
}

refute_log() {
    assert_log_count "$1" "$2" 0
}

# The probe, whose options and lines are described at the top of probe.c

# probe_pid JOB [RANK]: the pid of that rank in its latest start.
probe_pid() {
    grep -aoP "probe\[${2:-0}\]: started .*, pid \K\d+" "$(log_of "$1")" | last_line
}

# assert_result JOB STEPS [RANKS]: each rank finished once, with an unbroken run's result.
assert_result() {
    local result
    result=$(probe --expect --steps "$2")
    assert_log_count "$1" "probe\[[0-9]+\]: finished at step $2 with result $result\$" "${3:-1}"
}
