# What the tests on a real slurmdbd share; a .bats file loads it after helpers.

need_accounting() {
    PATH=$PATH:/usr/sbin hash slurmdbd mariadbd || skip "accounting needs slurmdbd and MariaDB"
}

# accounting_sandbox [OPTION...]: private_sandbox, with slurmdbd. Its hour has just begun, so no
# usage is summed up before the test asks for that.
accounting_sandbox() {
    need_accounting
    begin_an_hour_at "$EPOCHSECONDS"
    private_sandbox --accounting "$@"
}

# begin_an_hour_at TIME: moves to a time zone where that is on the hour.
begin_an_hour_at() {
    printf -v TZ 'BOX+00:%02d:%02d' $(($1 % 3600 / 60)) $(($1 % 60))
    export TZ
}

# rows_of JOB FIELDS: a line for each attempt, oldest first, with sacct's FIELDS parted by |, and
# times as seconds since 1970.
rows_of() {
    SLURM_TIME_FORMAT=%s sacct --allocations --duplicates --noheader --parsable2 --jobs="$1" \
        --format="$2"
}

# await_rows JOB ATTEMPTS: slurmctld tells slurmdbd of an attempt's end some seconds after it.
await_rows() {
    await has_ended_rows "$@"
}

has_row() {
    rows_of "$1" UID | grep -qx "$(id -u "$SANDBOX_USER")"
}

has_ended_rows() {
    (($(rows_of "$1" End | grep -c '^[0-9]') >= $2))
}

# The CPU-seconds of the job's attempts, by sacct.
used_by() {
    rows_of "$1" CPUTimeRAW | awk '{ sum += $1 } END { print sum }'
}

# reported_for JOB: the same by sreport, for the only job of a cluster. slurmdbd sums usage hour by
# hour, and a wrong row shows only where an attempt spans two. So an hour is made to begin in the
# middle of the first attempt. Ask once in a cluster's life.
reported_for() (
    local start end hour
    IFS='|' read -r start end < <(rows_of "$1" Start,End)
    hour=$(((start + end) / 2))
    begin_an_hour_at "$hour"
    "$SANDBOX" down "$SANDBOX_DIR" dbd && "$SANDBOX" up "$SANDBOX_DIR" dbd &&
        sacctmgr --immediate rollup "$(local_time $((hour - 3600)))" \
            "$(local_time $((hour + 3600)))" >&2 &&
        echo $(($(reported_in_hour $((hour - 3600))) + $(reported_in_hour "$hour")))
)

local_time() {
    date --date="@$1" +%FT%T
}

# sreport leaves out an hour that has just begun, unless it is the only one asked for.
reported_in_hour() {
    sreport --noheader --parsable2 -t seconds cluster Utilization \
        Start="$(local_time "$1")" End="$(local_time $(($1 + 3600)))" Format=Allocated |
        awk '{ sum += $1 } END { print sum + 0 }'
}

# Which of a row's times are out of order, for each attempt; "in order" if none is.
order_of_times() {
    rows_of "$1" Submit,Eligible,Start,End | awk -F '|' '{
        print ($1 > $2 ? "eligible before its submission" : \
            $2 > $3 ? "eligible after its start" : $3 > $4 ? "ended before its start" : "in order")
    }'
}

# A cluster on which a shorter wait after a requeue would show. It has the partitions a and b, and
# its Prolog and Epilog note each run in $SANDBOX_DIR/log/scripts.
# watchful_sandbox CRED_EXPIRE [OPTION...]
watchful_sandbox() {
    # shellcheck disable=SC2016 # for slurmd's environment
    write_script note-script <<<'echo "$SLURMD_NODENAME $SLURM_SCRIPT_CONTEXT" >>"${SLURM_CONF%/*}/log/scripts"'
    accounting_sandbox --cred-expire="$1" --conf={Prolog,Epilog}="$WORK/note-script" \
        --conf=PartitionName={a,b}' Nodes=ALL' "${@:2}"
}

# scripts_of NODE: what has run on the first, second or third node, as in "prolog epilog".
scripts_of() {
    sed -n "s/^[^ ]*-$1 \(.*\)_slurmd\$/\1/p" "$SANDBOX_DIR/log/scripts" | paste -sd ' '
}
