#!/usr/bin/env bats
# The examples for Lightning and the Hugging Face Trainer, on two ranks and across time limits.
load helpers
load accounting

setup() {
    e2e_setup
    heavy
    as_user cp "$EXAMPLES"/{lightning_fit,transformers_train}.{py,sbatch} .
    use_loopback_ranks
}

# submit_cut SCRIPT OPTION...: each attempt is stopped after 5 s, or at its first steps. Both
# examples have over 17 s of batches, so two attempts cannot finish.
submit_cut() {
    submit_short "$@" --batch-ms=200
}

# cross_two_limits JOB: it ends well, and only its last attempt runs the lines after the training.
cross_two_limits() {
    await_event "$1" 2 requeue
    lift_limit "$1"
    await_state "$1" COMPLETED
    assert_min_attempts "$1" 3
    assert_attempts "$1" $(($(count_events "$1" requeue) + 1))
    assert_log_count "$1" '^result: ' 1
    assert_log_count "$1" '^training finished' 1
    grep -qE '"busy_ms": ?[1-9]' run/.autoresume/memory.json || fail "no evaluation was busy"
    refute_log "$1" 'Traceback|ChildFailedError|srun: error'
}

# assert_unbroken_result JOB SCRIPT OPTION...: compares with a job that has none of our options.
assert_unbroken_result() {
    local plain result
    grep -vE '^#SBATCH --(auto-resume|ckpt-dir)' "$2" >plain.sbatch
    plain=$(submit plain.sbatch "${@:3}")
    await_state "$plain" COMPLETED
    refute_log "$plain" '^autoresume: '
    result=$(logged "$plain" '^result: \w{64}$')
    assert_log "$1" "^$result\$"
}

# Each attempt but the first started where the one before had stopped.
assert_lightning_went_on() {
    local saved started
    saved=$(said "$1" saved step='?' ranks=2)
    started=$(logged "$1" '^started at step \K\d+')
    assert_equal "$started"$'\n'24 $'0\n'"$saved" "the steps that the attempts started and ended at"
}

# Where it finds Transformers, torchmetrics imports it, which nearly doubles a rank's start.
hide_transformers() {
    mkdir -p hidden/transformers-0.dist-info
    printf 'Name: transformers\nVersion: 0\n' >hidden/transformers-0.dist-info/METADATA
    export PYTHONPATH=$WORK/hidden${PYTHONPATH:+:$PYTHONPATH}
}

# Its own requeue and a stray hpc_ckpt are left out.
assert_lightning_resumes_under_srun() {
    echo "another job's" >hpc_ckpt_1.ckpt
    job=$(submit_cut lightning_fit.sbatch --epochs=4)
    await_event "$job" 2 requeue
    lift_limit "$job"
    # What `#SBATCH --signal=SIGUSR1@90` sends, as Lightning's manual advises.
    await_log "$job" '^started at step' 3
    scancel --signal=USR1 "$job"
    await_event "$job" 3 requeue
    cross_two_limits "$job"
    assert_lightning_went_on "$job"
    assert_said "$job" 1 foreign_hpc_ckpt name=hpc_ckpt_1.ckpt
    refute_log "$job" 'auto-requeue'
    assert_equal "$(echo hpc_ckpt*)" hpc_ckpt_1.ckpt
    rm hpc_ckpt_1.ckpt
}

assert_pytorch_lightning_resumes_with_its_own_ranks() {
    sed -i 's/^from lightning.pytorch /from pytorch_lightning /' lightning_fit.py
    grep -q '^from pytorch_lightning ' lightning_fit.py
    # Lightning starts the ranks itself only where it sees no count of tasks.
    write_script train.sh <<'END'
env -u SLURM_NTASKS python lightning_fit.py --devices=2 --epochs=4 "$@"
echo "training finished"
END
    job=$(submit_cut train.sh)
    cross_two_limits "$job"
    assert_lightning_went_on "$job"
}

# One case, so that one unbroken run serves both.
# bats test_tags=framework:lightning
@test "Lightning under srun, and pytorch_lightning with ranks that it starts itself" {
    hide_transformers
    assert_lightning_resumes_under_srun
    assert_unbroken_result "$job" lightning_fit.sbatch --epochs=4
    result=$(logged "$job" '^result: \w{64}$')
    mv run first-run
    assert_pytorch_lightning_resumes_with_its_own_ranks
    assert_log "$job" "^$result\$"
}

# bats test_tags=framework:transformers
@test "the Hugging Face Trainer keeps its folders, its best model and its limit" {
    job=$(submit_cut transformers_train.sbatch --epochs=4)
    cross_two_limits "$job"
    assert_equal "$(count_log "$job" "^\{'loss'")" 24 "the number of steps that were trained"
    assert_equal "$(cd run/out && echo *)" "checkpoint-18 checkpoint-24 final"
    grep -q "\"best_model_checkpoint\": \"$WORK/run/out/checkpoint-24\"" run/latest/trainer_state.json
    [[ run/latest/rng_state_1.pth -ef run/out/checkpoint-24/rng_state_1.pth ]]
    assert_unbroken_result "$job" transformers_train.sbatch --epochs=4
}

# The first three attempts have six minutes between them, and the batches alone take that long.
write_two_node_job() {
    write_script two-nodes.sbatch <<'END'
#SBATCH --nodes=2 --ntasks-per-node=1 --partition=a,b --time=2
#SBATCH --auto-resume
#SBATCH --ckpt-dir=run
set -e
batch_ms=$((${AUTORESUME_ATTEMPT:-3} < 3 ? 1000 : 0))
srun bash -c 'exec torchrun --node-rank="$SLURM_NODEID" "$@"' torchrun --nnodes=2 \
    --nproc-per-node=1 --master-addr="$MASTER_ADDR" --master-port="$MASTER_PORT" \
    transformers_train.py --out="${AUTORESUME_CKPT_DIR:-.}/out" --batch-ms="$batch_ms"
echo "training finished"
END
}

# bats test_tags=long
@test "under the defaults, the Trainer crosses three limits on two nodes, with true weights and records" {
    watchful_sandbox 20
    rm "$SANDBOX_DIR/autoresume.yaml"
    write_two_node_job
    job=$(submit two-nodes.sbatch)
    DEADLINE=1200 await_state "$job" COMPLETED
    assert_min_attempts "$job" 4
    attempts=$(attempts_of "$job")
    # Each node logs each step.
    assert_equal "$(count_log "$job" "\{'loss'")" 240 "twice the steps that were trained"
    assert_log_count "$job" '^training finished' 1
    refute_log "$job" 'Traceback|ChildFailedError|srun: error'

    await_rows "$job" "$attempts"
    assert_equal "$(rows_of "$job" State | uniq -c | xargs)" "$((attempts - 1)) REQUEUED 1 COMPLETED"
    assert_equal "$(rows_of "$job" Partition,Timelimit,NNodes | uniq)" 'a|00:02:00|2'
    assert_equal "$(order_of_times "$job" | uniq)" 'in order'
    for node in 1 2; do
        assert_equal "$(scripts_of "$node")" "$(yes 'prolog epilog' | head -n "$attempts" | xargs)"
    done
    assert_equal "$(reported_for "$job")" "$(used_by "$job")" "sreport's CPU-seconds"
    rows_of "$job" State,Eligible,Start,End,Partition,Timelimit,CPUTimeRAW
    grep -a '^autoresume: ' "$(log_of "$job")"

    sed -i 's/--time=2$/--time=30/' two-nodes.sbatch
    assert_unbroken_result "$job" two-nodes.sbatch
}
