#!/usr/bin/env bats
# No test, but the benchmark of commits on NFS, on the cluster of virtual machines:
#
#   [ROUNDS=7] tests/cluster/run 22.05 -- tests/bench/nfs.bats

load ../cluster/cluster

# measure MOUNT NODE
measure() {
    install "$BATS_TEST_DIRNAME/jobs/nfs_commits.py" .
    job=$(submit_long -N2 --ckpt-dir="${WORK/nfs/$1}/run" --ckpt-keep=all --ckpt-interval=off \
        --wrap="ROUNDS=${ROUNDS:-7} srun -N1 -w $2 nfs_commits.py")
    DEADLINE=3000 await_state "$job" COMPLETED
    logged "$job" '^\d+ files of .*' | sed 's/^/# /' >&3
    on head sh -c "cd ${WORK/mnt\/nfs/srv/export} && rm -r run plain-*"
}

@test "NFS 4.2, written on the coordinator's node" {
    measure nfs n1
}

@test "NFS 4.2, written on another" {
    measure nfs n2
}

@test "NFS 3, written on the coordinator's node" {
    measure nfs3 n1
}

@test "NFS 3, written on another" {
    measure nfs3 n2
}
