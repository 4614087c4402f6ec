#!/usr/bin/env bats
# Scripts that know nothing of us get the callback from the hook, and end as an unbroken run does.
load helpers

setup() {
    e2e_setup
    heavy
    install -m 644 "$SOURCE_DIR/contrib/python/tests/cases/unedited.py" .
    export HF_HUB_OFFLINE=1 KERAS_BACKEND=jax DEADLINE=400
}

# assert_exact SCRIPT STOPS COMMAND: the job is requeued at each of STOPS, which count batches.
assert_exact() {
    local plain expected batches
    echo "$1" >script.py
    write_script train.sh <<<"$3 script.py best; echo 'the next line'"
    plain=$(submit "${@:4}" train.sh)
    await_state "$plain" COMPLETED
    refute_log "$plain" '^autoresume: '
    expected=$(logged "$plain" '^result .*')
    batches=$(<batches)
    rm -r out batches

    export STOP_AT=$2
    job=$(submit_long --ckpt-dir=out "${@:4}" train.sh)
    await_state "$job" COMPLETED
    assert_attempts "$job" $(($(wc -w <<<"$2") + 1))
    assert_equal "$(logged "$job" '^result .*' | awk '!seen[$0]++')" "$expected"
    assert_equal "$(<batches)" "$batches" "the batches that were trained"
    assert_log_count "$job" '^the next line' 1
    refute_log "$job" 'Traceback|without our|srun: error'
}

FOLDS="for fold in range(2): train('out', fold)"

# bats test_tags=framework:lightning
@test "an unedited Lightning script resumes in its second fold" {
    assert_exact "$FOLDS" 27 'srun python unedited.py lightning'
}

# bats test_tags=framework:transformers
@test "an unedited Trainer script resumes in its second fold" {
    assert_exact "$FOLDS" 27 'python unedited.py transformers'
}

# bats test_tags=framework:keras
@test "an unedited Keras script resumes in its second fold" {
    assert_exact "$FOLDS" 27 'python unedited.py keras'
}

# bats test_tags=long
@test "a second fold that comes back changed ends the job, and the script's next line does not run" {
    echo "for fold in (0, 1 + int(os.environ['AUTORESUME_ATTEMPT'])): train('out', fold)" >script.py
    export STOP_AT=27
    job=$(submit_long --ckpt-dir=out --wrap "python unedited.py keras script.py best; echo 'the next line'")
    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_attempts "$job" 2
    assert_log "$job" 'differs in its loop variables'
    refute_log "$job" '^the next line'
}

# bats test_tags=long
@test "an unedited Lightning script resumes with the ranks that it starts itself" {
    use_loopback_ranks
    assert_exact "for fold in range(2): train('out', fold, devices=2, strategy='ddp')" '5 13' \
        'env -u SLURM_NTASKS python unedited.py lightning'
}

# bats test_tags=long
@test "an unedited Trainer script resumes on two nodes" {
    use_loopback_ranks
    write_script rank <<'END'
RANK=$SLURM_PROCID WORLD_SIZE=2 LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 exec "$@"
END
    assert_exact "$FOLDS" '5 13' 'srun ./rank python unedited.py transformers' --nodes=2
}

# stop_on_two_ranks SBATCH_ARGUMENT...: three epochs of 24 samples then have 9 steps, of 8 samples.
stop_on_two_ranks() {
    export STOP_AT=4 STOP_WITH=stop
    job=$(submit_long --ckpt-dir=out "$@")
    await_state "$job" FAILED
    assert_exit_code "$job" 75
}

# assert_one_rank_ends SETTING COMMAND
assert_one_rank_ends() {
    job=$(submit_long --ckpt-dir=out --wrap "$2")
    await_state "$job" COMPLETED
    assert_log_count "$job" "ranks changed from 2 to 1 .* each update has 8 samples, with $1=2; .* goes on" 1
    assert_log_count "$job" '^result [0-9a-f]+ (tensor[^ ]+ )?9 ' 1
}

# bats test_tags=long
@test "an unedited Lightning script keeps its global batch on another number of ranks" {
    use_loopback_ranks
    echo "train('out', devices=int(Path('ranks').read_text()), strategy='ddp')" >script.py
    command='env -u SLURM_NTASKS python unedited.py lightning script.py'
    echo 2 >ranks
    stop_on_two_ranks --wrap "$command"
    echo 1 >ranks
    assert_one_rank_ends accumulate_grad_batches "$command"
}

# bats test_tags=long
@test "an unedited Trainer script keeps its global batch on another number of nodes" {
    use_loopback_ranks
    echo "train('out')" >script.py
    write_script rank <<'END'
RANK=$SLURM_PROCID WORLD_SIZE=$SLURM_NNODES LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 exec "$@"
END
    command='srun ./rank python unedited.py transformers script.py'
    stop_on_two_ranks --nodes=2 --wrap "$command"
    assert_one_rank_ends gradient_accumulation_steps "$command"
}
