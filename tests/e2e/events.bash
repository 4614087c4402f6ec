# Reads what a job has recorded in events.jsonl, in any folder down to three levels below the work
# folder. `ONLY_IN=run/train assert_event ...` looks at that one alone. Loaded by helpers.bash.
#
# An EVENT is `TYPE [KEY=PATTERN...]`, where a PATTERN is Perl's, and matches the key's whole value.
# @CODE in it stands for one of messages.txt. An unknown type or key is a failure, also in a
# refutation. A JOB that is a name, and no id, stands for every job of the test.

EVENT_TYPES='start|refused|training|commit|abandoned|seen|loaded|unloaded|elsewhere|timer|harmed|recipe|signal|hang|gpu|rerun|finished|requeue|end|ended|code|changed|notified'
EVENT_KEYS='attempt|step|detail|reason|for_stop|background|ending|resumes|saved_step|stage|uncommitted'

# event_pattern JOB [EVENT]: prints the Perl pattern of such a line.
event_pattern() {
    local job=$1 pair pattern='^(?=.*\}$)'
    [[ ${2-start} =~ ^($EVENT_TYPES)$ ]] || fail "there is no event '$2'" || return
    [[ $job != [0-9]*_* ]] || job=$(job_field "$job" JobId)
    [[ $1 != [0-9]* ]] || pattern+="(?=.*\"job\":${job:?Slurm does not know job $1},)"
    for pair in "${@:3}"; do
        [[ $pair =~ ^($EVENT_KEYS)=. ]] || fail "events have no '$pair'" || return
        [[ $pair != *@* ]] || pair=$(expand_codes "$pair") || return
        pattern+="(?=.*\"${pair%%=*}\":\"?(?:${pair#*=})\"?(?:,\"|\\}\$))"
    done
    echo "$pattern(?=.*\"event\":\"${2-}${2+\"})"
}

# in_events COMMAND...: adds the files to its arguments. The shell finds them, so that a poll costs
# one process.
in_events() {
    if [[ -n ${ONLY_IN-} ]]; then
        "$@" "$WORK/$ONLY_IN/.autoresume/events.jsonl"
    else
        "$@" "$WORK"/{*,*/*,*/*/*}/.autoresume/events.jsonl
    fi
}

# event_values JOB KEY EVENT: prints that key's values, a line each, and fails if there is none.
event_values() {
    local pattern
    pattern=$(event_pattern "$1" "${@:3}") || return
    in_events grep -hsaoP -- "$pattern.*\"$2\":(?:\"\\K(?:[^\"\\\\]|\\\\.)*|\\K\\w+)" | grep . ||
        fail "job $1 has no event '${*:3}' with $2"
}

# count_events JOB EVENT
count_events() {
    local pattern any
    pattern=$(event_pattern "$@") && any=$(event_pattern "$1") || return
    in_events has_lines 1 "$any" || fail "job $1 has no events below $WORK" || return
    in_events count_lines "$pattern"
}

# assert_event JOB [COUNT] EVENT: there are exactly COUNT of them, or else at least one.
assert_event() {
    assert_counted count_events "$@"
}

# refute_event JOB EVENT
refute_event() {
    assert_event "$1" 0 "${@:2}"
}

# await_event JOB [COUNT] EVENT: waits for at least that many.
await_event() {
    local job=$1 count=1 pattern
    [[ $2 != [0-9]* ]] || { count=$2 && shift; }
    pattern=$(event_pattern "$job" "${@:2}") || return
    await_job "$job" in_events has_lines "$count" "$pattern"
}
