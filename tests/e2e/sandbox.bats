#!/usr/bin/env bats
# The sandbox's own promises. These clusters load no plugin.

load helpers
load accounting

setup() {
    e2e_setup
    box=$(mktemp -d "$STAGE/sandboxes/test.XXXXXX")
    write_script orphan.sh <<'END'
(setsid sleep 600 & echo "pid $!")
srun /bin/sh -c 'echo "pid $$"; exec /bin/sleep 600' &
echo "pid $$"
wait
END
}

start_box() {
    "$SANDBOX" start "$box" --owner="$E2E_OWNER" "$@"
    eval "$("$SANDBOX" env "$box")"
}

# Starts a job with a step and an orphan; sets $job, and $pids to theirs and the daemons'.
populate() {
    job=$(submit --nodes=2 "$@" orphan.sh)
    await_log "$job" '^pid ' 4
    mapfile -t pids < <(sed -n 's/^pid //p' "$(log_of "$job")" && cat "$box"/run/*.daemon)
    assert_equal "${#pids[@]}" $((4 + ${DAEMONS:-5}))
}

nothing_left() {
    local pid node
    for pid in "${pids[@]}"; do
        is_gone "$pid" || return
    done
    for node in $SANDBOX_NODES; do
        [[ -z $(find /sys/fs/cgroup -maxdepth 3 -name "*$node*" 2>/dev/null) ]] || return
    done
    [[ -z $(pgrep -f "keep $box ") ]]
}

# Looks at the daemons and at the srun of the job that populate started.
assert_loopback_only() {
    local pid addresses
    for pid in $(pgrep -x srun -P "$(IFS=, && echo "${pids[*]}")") "${pids[@]:4}"; do
        addresses+=$(ss -Hltunp | awk -v pid="pid=$pid," 'index($0, pid) { print $5 }')$'\n'
    done
    # slurmctld and each slurmd have one, and srun has several.
    (($(grep -c '^127\.0\.0\.1:' <<<"$addresses") >= 6))
    refute grep -vE '^(127\.0\.0\.1:|$)' <<<"$addresses"
}

@test "jobs run on three nodes, as an ordinary user" {
    start_box
    run -0 as_user srun --nodes=3 printenv SLURMD_NODENAME
    assert_equal "$(sort <<<"$output" | xargs)" "$SANDBOX_NODES"
    run -0 as_user srun id -u
    ((output > 0))
}

@test "the daemons and srun listen on loopback only" {
    start_box
    populate
    assert_loopback_only
}

@test "they do so too where the host's name is not 127.0.0.1" {
    # nss_wrapper stands in for such a host. bash takes HOSTNAME from its environment.
    export LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_HOSTNAME=127.0.1.1 HOSTNAME=127.0.1.1
    start_box
    assert_equal "$(hostname)" localhost
    populate --export=NONE
    assert_loopback_only
}

@test "stop leaves no process and no cgroup" {
    start_box
    populate
    refute nothing_left
    "$SANDBOX" stop "$box"
    nothing_left
}

@test "stop finds the orphans that linuxproc loses" {
    start_box --proctrack=linuxproc
    populate
    scancel "$job"
    await_state "$job" CANCELLED
    "$SANDBOX" stop "$box"
    nothing_left
}

@test "a sandbox ends when its owner is killed" {
    sleep 600 3>&- &
    owner=$!
    start_box --owner="$owner"
    populate
    kill -KILL "$owner"
    await nothing_left
}

@test "a sandbox ends when its folder is removed" {
    start_box
    populate
    rm -rf "$box"
    await nothing_left
}

@test "a start that fails says why and leaves nothing" {
    run -1 "$SANDBOX" start "$box" --conf=NoSuchKey=1
    assert_match "$output" 'NoSuchKey.*ctld did not come up'
    mapfile -t pids < <(cat "$box"/run/*.daemon)
    eval "$("$SANDBOX" env "$box" | grep SANDBOX_NODES)"
    nothing_left
}

@test "a start that is interrupted leaves nothing" {
    # With an sinfo that always fails, the start keeps waiting for slurmctld.
    write_script sinfo <<<'touch asked; exit 1'
    PATH=$WORK:$PATH "$SANDBOX" start "$box" 3>&- &
    starter=$!
    await test -e asked
    mapfile -t pids < <(cat "$box"/run/*.daemon)
    kill -TERM "$starter"
    wait "$starter" || status=$?
    assert_equal "$status" 130
    eval "$("$SANDBOX" env "$box" | grep SANDBOX_NODES)"
    nothing_left
}

@test "an ordinary user can start, use and stop one" {
    box=$WORK/box
    as_user "$SANDBOX" start "$box" --owner="$E2E_OWNER"
    eval "$("$SANDBOX" env "$box")"
    assert_equal "$SANDBOX_PROCTRACK" linuxproc
    populate
    assert_equal "$(ps -o user= -p "${pids[*]}" | sort -u)" "$(id -un "$SANDBOX_USER")"
    as_user "$SANDBOX" stop "$box"
    nothing_left
}

# bats test_tags=long
@test "an ordinary user gets accounting too, which stays on loopback and leaves nothing" {
    need_accounting
    box=$WORK/box
    as_user "$SANDBOX" start "$box" --owner="$E2E_OWNER" --accounting
    eval "$("$SANDBOX" env "$box")"
    DAEMONS=7 populate
    assert_loopback_only
    assert_equal "$(stat --format=%a "$box/db")" 700
    # Of a job whose end comes before its start is recorded, slurmdbd makes a row with no user.
    await has_row "$job"
    as_user scancel "$job"
    await_rows "$job" 1
    assert_equal "$(rows_of "$job" UID,NNodes)" "$(id -u "$SANDBOX_USER")|2"
    as_user "$SANDBOX" stop "$box"
    nothing_left

    as_user "$SANDBOX" start "$box" --owner="$E2E_OWNER" --accounting
    eval "$("$SANDBOX" env "$box")"
    run -0 rows_of "$job" State
    assert_equal "$output" ''
    as_user "$SANDBOX" stop "$box"
}

# bats test_tags=long
@test "two run at once, and neither sees the other's jobs or variables" {
    outer=$(submit --wrap='sleep 600')
    export SLURM_JOB_ID=$outer SBATCH_PARTITION=elsewhere
    "$SANDBOX" start "$box" --owner="$E2E_OWNER"
    run -0 "$SANDBOX" run "$box" -- sbatch --parsable --wait --wrap='srun true'
    assert_equal "$output" 1
    run -0 "$SANDBOX" run "$box" -- squeue --noheader --states=all --format=%j
    assert_equal "$output" wrap
    "$SANDBOX" stop "$box"
    await_state "$outer" RUNNING
}

@test "starts that overlap get different ports, even if their pids would pick the same" {
    # shellcheck disable=SC2016 # The inner shell expands these.
    run -0 bash -ec 'source "$0.d/config.bash"
        for port in $(free_ports; free_ports); do echo "$port"; release_ports; done' "$SANDBOX"
    assert_equal "$(sort -u <<<"$output" | grep -c '^[0-9]*$')" 2 'the number of different ports'
}

@test "a node dies with its jobs and comes back, while the others live" {
    start_box
    read -ra nodes <<<"$SANDBOX_NODES"
    spared=$(submit --nodelist="${nodes[0]}" orphan.sh)
    doomed=$(submit --nodelist="${nodes[1]}" orphan.sh)
    await_log "$spared" '^pid ' 3
    await_log "$doomed" '^pid ' 3
    "$SANDBOX" down "$box" 2
    while read -r _ pid; do is_gone "$pid"; done < <(grep '^pid ' "$(log_of "$doomed")")
    while read -r _ pid; do refute is_gone "$pid"; done < <(grep '^pid ' "$(log_of "$spared")")
    "$SANDBOX" up "$box" 2
    as_user srun --nodelist="${nodes[1]}" true
}

@test "slurmctld stops and starts without losing a job" {
    start_box
    populate
    printf te 1<>"$box/run/ctld.orders" # what a read that times out can leave of a word
    "$SANDBOX" down "$box" ctld
    is_gone "$(<"$box/run/ctld.daemon")"
    grep -q 'Terminate signal' "$box/log/ctld.log"
    "$SANDBOX" up "$box" ctld
    assert_state "$job" RUNNING
    refute is_gone "${pids[0]}"
}

@test "extra lines add to slurm.conf or replace its own" {
    start_box --conf=killwait=7 --conf='PartitionName=urgent Nodes=ALL PriorityTier=2'
    run -0 --separate-stderr scontrol show config
    assert_match "$output" 'KillWait += 7 sec'
    assert_equal "${stderr-}" ''
    as_user srun --partition=urgent true
}

@test "a partition can have nodes of its own, which end with the sandbox" {
    run -1 "$SANDBOX" start "$box" --partition=wide
    assert_match "$output" 'is not a name and a number of nodes'
    start_box --partition=wide:4 --partition=slim:2
    run -0 sinfo --noheader --format='%R %D %c'
    assert_equal "$(xargs <<<"$output")" 'main 3 256 wide 4 1 slim 2 1'
    job=$(submit --partition=slim --nodes=2 --wrap="srun echo ran; exec tail -n +1 -f $box/slurm.conf")
    await_log "$job" '^ran' 2
    await_log "$job" '^ClusterName'
    # The job's own pids may be those of another namespace.
    mapfile -t pids < <(pgrep -f "^tail -n .1 -f $box/|slurmd -D -N ${SANDBOX_NODES%%-*}-")
    ((${#pids[@]} >= 10))
    SANDBOX_NODES=$(sinfo --noheader --Node --format=%N)
    "$SANDBOX" stop "$box"
    nothing_left
}

@test "a wait that Slurm would ignore is refused, and so is a daemon that was not asked for" {
    for seconds in 4 05 5s ''; do
        run -1 "$SANDBOX" start "$box" --cred-expire="$seconds"
        assert_match "$output" 'is not a number of seconds from 5'
    done
    run -1 "$SANDBOX" up "$SANDBOX_DIR" dbd
    assert_match "$output" 'there is no slurmdbd; start the sandbox with --accounting'
}

@test "a folder that is in use, or unfit, is refused" {
    touch "$box/precious"
    run -1 "$SANDBOX" start "$box"
    assert_match "$output" 'is not empty'
    run -1 "$SANDBOX" start "$WORK/two words"
    assert_match "$output" 'Slurm cannot use'
    run -1 "$SANDBOX" start "$SANDBOX_DIR"
    assert_match "$output" 'is running'
}
