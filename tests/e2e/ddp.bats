#!/usr/bin/env bats
# The PyTorch example, as shipped, in the ways that people start a trainer.
load helpers

# 8 s of training, so an attempt that is stopped after 5 s cannot finish it.
TRAINER="$PYTHON $EXAMPLES/ddp.py --steps 80 --step-ms 100"

# The first test that needs it trains without a job, for all the others.
unbroken_result() {
    local file=$BATS_FILE_TMPDIR/unbroken
    {
        flock 9
        [[ -s $file ]] || "$PYTHON" "$EXAMPLES/ddp.py" --steps 80 | grep '^result: ' >"$file"
    } 9>"$file.lock"
    grep . "$file"
}

# assert_resumes LINE [SBATCH OPTION...]
assert_resumes() {
    heavy
    write_script train.sh <<<"export OMP_NUM_THREADS=1"$'\n'"$1"
    job=$(submit_short "${@:2}" train.sh)
    await_event "$job" requeue
    lift_limit "$job"
    unbroken=$(unbroken_result)
    await_state "$job" COMPLETED

    assert_min_attempts "$job" 2
    step=$(said "$job" saved step='?' ranks=1)
    assert_log_count "$job" "^started at step ${step%%$'\n'*}\$" 1
    assert_log_count "$job" '^started at step 0$' 1
    assert_log_count "$job" "^$unbroken\$" 1
    refute_log "$job" Traceback
}

# bats test_tags=long
@test "DDP under srun torchrun on two nodes crosses two limits and ends with an unbroken run's weights" {
    heavy
    cp "$EXAMPLES"/ddp.{py,sbatch} .
    MASTER_PORT=$(free_port)
    export MASTER_PORT
    plain=$(submit ddp.sbatch --steps 300)
    DEADLINE=300 await_state "$plain" COMPLETED
    assert_attempts "$plain" 1
    unbroken=$(logged "$plain" '^result: \w{64}$')

    # 45 s of training, which two attempts of 20 s cannot finish.
    job=$(submit --time=5 --ckpt-lead=280s --ckpt-interval=off ddp.sbatch --steps 300 --step-ms 150)
    DEADLINE=400 await_event "$job" 2 requeue
    lift_limit "$job"
    DEADLINE=300 await_state "$job" COMPLETED

    assert_min_attempts "$job" 3
    assert_equal "$(job_field "$job" NumNodes)" 2
    saved=$(said "$job" saved step='?' ranks=2)
    started=$(logged "$job" '^started at step \K\d+')
    assert_equal "$started" $'0\n'"$saved" "the steps that the attempts started at"
    assert_log_count "$job" "^$unbroken\$" 1
    assert_log_count "$job" '^training finished' 1
    refute_log "$job" 'Traceback|ChildFailedError'
}

# bats test_tags=long
@test "the trainer resumes when started bare" {
    assert_resumes "$TRAINER; echo the next line"
    assert_log_count "$job" '^the next line' 1
}

# bats test_tags=long
@test "the trainer resumes under exec" {
    assert_resumes "exec $TRAINER"
}

# bats test_tags=long
@test "the trainer resumes under srun" {
    assert_resumes "srun $TRAINER; echo the next line"
    assert_log_count "$job" '^the next line' 1
}

# bats test_tags=long
@test "the trainer resumes in bash -c" {
    assert_resumes "bash -c '$TRAINER; echo the inner line'; echo the next line"
    assert_log_count "$job" '^the inner line' 1
    assert_log_count "$job" '^the next line' 1
}

# bats test_tags=long
@test "the trainer resumes when piped to tee" {
    assert_resumes "$TRAINER | tee -a copy; echo the next line"
    assert_log_count "$job" '^the next line' 1
    assert_equal "$(grep -c '^started at' copy)" "$(attempts_of "$job")"
}

# bats test_tags=long
@test "the trainer resumes with --export=NONE" {
    assert_resumes "$TRAINER" --export=NONE
}

# bats test_tags=framework:pytorch
@test "with --ntasks=8 and no srun the trainer is one rank" {
    assert_resumes "$TRAINER" --ntasks=8
}
