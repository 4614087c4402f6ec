#!/usr/bin/env bats
# Scripts that resubmit or requeue themselves, and their other calls of sbatch.

load helpers
load unchanged

assert_one_continuation() {
    await_one_resume "$1"
    assert_only_job "$1"
    assert_log_count "$1" '^saver: starts' 2
    assert_resumed "$1"
}

# write_resubmitting COMMAND: a script whose EXIT trap runs that until training is done.
write_resubmitting() {
    write_script train.sh <<END
trap '[[ -e done ]] || { $1; echo "the trap got status \$?"; }' EXIT
saver.py --on USR1
touch done
END
}

@test "a trap that resubmits \$0 gives one continuation, and its sbatch succeeds" {
    # shellcheck disable=SC2016 # The script expands it.
    write_resubmitting 'sbatch "$0"'
    job=$(submit_short train.sh)
    assert_one_continuation "$job"
    assert_log_count "$job" '^the trap got status 0' 1
    assert_log "$job" '^autoresume: .*autoresume continues the job'
}

@test "a trap that resubmits the script by name, with our options, gives one continuation" {
    write_resubmitting 'sbatch --auto-resume --ckpt-dir=run train.sh'
    job=$(submit_short train.sh)
    assert_one_continuation "$job"
    assert_log_count "$job" '^the trap got status 0' 1
}

@test "a trap does not resubmit a cancelled job" {
    write_resubmitting 'sbatch train.sh'
    job=$(submit_long train.sh)
    await_log "$job" '^saver: starts'
    as_user scancel "$job"
    await_state "$job" CANCELLED
    assert_log "$job" '^the trap got status'
    assert_only_job "$job"
}

@test "a trap that requeues the job gives one continuation" {
    # shellcheck disable=SC2016 # The script expands it.
    write_resubmitting 'scontrol requeue "$SLURM_JOB_ID"'
    job=$(submit_short train.sh)
    assert_one_continuation "$job"
}

@test "a program that requeues the job on the signal gives one continuation" {
    job=$(submit_short --wrap 'srun saver.py --on USR1 --then requeue')
    assert_one_continuation "$job"
}

@test "a program that requeues itself with no --ckpt-dir is not ended for want of progress" {
    write_script train.sh <<'END'
((AUTORESUME_ATTEMPT == 2)) || srun saver.py --on USR1 --then requeue --dir own
END
    job=$(submit --time=1 --auto-resume --ckpt-lead=52s train.sh)
    await_state "$job" COMPLETED
    assert_attempts "$job" 3
    assert_log_count "$job" '^saver: saved' 2
}

@test "a script in charge that resubmits itself from its signal trap gives one continuation" {
    write_script train.sh <<'END'
saver.py --on USR1 &
trap 'kill -USR1 $!; wait; sbatch "$0"; exit' USR1
wait
END
    job=$(submit_short --ckpt-signal=B:USR1 train.sh)
    assert_one_continuation "$job"
}

@test "a script that resubmits itself when nothing interrupted it gets its next job" {
    write_script train.sh <<'END'
#SBATCH --auto-resume
#SBATCH --ckpt-dir=run
saver.py --save-every 3 --steps "$1"
(($1 > 3)) || sbatch --parsable "$0" 6 >next
END
    job=$(submit train.sh 3)
    await_state "$job" COMPLETED
    assert_attempts "$job" 1
    await_state "$(<next)" COMPLETED
    assert_log "$(<next)" '^saver: starts from step 3 '
}

# submit_nested LINE: runs it in a job that has many of our options; sets $child to what it prints.
submit_nested() {
    write_script child.sh <<<'env >child.env'
    write_script train.sh <<<"$1 >child"
    job=$(submit_long --ckpt-signal=USR2 --ckpt-pattern='*.dat' --auto-resume-max=7 train.sh)
    await_state "$job" COMPLETED
    child=$(<child)
    await_state "$child" COMPLETED
}

assert_child_is_plain() {
    grep -q "^SLURM_JOB_ID=$child$" child.env
    refute grep -E '^[^=]*(AUTORESUME_|SPANK_OPTION_autoresume|OPEN_MODE)' child.env
    refute_log "$child" '^autoresume:'
}

@test "another script's job inherits nothing" {
    submit_nested 'sbatch --parsable child.sh'
    assert_child_is_plain
}

@test "a job that a stage's step submits inherits nothing" {
    submit_nested 'autoresume stage evaluate -- srun sbatch --parsable child.sh'
    assert_child_is_plain
}

@test "a nested job with --auto-resume has its own folder and settings" {
    submit_nested 'sbatch --parsable --auto-resume child.sh'
    grep -qx "AUTORESUME_CKPT_DIR=$WORK/autoresume-$child" child.env
    refute grep -E "=($WORK/run|run|USR2|\*\.dat)$" child.env
}

@test "a trap's sbatch of another script goes through during a stop" {
    write_script child.sh <<<'env >child.env'
    write_resubmitting 'sbatch --parsable child.sh >child'
    job=$(submit_short train.sh)
    await_one_resume "$job"
    child=$(<child)
    await_state "$child" COMPLETED
    assert_child_is_plain
}

@test "a job inherits nothing from a script that has unset Slurm's variables" {
    # shellcheck disable=SC2016 # The script expands it.
    submit_nested 'conf=$SLURM_CONF; unset "${!SLURM_@}"; SLURM_CONF=$conf sbatch --parsable child.sh'
    assert_child_is_plain
}

@test "a job that is submitted under salloc inherits none of its options" {
    write_script child.sh <<<'env >child.env'
    child=$(as_user salloc --quiet --auto-resume --ckpt-dir=run sbatch --parsable child.sh)
    await_state "$child" COMPLETED
    assert_child_is_plain
}
