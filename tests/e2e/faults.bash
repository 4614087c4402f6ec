# What the tests of interruptions and faults share; a .bats file loads it after helpers.

# shellcheck disable=SC2034 # The tests use these variables.

# A trainer that runs until the test lets it finish.
STEPS=4000
PROBE=(probe --steps "$STEPS" --step-ms 100 --until finish)

# Clusters

# Heterogeneous jobs, and those with --time-min, are started only by the backfill scheduler.
BACKFILL=--conf=SchedulerParameters=sched_interval=1,batch_sched_delay=0,bf_interval=1,bf_resolution=1

need_root() {
    ((EUID == 0)) || skip "$1 needs root"
}

need_tracker() {
    [[ $1 != cgroup ]] || { ((EUID == 0)) && [[ -w /sys/fs/cgroup/freezer/tasks ]]; } ||
        skip "proctrack/cgroup needs root and a cgroup v1 freezer"
}

# own_cluster TRACKER [OPTION...]: a cluster for this test alone. Sets $nodes.
own_cluster() {
    need_tracker "$1"
    echo 'poll_interval: 2s' >site.yaml
    private_sandbox --proctrack="$1" --site-file=site.yaml "$BACKFILL" "${@:2}"
    read -ra nodes <<<"$SANDBOX_NODES"
}

# common_cluster TRACKER: one that the first test to want it starts for all. Its jobs ask Slurm for
# news every two seconds. Sets $nodes.
common_cluster() {
    local dir=$STAGE/sandboxes/common-$1
    need_tracker "$1"
    (
        flock 9
        [[ ! -e $dir.up ]] || exit 0
        echo 'poll_interval: 2s' >"$dir.yaml"
        "$SANDBOX" start "$dir" --owner="$E2E_OWNER" --plugin="$PLUGIN" --proctrack="$1" \
            --site-file="$dir.yaml" "$BACKFILL" && touch "$dir.up"
    ) 9>"$dir.lock"
    eval "$("$SANDBOX" env "$dir")"
    read -ra nodes <<<"$SANDBOX_NODES"
}

best_tracker() {
    if ((EUID == 0)) && [[ -w /sys/fs/cgroup/freezer/tasks ]]; then echo cgroup; else echo linuxproc; fi
}

assert_no_node_drained() {
    local drained
    drained=$(sinfo --noheader --Node --states=drain --format='%N %E')
    assert_equal "$drained" '' 'the drained nodes'
}

# epoch_of JOB FIELD
epoch_of() {
    date --date="$(job_field "$1" "$2")" +%s
}

clock_has_passed() {
    ((EPOCHSECONDS > $1))
}

# What a job's log and its events tell

await_start() {
    await_log "$1" "started at step .* attempt ${2:-0}," "${3:-1}"
}

await_commit() {
    await_event "$1" "${2:-1}" commit
}

await_further_commit() {
    local commits
    commits=$(count_events "$1" commit)
    await_commit "$1" $((commits + ${2:-1}))
}

await_requeue() {
    await_attempts "$1" "${2:-2}"
}

# The backfill scheduler sleeps for minutes unless some job has changed.
await_heterogeneous_restart() {
    await poke_until_started "$1"
}

poke_until_started() {
    log_has "$1" 'started at step .* attempt 1,' && return
    scontrol update JobId="$1" Comment="$SECONDS"
    false
}

# start_step JOB ATTEMPT
start_step() {
    # await_start is content with any rank.
    await_log "$1" "probe\[0\]: started at step .* attempt $2," || return
    logged "$1" "probe\[0\]: started at step \K\d+(?=,.* attempt $2,)" | last_line
}

# probe_node JOB RANK: where that rank last started.
probe_node() {
    logged "$1" "probe\[$2\]: started at .* node \K[^,]+" | last_line
}

coordinator_of() {
    local agent
    agent=$(logged "$1" 'script: below agent \K\d+' | last_line)
    pgrep --parent "$agent" --full autoresume-coordinator
}

