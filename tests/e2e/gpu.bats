#!/usr/bin/env bats
# Jobs with GPUs: real Slurm with make-believe devices, and the stand-in driver.
# shellcheck disable=SC2154,SC2016 # faults.bash sets $nodes; the scripts expand their own variables.

load helpers
load faults
load ../cuda/helpers

teardown() {
    e2e_teardown
    assert_no_misuse
}

# The coordinator's srun gets only the job's PATH and LD_LIBRARY_PATH, so the variables that keep a
# sandbox's srun on loopback come from a wrapper, such as many sites have.
gpu_cluster() {
    use_standin
    own_cluster "$(best_tracker)" --gpus=2
    mkdir bin
    install -m 666 /dev/null sruns
    write_script bin/srun <<END
echo "\$*" >>'$WORK/sruns'
export LD_PRELOAD='${LD_PRELOAD-}' NSS_WRAPPER_HOSTNAME=localhost
exec '$(command -v srun)' "\$@"
END
    PATH=$WORK/bin:$PATH
}

assert_excluded() {
    await_said "$1" excluded node="$2"
    assert_equal "$(job_field "$1" ExcNodeList)" "$2" 'the excluded nodes'
}

seconds_to_request() {
    "$PYTHON" -c 'import json, sys, time
print(round(json.load(sys.stdin)["next_request_ms"] / 1000 - time.time()))' <run/.autoresume/status.json
}

request_is_within() {
    (($(seconds_to_request) <= $1))
}

@test "a GPU that fails: nothing more is committed, and the job goes on without its node" {
    gpu_cluster
    job=$(submit_long --nodes=2 --gres=gpu:2 --ckpt-interval=2s \
        --wrap='srun gpu-rank use=1 train=finish')
    await_commit "$job"
    bad=$(logged "$job" 'rank 1: training from step 0 on \K\S+')
    steer "cuCtxSynchronize.1@$bad" 214
    await_log "$job" 'training from step [1-9]' 2
    assert_event "$job" abandoned detail="rank 1 on $bad: its GPU 1 reports CUDA_ERROR_ECC.*"
    assert_log "$job" '^rank 0: (begin|commit) failed: .*CUDA_ERROR_ECC'
    assert_said "$job" gpu_failed node="$bad" why='GPU 1 \(Stand-in at 0000:11:00.0\) could not run a kernel'
    assert_said "$job" gpus_passed passed=1 nodes=2 rest='s$'
    assert_excluded "$job" "$bad"
    assert_log_count "$job" "training from step $(last_commit_before "$job" 1) on" 2
    refute_log "$job" "training from step [1-9][0-9]* on $bad"
    touch finish
    await_state "$job" COMPLETED
    assert_attempts "$job" 2
    assert_no_node_drained
}

# bats test_tags=long
@test "after a hang, a node whose GPU does not answer is named and excluded" {
    gpu_cluster
    steer "cuCtxSynchronize@${nodes[1]}" hang
    job=$(submit_long --nodes=2 --gres=gpu:1 --auto-resume-on=hang --auto-resume-hang=10s \
        go-on.sh srun "${PROBE[@]}" --save-every 10 --at step,step=15,attempt=0:hang)
    await_said "$job" gpu_failed node="${nodes[1]}" why='GPU 0 .* hangs: it did not run a kernel within 1 min'
    assert_excluded "$job" "${nodes[1]}"
    assert_resumed_from_last "$job"
    refute_log "$job" "attempt 1, node ${nodes[1]}"
}

# bats test_tags=long
@test "a hung GPU does not keep the job from being requeued before its limit" {
    gpu_cluster
    write_script train.sh <<'END'
((AUTORESUME_ATTEMPT > 0)) || exec srun gpu-rank use=0 save 1:spin train=never
srun gpu-rank use=0 train=/
END
    job=$(submit --auto-resume --time=1 --ckpt-lead=30s --nodes=2 --gres=gpu:1 train.sh)
    await_state "$job" COMPLETED
    assert_event "$job" abandoned detail='rank 1 on .*: its GPU 0 did not finish its work within.*'
    assert_log_count "$job" 'training from step 1 ' 4
    refute_log "$job" 'DUE TO TIME LIMIT'
    assert_attempts "$job" 2
}

