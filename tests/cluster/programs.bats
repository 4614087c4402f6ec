#!/usr/bin/env bats
# PyTorch, and an installation of ours, that both nodes have from a file server.
# shellcheck disable=SC2016 # the machines' shells expand these

load cluster

@test "PyTorch on two nodes ends with an unbroken run's weights after a requeue and a power cut" {
    local DEADLINE=$((DEADLINE * 3))
    cp "$EXAMPLES"/ddp.py .
    # Without torchrun, which would import PyTorch a second time.
    write_script train.sh <<END
export MASTER_ADDR=n1 MASTER_PORT=29500 WORLD_SIZE=2 GLOO_SOCKET_IFNAME=eth0 OMP_NUM_THREADS=1
srun --kill-on-bad-exit sh -c 'RANK=\$SLURM_PROCID LOCAL_RANK=0 exec "\$@"' sh \\
    $PYTHON -u ddp.py --steps 60 --step-ms \$((\${AUTORESUME_ATTEMPT:-2} < 2 ? 3000 : 0))
END
    plain=$(submit --nodes=2 train.sh)
    await_state "$plain" COMPLETED
    unbroken=$(logged "$plain" '^result: \w{64}$')

    job=$(submit_long --nodes=2 --ckpt-interval=10s train.sh)
    await_commit "$job"
    as_user autoresume requeue "$job"
    hurry "$job"
    await_event "$job" commit attempt=1
    sandbox down n2
    sandbox up n2
    hurry "$job" 3
    await_state "$job" COMPLETED
    assert_attempts "$job" 3
    assert_equal "$(logged "$job" '^started at step \K\d+' | xargs)" \
        "0 $(last_commit_before "$job" 1) $(last_commit_before "$job" 2)" 'the steps that the attempts started at'
    assert_log_count "$job" "^$unbroken\$" 1
}

@test "a rank on a node that lacks the folder is told to use a shared one" {
    job=$(submit_long --nodes=2 --ckpt-dir="/var/tmp/${WORK##*/}" --wrap="srun --kill-on-bad-exit ${PROBE[*]}")
    await_state "$job" FAILED
    assert_log "$job" "error: rank 1 cannot write in .*/var/tmp/.* a file system that all nodes share"
}

# The line of plugstack.conf is all that stays on a machine.
move_installation() {
    local machine
    on head sh -ec 'mkdir -p /mnt/nfs/opt && dpkg --listfiles autoresume libautoresume0 | grep ^/usr/ |
        tar -c --no-recursion --ignore-failed-read --files-from=- 2>/dev/null | tar -x -C /mnt/nfs/opt'
    for machine in head n1 n2; do
        on "$machine" sh -ec 'line=/etc/slurm/plugstack.conf.d/autoresume.conf
            sed --in-place=.packaged "s, /usr/, /mnt/nfs/opt/usr/," $line && mv $line.packaged /root
            mount -t tmpfs tmpfs "$(dirname "$(dpkg --listfiles autoresume | grep /autoresume-agent$)")"'
    done
}

teardown_file() {
    local machine
    for machine in head n1 n2; do
        on "$machine" sh -ec '[ -L /root/autoresume.conf.packaged ] || exit 0
            mv /root/autoresume.conf.packaged /etc/slurm/plugstack.conf.d/autoresume.conf
            umount "$(dirname "$(dpkg --listfiles autoresume | grep /autoresume-agent$)")"'
    done
}

@test "installed on NFS, it resumes a job across a pause of that server" {
    move_installation
    as_user /mnt/nfs/opt/usr/bin/autoresume doctor
    job=$(submit_long --nodes=2 --ckpt-interval=5s go-on.sh srun "${PROBE[@]}")
    await_commit "$job"
    assert_match "$(on n2 readlink "/proc/$(on n2 pgrep --newest autoresume-agen)/exe")" ^/mnt/nfs/opt/
    sandbox down nfs
    await clock_has_passed $((EPOCHSECONDS + 60))
    sandbox up nfs
    await_further_commit "$job"
    scontrol requeue "$job"
    hurry "$job"
    assert_resumed_from_last "$job"
    assert_finishes "$job" 2
}