# The step that was committed last before an attempt began.
last_commit_before() {
    event_values "$1" step commit attempt="$(seq -s '|' 0 $(($2 - 1)))" | last_line
}

# Assertions

# assert_resumed_from_last JOB [ATTEMPT]
assert_resumed_from_last() {
    local attempt=${2:-1} committed
    await_log "$1" "probe\[0\]: started at step .* attempt $attempt,"
    committed=$(last_commit_before "$1" "$attempt")
    # A commit may be cut off between its rename and its event.
    ((${committed:-0} > 0 && $(start_step "$1" "$attempt") >= committed)) ||
        fail "job $1 committed step '$committed', and resumed from $(start_step "$1" "$attempt")"
}

# assert_saved_first JOB REASON [ATTEMPT]: that attempt began at the step saved for REASON, a regex.
# A periodic save that the deadline overtook serves as the stop's, and keeps its own reason.
assert_saved_first() {
    local attempt=${3:-1} saved
    await_log "$1" "probe\[0\]: started at step .* attempt $attempt,"
    saved=$(start_step "$1" "$attempt")
    if [[ $2 == timeout ]] && log_has "$1" "probe\[0\]: saving step $saved \(interval\)"; then
        assert_said "$1" 'limit_near|limit_passed'
        assert_log "$1" "probe\[0\]: stopping at step $saved\$"
    else
        assert_log "$1" "probe\[0\]: saving step $saved \(($2)\)"
    fi
}

assert_right_result() {
    assert_log "$1" "probe\[0\]: finished at step ${2:-$STEPS} with result $(probe --steps "${2:-$STEPS}" --expect)"
}

# Prints the PreemptMode of a job in a partition with grace, on a Slurm that forgets to unmark such
# a job when it is requeued, and so takes the end of its last attempt for a preemption.
stale_grace() {
    slurm_is_at_least 24.05 && ! slurm_is_at_least 26.05 || return 0
    scontrol --oneliner show partition "$(job_field "$1" Partition)" |
        sed -nE 's/.* GraceTime=[1-9].* PreemptMode=([A-Z]+).*/\1/p'
}

# await_completion JOB ATTEMPTS
await_completion() {
    local state=COMPLETED attempts=$2
    case $(stale_grace "$1") in
    CANCEL) state=PREEMPTED ;;
    REQUEUE)
        await_said "$1" already_finished
        attempts=$((attempts + 1))
        ;;
    esac
    await_state "$1" "$state"
    assert_attempts "$1" "$attempts"
}

# bring_deadline JOB: for a job with a lead of nearly five minutes. However long it has taken to get
# here, it then has minutes in which to save.
bring_deadline() {
    scontrol update JobId="$1" TimeLimit=5
}

let_finish() {
    touch "$WORK/finish"
}

# assert_finishes JOB ATTEMPTS: lets it finish. The script's later line has then run just once.
assert_finishes() {
    lift_limit "$1"
    let_finish
    await_completion "$1" "$2"
    assert_right_result "$1"
    assert_log_count "$1" 'script: went on after status 0' 1
}

# assert_held_from_slurms_term JOB [STATUS]: for a job that Slurm signalled in its first attempt,
# and that finished in its second. Under linuxproc the shell may see its program end before its own
# signal comes. It must then see that signal's status, or STATUS for a program that handles it, and
# never the 0 with which a program obeys our stop.
assert_held_from_slurms_term() {
    local seen early=''
    seen=$(logged "$1" '^script: (\Kbelow|went on after status \K\d+)')
    [[ $SANDBOX_PROCTRACK == cgroup ]] || early="( ${2:-1(37|38|43)})?"
    assert_match "${seen//$'\n'/ }" "^below$early below 0\$"
}

assert_ranks_gone() {
    local pid pids
    pids=$(logged "$1" 'started at step \d+, pid \K\d+')
    for pid in $pids; do
        await is_gone "$pid"
    done
}