@test "the probe tries each GPU of the job, however they were asked for, and no other" {
    gpu_cluster
    local request
    for request in '3 --nodes=2 --gpus=3' '4 --ntasks=4 --nodes=2 --gpus-per-task=1' \
        '2 --nodes=2 --gres=gpu:1'; do
        : >driver/calls
        # shellcheck disable=SC2086 # These are several options.
        job=$(submit_long ${request#* } --wrap='exit 7')
        await_state "$job" FAILED
        assert_said "$job" gpus_passed passed=2 nodes=2 rest='s$'
        assert_equal "$(calls_to cuLaunchKernel)" "${request%% *}" "the devices tried for $request"
        assert_exit_code "$job" 7
        assert_attempts "$job" 1
    done

    steer "devices@${nodes[0]}" 1
    job=$(submit_long --nodes=2 --gpus=3 --wrap='exit $((AUTORESUME_ATTEMPT == 0))')
    assert_excluded "$job" "${nodes[0]}"
    assert_said "$job" 1 gpu_failed node="${nodes[0]}" why='the CUDA driver finds 0 of the 1 GPU'
}

@test "no node is blamed for full GPUs, for a fault that all share, or for an srun that fails" {
    gpu_cluster
    steer "cuMemAlloc@${nodes[1]}" 2
    job=$(submit_long --nodes=2 --gres=gpu:1 --wrap='exit 7')
    await_state "$job" FAILED
    assert_said "$job" gpus_passed passed=1 nodes=2 rest=s@gpus_untested
    assert_said "$job" gpus_untested count=1 why="${nodes[1]}: .*OUT_OF_MEMORY.*"
    assert_attempts "$job" 1

    steer cuInit 999
    job=$(submit_long --nodes=2 --gres=gpu:1 --wrap='exit 7')
    await_state "$job" FAILED
    assert_said "$job" gpus_passed passed=0 nodes=2 rest='s; @gpus_alike'
    assert_attempts "$job" 1

    write_script bin/srun <<<'echo "srun: error: not today"; exit 1'
    job=$(submit_long --nodes=2 --gres=gpu:1 --wrap='exit 7')
    await_state "$job" FAILED
    assert_said "$job" gpus_passed passed=0 nodes=2 rest=s@gpus_silent
    assert_said "$job" gpus_silent count=2 why='srun: error: not today'
    assert_exit_code "$job" 7
}

@test "no probe runs after a job without GPUs fails, or after one with GPUs succeeds" {
    gpu_cluster
    without=$(submit --auto-resume --wrap='exit 7')
    with=$(submit --auto-resume --gres=gpu:1 --wrap=true)
    await_state "$without" FAILED
    await_state "$with" COMPLETED
    assert_silent cat sruns driver/calls
}

@test "600 GB on GPUs give a first lead of 20 minutes, although two ranks share each GPU" {
    gpu_cluster
    steer used-gb 100
    write_script rank.sh <<<'exec gpu-rank use=$((SLURM_LOCALID % 2)) train=finish'
    job=$(submit --auto-resume --ckpt-dir=run --ckpt-interval=off --time=120 --nodes=3 \
        --ntasks-per-node=4 --gres=gpu:2 --wrap='srun rank.sh')
    await_log "$job" 'training from' 12
    await_job "$job" all_have_measured
    await_job "$job" request_is_within $((100 * 60))
    ((100 * 60 - $(seconds_to_request) < 5 * 60)) || fail "asks in $(seconds_to_request) s"
    assert_equal "$(calls_to created)" 12 'the number of contexts'
    assert_equal "$(calls_to cuCtxSynchronize)" 0 'the number of waits for a GPU'
    assert_equal "$(calls_to cuMemGetInfo)" 60 'the number of measurements'
}

all_have_measured() {
    (($(calls_to cuMemGetInfo) >= 12 * 5))
}

# bats test_tags=long
@test "the CUDA example crosses two time limits, and ends with an unbroken run's state" {
    gpu_cluster
    cp "$STAGE/programs/standin-wave" wave
    patchelf --set-rpath "$STAGE/lib" wave
    expected=$(AUTORESUME_CKPT_DIR=whole ./wave 3000 | tail -n 1)
    steer launch-ms 100
    job=$(submit --time=5 --ckpt-lead=295s "$EXAMPLES/cuda/wave.sbatch" 3000)
    await_requeue "$job" 3
    lift_limit "$job"
    steer launch-ms 0
    await_state "$job" COMPLETED
    assert_log_count "$job" "^$expected\$" 1
    await_log "$job" '^wave: starting at step [1-9]' 2
}

@test "the doctor runs the GPU probe" {
    use_standin
    run autoresume doctor
    assert_match "$output" 'ok +gpus +2 GPUs passed'
    steer cuMemcpyDtoH.1 corrupt
    run -1 autoresume doctor
    assert_match "$output" 'problem +gpus +GPU 1 .* could not keep a pattern'
}

@test "in Python a faulted or hung GPU raises CheckpointError, and the interpreter still exits" {
    use_standin
    AUTORESUME_GPU_SYNC=5s run -0 "$PYTHON" "$JOBS/gpu_faults.py"
    assert_equal "$(grep -c 'step [345] was abandoned: .*its GPU 1 reports' <<<"$output")" 3
    assert_match "$output" 'step 7 was abandoned: .*its GPU 1 did not finish its work within 5'
    assert_equal "$(checkpoints)" '1 2 6'
}
