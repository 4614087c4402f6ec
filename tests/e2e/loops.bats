#!/usr/bin/env bats
# The examples in contrib/examples/loops, as shipped: on two ranks, and across two time limits.
load helpers
load command

# At 100 ms each, two attempts of 5 s cannot finish them. The PyTorch loops make 7 an epoch.
STEPS=105

setup() {
    e2e_setup
    heavy
    as_user cp -R "$EXAMPLES/loops/." "$WORK"
    export GLOO_SOCKET_IFNAME=lo WANDB_MODE=offline WANDB_ERROR_REPORTING=false
    export WANDB_CONSOLE=off WANDB_X_DISABLE_STATS=true WANDB_X_DISABLE_META=true
    export DEADLINE=300
}

# train_unbroken SCRIPT [ARGUMENT...]: sets `unbroken` to each step's loss, and the result.
train_unbroken() {
    local plain
    plain=$(submit_long --ckpt-dir=plain "$@")
    await_state "$plain" COMPLETED
    assert_attempts "$plain" 1
    assert_log_count "$plain" '^step [0-9]+: loss' "$STEPS"
    assert_log_count "$plain" '^result: [0-9a-f]{64}$' 1
    unbroken=$(logged "$plain" '^(step \d+: loss|result:) .*')
}

# assert_resumes SCRIPT [ARGUMENT...]: sets `job`.
assert_resumes() {
    job=$(submit_short "$@" --step-ms 100)
    await_event "$job" 2 requeue
    lift_limit "$job"
    await_state "$job" COMPLETED

    assert_min_attempts "$job" 3
    await_said "$job" 2 saved ranks=2
    resumed=$(logged "$job" '^(step \d+: loss|result:) .*')
    assert_equal "$resumed" "$unbroken" "the list of steps, losses and results"
    assert_log_count "$job" '^training finished' 1
    refute_log "$job" 'Traceback|srun: error'
}

# bats test_tags=long
@test "a plain PyTorch loop ends as an unbroken run, with one W&B run and one TensorBoard curve" {
    train_unbroken loop.sbatch torch_loop.py --epochs 15 --logs plain-logs
    export WANDB_PROJECT=test
    assert_resumes loop.sbatch torch_loop.py --epochs 15

    id=$(grep -oP '"run_id": *"\K\w+' run/.autoresume/run.json)
    assert_equal "$(ls tensorboard)" "$id" "the list of TensorBoard's runs"
    parts=(wandb/offline-run-*/*.wandb)
    assert_equal "${#parts[@]}" "$(attempts_of "$job")" "the number of W&B's offline files"
    assert_equal "$(basename -a "${parts[@]}" | sort -u)" "run-$id.wandb" "the list of W&B's runs"
    tracked=$("$PYTHON" "$JOBS/tracked_steps.py" "tensorboard/$id" "${parts[@]}")
    assert_equal "$tracked" "tensorboard: $(seq -s ' ' $STEPS)"$'\n'"wandb: $(seq -s ' ' $STEPS)"
}

# bats test_tags=framework:accelerate
@test "an Accelerate loop ends as an unbroken run" {
    train_unbroken loop.sbatch accelerate_loop.py --epochs 15
    assert_resumes loop.sbatch accelerate_loop.py --epochs 15
}

# bats test_tags=framework:jax
@test "JAX with Orbax ends as an unbroken run" {
    MASTER_PORT=$(free_port)
    export MASTER_PORT
    train_unbroken jax_orbax.sbatch --steps $STEPS
    assert_resumes jax_orbax.sbatch --steps $STEPS
}

# open_nodes COUNT: the others take no new job.
open_nodes() {
    local nodes number state
    read -ra nodes <<<"$SANDBOX_NODES"
    for number in 0 1 2; do
        state=undrain
        ((number < $1)) || state=drain
        [[ $state == drain || $(sinfo -hn "${nodes[number]}" -o %T) == drain* ]] || continue
        scontrol update NodeName="${nodes[number]}" State="$state" Reason=test
    done
}

# runs_on JOB RESTARTS NODES
runs_on() {
    [[ $(job_field "$1" Restarts) == "$2" && $(squeue -hj "$1" -o '%T %D') == "RUNNING $3" ]]
}

# bats test_tags=long
@test "a loop with a range of nodes makes an unbroken run's updates on two, three and one" {
    private_sandbox
    open_nodes 2
    plain=$(submit_long --ckpt-dir=plain any_nodes.sbatch --epochs 20)
    await_state "$plain" COMPLETED
    assert_attempts "$plain" 1

    job=$(submit_short any_nodes.sbatch --epochs 20 --step-ms 100)
    await_job "$job" runs_on "$job" 0 2
    open_nodes 3
    await_job "$job" runs_on "$job" 1 3
    open_nodes 1
    await_job "$job" runs_on "$job" 2 1
    lift_limit "$job"
    await_shown "$job" total 140
    await_state "$job" COMPLETED

    assert_log_count "$job" 'ranks changed from 2 to 3 .* 48 samples, with an accumulation of 2 ' 1
    assert_log_count "$job" 'ranks changed from 3 to 1 .* 48 samples, with an accumulation of 6 ' 1
    refute_log "$job" 'Traceback|srun: error|starts again'
    for one in "$plain" "$job"; do
        assert_log_count "$one" '^step [0-9]+ of 140: loss' 140
        logged "$one" '^step \d+ of 140: loss \K.*' >"losses-$one"
    done
    apart=$(paste "losses-$plain" "losses-$job" | awk '($1 - $2) ^ 2 > 1e-10 { print NR ": " $0 }')
    assert_equal "$apart" "" "the steps whose losses differ"
}
