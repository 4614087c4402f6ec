# What the cases on virtual machines add to the e2e helpers; a file here starts with `load cluster`.
#
# bats runs on the host, as tests/cluster/enter sets it up: what a case reads in $WORK is what has
# reached the NFS server. as_user runs on the head, which is an NFS client
# too. A file's cases run in turn on one cluster, and each finds it whole again.
#
# An emulated machine is slow, and each command costs it a third of a second.

load ../e2e/helpers
load ../e2e/faults

# shellcheck disable=SC2034 # the e2e helpers read these
DEADLINE=${E2E_DEADLINE:-420} AWAIT_GAP=2 # a pace that leaves the machines their CPU

# This host does not know the job user's name, and has no use for that user's PATH.
cluster_setup() {
    local path=$PATH
    SANDBOX_USER=root e2e_setup
    PATH=$path
    chown --reference="$STAGE/home" "$WORK"
}

setup() {
    cluster_setup
}

teardown() {
    local machine
    for machine in head n1 n2; do
        on "$machine" true 2>/dev/null || { sandbox down "$machine" && sandbox up "$machine"; }
        on "$machine" sh -c 'nft flush set inet sandbox parted; nft flush set inet sandbox paused'
        [[ ! -e $BATS_TEST_TMPDIR/skewed ]] || sandbox skew "$machine" 0
    done
    sandbox up ctld
    on n1 systemctl start slurmd
    [[ $(sinfo --noheader --nodes=n1 --format=%E) != test ]] || scontrol update NodeName=n1 State=RESUME
    [[ -n ${BATS_TEST_COMPLETED-} || -n ${BATS_TEST_SKIPPED-} ]] || describe_cluster
    scancel --user="$SANDBOX_USER"
    await has_no_jobs
    assert_no_node_drained
}

describe_cluster() {
    local log
    sacct --allusers --duplicates --allocations --format=JobID,State,ExitCode,Start,End,NodeList | tail -n 20
    on head tail -n 20 /var/log/slurm/slurmctld.log
    for log in "$WORK"/*.out; do
        [[ ! -f $log ]] || tail --verbose -n 60 "$log"
    done
}

has_no_jobs() {
    [[ -z $(squeue --noheader --format=%i 2>&1) ]]
}

# sandbox COMMAND [ARGUMENT...]: as in `sandbox down n2`; see contrib/sandbox --help.
sandbox() {
    [[ $1 != skew ]] || touch "$BATS_TEST_TMPDIR/skewed"
    "$SANDBOX" "$1" "$SANDBOX_DIR" "${@:2}" || return
    [[ "$1 $2" != 'up n'[12] ]] || echo $((EPOCHSECONDS + 75)) >"$BATS_TEST_TMPDIR/settled"
}

# on MACHINE COMMAND...: as root.
on() {
    sandbox on "$1" -- "${@:2}" </dev/null
}

# as_user_on MACHINE [NAME=VALUE...] COMMAND...
as_user_on() {
    on "$1" /usr/local/sbin/as-user "$PWD" "${@:2}"
}

probe() {
    as_user probe "$@"
}

# As the e2e helpers', in one call to the head, where their patterns would take hundreds.
in_events() {
    local copy=$BATS_TEST_TMPDIR/events.$BASHPID
    on head find "${WORK/mnt\/nfs/srv/export}" -name 'step-*' -prune -o \
        -path "*/${ONLY_IN:+$ONLY_IN/}.autoresume/events.jsonl" -exec cat {} + >"$copy" 2>/dev/null || true
    "$@" "$copy"
}

# The nodes would go on missing the file for up to a minute.
let_finish() {
    touch "$WORK/finish"
    on n1 ls "$WORK" >/dev/null
    on n2 ls "$WORK" >/dev/null
}

# hurry JOB [ATTEMPTS]: waits until it is requeued, and spares it the rest of Slurm's two minutes.
# A node that has just come back may still be sent the last attempt's signals.
hurry() {
    await_requeue "$@"
    [[ ! -e $BATS_TEST_TMPDIR/settled ]] || await clock_has_passed "$(<"$BATS_TEST_TMPDIR/settled")"
    await_job "$1" has_state "$1" 'PENDING|RUNNING'
    ! has_state "$1" PENDING || scontrol update JobId="$1" StartTime=now || has_state "$1" RUNNING
}
