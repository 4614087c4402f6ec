#!/usr/bin/env bats
# Checkpoints on NFS: readers on other nodes, a server that crashes, a full quota, and gigabytes.
# A job waits at gates on its nodes' own disks, so that no cache or crash hides one.
# shellcheck disable=SC2016,SC2153 # the jobs' shells expand these; the helpers set WORK

load cluster

setup() {
    cluster_setup
    GATE=/tmp/${WORK##*/}
    WORK3=${WORK/nfs/nfs3} # the same folder, by NFS 3
    put_server_back
}

teardown_file() {
    put_server_back
}

put_server_back() {
    on head nft delete table ip mute 2>/dev/null || true
    lift_quota
    on head sh -c '! systemctl -q is-active rquotad || systemctl stop rquotad'
}

open_gate() {
    on n1 touch "${@/#/$GATE-}"
    on n2 touch "${@/#/$GATE-}"
}

# In kB.
charged() {
    on head repquota /srv/export | awk '$1 == "ada" { print $3 }'
}

# The server holds a deleted file for a while, as does a client under the name .nfs*, and the room
# would grow as they let go.
is_charged_for_named_files_alone() {
    local named
    on head sh -c 'exportfs -f && sync'
    named=$(on head find /srv/export -user ada ! -name '.nfs*' -printf '%i %k\n' | sort -u |
        awk '{ sum += $2 } END { print sum }')
    assert_equal "$(charged)" "$named"
}

# leave_room MB: the user's quota is then that far above what the user has.
leave_room() {
    await is_charged_for_named_files_alone
    on head setquota ada 0 $(($(charged) + $1 * 1000)) 0 0 /srv/export
}

lift_quota() {
    on head setquota ada 0 0 0 0 /srv/export
}

# As submit_long, but the log is root's, and so does not count towards the quota.
submit_logged() {
    local job
    job=$(submit_long --hold "$@")
    install -m 666 /dev/null "$(log_of "$job")"
    on n1 ls "$WORK" >/dev/null
    scontrol release "$job"
    echo "$job"
}

assert_verified() {
    as_user autoresume verify "$1" >/dev/null
}

@test "on NFS 3, pruning spares another node's reader, and a file left open is no error" {
    write_script reader.sh <<END
exec <"$WORK3/run/step-000000010/rank-0"
touch reading
until [[ -e $GATE-read ]]; do sleep 1; done
cat >/dev/null && echo 'read to its end'
END
    # Its file goes to the trash with the abandoned save, and stays open.
    write_script straggler.sh <<END
exec 9>"\$(echo $WORK3/run/.autoresume/saving/*/*/)left-open"
until [[ -e $GATE-closed ]]; do sleep 1; done &
END
    job=$(submit_long -N2 --ckpt-dir="$WORK3/run" --wrap="probe --steps 70 --save-every 10 \
        --at 'saved,step=10:run=srun -N1 -w n2 reader.sh &' --at saved,step=10:gate=$GATE-reading \
        --at commit,step=20:run=./straggler.sh --at commit,step=20:abort \
        --at saved,step=60:gate=$GATE-last")
    await_job "$job" test -e reading
    open_gate reading
    await_event "$job" commit step=60
    await_job "$job" refute test -e run/step-000000040
    assert_equal "$(checkpoints)" '10 50 60'
    await_job "$job" compgen -G 'run/.autoresume/trash/*/.nfs*'
    open_gate read closed
    await_log "$job" 'read to its end'
    open_gate last
    await_state "$job" COMPLETED
    assert_said "$job" 0 trash_stays
    assert_equal "$(checkpoints)" '60 70'
    assert_silent ls -A run/.autoresume/trash
}

# The head answers nothing more once it is asked, by NFS 3, for a rename with "step" in its names.
mute_head_at_rename() {
    local bit
    {
        echo 'table ip mute {'
        echo 'set muted { type ipv4_addr; flags dynamic; }'
        echo 'chain input { type filter hook input priority 0;'
        for ((bit = 640; bit < 2048; bit += 32)); do
            echo "tcp dport 2049 @ih,192,32 14 @ih,$bit,32 0x73746570 add @muted { ip saddr }"
        done
        echo '}'
        echo 'chain output { type filter hook output priority 0; ip daddr @muted tcp sport 2049 drop; }'
        echo '}'
    } | sandbox on head -- nft --file -
}

@test "a crash of the NFS server, in a write, in a commit or in its rename, costs no checkpoint" {
    # By where the save of step 20 waits. The last is the job whose rename is not answered.
    points=(save commit save commit)
    dirs=("$WORK/write" "$WORK/commit" "$WORK3/write3" "$WORK3/rename3")
    gates=(crash crash crash rename)
    for i in 0 1 2 3; do
        jobs[i]=$(submit_long -N2 --ckpt-dir="${dirs[i]}" --ckpt-keep=all --wrap="srun probe --steps 30 \
            --save-every 10 --save-bytes 2000000 --at ${points[i]},step=20:run='touch waits-$i-\$SLURM_PROCID' \
            --at ${points[i]},step=20:gate=$GATE-${gates[i]}")
    done
    await has_files 8 'waits-*'
    mute_head_at_rename
    open_gate rename
    await test -e rename3/step-000000020
    sandbox down nfs
    on head sync
    open_gate crash
    refute_event "${jobs[3]}" commit step=20
    sandbox down head
    sandbox up head
    for i in 0 1 2 3; do
        await_state "${jobs[i]}" COMPLETED
        assert_attempts "${jobs[i]}" 1
        assert_result "${jobs[i]}" 30 2
        refute_event "${jobs[i]}" abandoned
        assert_equal "$(checkpoints "${dirs[i]}")" '10 20 30'
        assert_equal "$(stat --format=%s "${dirs[i]}"/step-*/rank-* | uniq -c | xargs)" '6 2000000'
        assert_verified "${dirs[i]}"
    done
}

# has_files COUNT GLOB
has_files() {
    (($(compgen -G "$2" | wc -l) == $1))
}

@test "a save that met the quota is not committed, though no rank noticed and there is room again" {
    # Only close() tells dd. The last line stands for another job, which is told first. The ballast
    # is as large as dd's file, since a node may go on sending that, and would take a smaller room.
    write_script overfill.sh <<'END'
save=$(echo "$1"/.autoresume/saving/*/*/)
touch "$save"/{1..40}
head -c 8M /dev/zero >ballast
dd if=/dev/zero of="$save/extra" bs=8M count=1
rm ballast
until dd if=/dev/zero of=trial bs=64K count=1 conv=fsync 2>/dev/null; do sleep 1; done # the server frees it late
sync --file-system "$1"
END
    rank=0
    for dir in "$WORK/here" "$WORK/there" "$WORK3/here3" "$WORK3/there3"; do
        leave_room 12
        job=$(submit_logged -N2 --ckpt-dir="$dir" --ckpt-keep=all --wrap="srun probe --steps 30 \
            --save-every 10 --at 'commit,step=20,rank=$((rank++ % 2)):run=./overfill.sh $dir'")
        await_state "$job" COMPLETED
        assert_equal "$(checkpoints "$dir")" '10 30'
        assert_said "$job" abandoned step=20 why='.*Disk quota exceeded'
    done
}

@test "a run whose saves no longer fit the quota keeps its checkpoints, is told why, and is unfinished" {
    job=$(submit_long -N2 --wrap='srun probe --steps 10 --save-every 10 --save-bytes 4000000')
    await_state "$job" COMPLETED
    leave_room 6
    job=$(submit_logged -N2 --time=1 --ckpt-lead=45s \
        --wrap="srun ${PROBE[*]} --save-bytes 4000000 && touch went-on")
    hurry "$job"
    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_said "$job" no_room why='Disk quota exceeded' fix='.*quota raised.*'
    refute test -e went-on
    assert_equal "$(checkpoints)" 10
    assert_verified run
}

@test "under a quota that nothing shows, what an attempt resumed from costs it one save at most" {
    write_script train.sh <<END
((AUTORESUME_ATTEMPT)) || { probe --steps 10 --save-every 10 --save-bytes 4000000; exit 1; }
probe --steps 40 --save-every 10 --save-bytes 4000000 --at step,step=35:gate=$GATE-pruned
END
    leave_room 10
    job=$(submit_logged --ckpt-keep=1 --auto-resume-on=failure train.sh)
    hurry "$job"
    await_event "$job" commit step=20
    await_said "$job" abandoned step=30
    await_said "$job" makes_room
    await_job "$job" assert_silent ls -A run/.autoresume/trash
    open_gate pruned
    await_state "$job" COMPLETED
    assert_equal "$(checkpoints)" 40
}

@test "another program's last save that met the quota unnoticed is not the run's end, nor offered" {
    open_gate 1 end
    job=$(submit_logged -N2 --wrap="srun -N1 -w n2 careless.py --steps 2 --gate $GATE")
    await_job "$job" test -e run/.autoresume/spare/whole
    leave_room -1
    open_gate 2
    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_said "$job" no_room why='Disk quota exceeded'

    lift_quota
    job=$(submit_long --wrap='careless.py --steps 2')
    await_state "$job" COMPLETED
    assert_said "$job" put_back name=last.safetensors
    assert_log "$job" 'starts from step 1$'
}

@test "no spare takes the part of a quota that another program's save needs" {
    on head systemd-run --collect --unit=rquotad --service-type=forking /usr/sbin/rpc.rquotad
    await as_user_on n1 quota --verbose
    trainer=(careless.py --name 'ckpt_{step}.safetensors' --rotate)
    leave_room 6
    open_gate 1 end
    job=$(submit_logged --wrap="${trainer[*]} --steps 2 --gate $GATE && ${trainer[*]} --steps 2")
    await_job "$job" has_decided_on_spare "$job"
    open_gate 2
    await_state "$job" COMPLETED
    assert_log "$job" 'starts from step 2$'
    assert_said "$job" 1 no_spare why='Disk quota exceeded'
}

has_decided_on_spare() {
    [[ -e run/.autoresume/spare/whole ]] || said "$1" no_spare &>/dev/null
}

@test "a checkpoint of 2 GB from two nodes is whole after a requeue" {
    # Each rank reads what the other node wrote, so that no cache stands in for the server.
    cat >weights.py <<'END'
import glob, os, sys

rank = int(os.environ["SLURM_PROCID"])
blocks = lambda rank: (f"{rank}{number:07}".encode() * 125_000 for number in range(1000))
if sys.argv[1] == "save":
    with open(f"{glob.glob('run/.autoresume/saving/*/*')[0]}/weights-{rank}", "wb") as file:
        file.writelines(blocks(rank))
else:
    with open(f"run/latest/weights-{1 - rank}", "rb") as file:
        if all(file.read(len(block)) == block for block in blocks(1 - rank)) and not file.read():
            print("the weights are whole")
END
    job=$(submit_long -N2 --wrap="srun ${PROBE[*]} --last-attempt 1 \
        --at 'save:run=python3 weights.py save' --at 'load:run=python3 weights.py load'")
    await_event "$job" training
    as_user autoresume requeue "$job"
    hurry "$job"
    await_state "$job" COMPLETED
    assert_event "$job" 1 commit
    assert_resumed_from_last "$job"
    assert_log_count "$job" 'the weights are whole' 2
    assert_result "$job" "$STEPS" 2
    rm -r run
}
