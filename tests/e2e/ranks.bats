#!/usr/bin/env bats
# Who is a rank. Each mistake gets a message that names the fix, and none hangs.
# shellcheck disable=SC2016 # the jobs' shells expand these
load helpers

@test "a missing rank is named, with the fix" {
    job=$(submit_short --wrap 'RANK=0 WORLD_SIZE=3 probe --steps 9000 --step-ms 50')
    await_log "$job" 'autoresume: .*ranks 1-2 of 3 .*not attached.*rank=0 and world_size=1'
}

# bats test_tags=long
@test "a save that a missing rank never enters fails, with the fix" {
    job=$(submit_long --wrap 'RANK=0 WORLD_SIZE=2 probe --steps 10 --save-every 10')
    await_state "$job" COMPLETED
    assert_log "$job" 'save of step 10 failed: .*rank 1 of 2 never attached.*world_size=1'
    assert_silent checkpoints
}

@test "a save that a rank trains past fails, with the fix" {
    write_script train.sh <<'END'
srun bash -c 'probe --steps 9000 --step-ms 50 --save-every $((SLURM_PROCID ? 0 : 10))'
END
    job=$(submit_long -N2 train.sh)
    await_log "$job" 'save of step 10 failed: .*rank 1 did not enter.*Every rank must enter'
}

@test "a duplicate rank is refused, with the fix, and the first goes on" {
    write_script train.sh <<'END'
export RANK=0 WORLD_SIZE=1
srun bash -c 'probe --save-every 100 --at ready:gate=go || touch go'
END
    job=$(submit_long -N2 train.sh)
    await_state "$job" COMPLETED
    assert_log "$job" 'probe.*error: two processes say that they are rank 0 .*Pass rank and world_size'
    assert_log "$job" 'autoresume: two processes'
    assert_result "$job" 100
    assert_equal "$(checkpoints)" 100
}

@test "a second program on the folder is refused, and told of stages" {
    write_script train.sh <<'END'
probe --steps 10 --save-every 10
python -c 'import autoresume; autoresume.attach()'
END
    job=$(submit_long train.sh)
    await_state "$job" FAILED
    assert_log "$job" 'Error: a second program .*autoresume stage NAME'
    assert_equal "$(checkpoints)" 10
}

@test "a rank that cannot see the folder is told to bind it" {
    as_user unshare --map-current-user true || skip "the job user may not make a user namespace"
    write_script train.sh <<'END'
unshare --map-current-user --keep-caps --mount sh -c 'mount -t tmpfs hidden run && exec probe'
END
    job=$(submit_long train.sh)
    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_said "$job" container_bars what='uses our library' dir="$WORK/run"
    assert_log "$job" "container-mounts=$WORK/run:$WORK/run .*--bind"
}

@test "an empty commit is refused, with the fix, and the checkpoint before stands" {
    job=$(submit_long --ckpt-keep=1 -N2 --wrap \
        'srun probe --steps 20 --save-every 10 --at step,step=20:skip')
    await_state "$job" COMPLETED
    assert_log_count "$job" 'save of step 20 failed: .*(empty|no file|nothing).*;' 2
    assert_equal "$(checkpoints)" 10
}

@test "a rank's forked and spawned children are not ranks" {
    write_script train.sh <<'END'
srun probe --steps 9000 --step-ms 50 --collective --last-attempt 1 --at ready,attempt=0:fork \
    --at 'ready,attempt=0:run=probe --steps 5 --save-every 5'
END
    job=$(submit_short -N2 train.sh)
    await_state "$job" COMPLETED
    assert_log_count "$job" 'forked child: poll 0, supervised 0, begin: .*not a rank' 2
    assert_log_count "$job" 'save of step 5 failed: .*not a rank' 2
    assert_said "$job" 1 saved ranks=2
    assert_attempts "$job" 2
    assert_result "$job" 9000 2
}

@test "srun --auto-resume=0 leaves one step out of the job's care" {
    job=$(submit_long --wrap 'srun --auto-resume=0 probe --dir own --save-every 100')
    await_state "$job" COMPLETED
    assert_log "$job" 'supervised 0'
    assert_equal "$(checkpoints own),$(checkpoints)" 100,
}

@test "a job accepts a checkpoint that was saved with no job" {
    as_user probe --dir run --steps 10 --save-every 10
    job=$(submit_long --wrap 'probe --steps 20')
    await_state "$job" COMPLETED
    assert_log "$job" 'started at step 10,'
    assert_result "$job" 20
}

@test "ranks that were given another host's variables, as by MPICH's mpiexec, find their agent" {
    write_script train.sh <<'END'
srun bash -c 'AUTORESUME_SOCKET=of-another-host probe --steps 10 --save-every 10; exit'
END
    job=$(submit_long -N2 train.sh)
    await_state "$job" COMPLETED
    assert_said "$job" saved step=10 ranks=2
}
