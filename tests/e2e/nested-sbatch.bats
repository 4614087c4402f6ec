#!/usr/bin/env bats
# Scripts that resubmit or requeue themselves, and their other calls of sbatch.
# shellcheck disable=SC2016 # The scripts expand these.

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
    write_resubmitting 'sbatch "$0"'
    job=$(submit_short train.sh)
    assert_one_continuation "$job"
    assert_log_count "$job" '^the trap got status 0' 1
    assert_said "$job" resubmit_dropped why=@we_continue
}

@test "a trap that resubmits the script by name, with our options, gives one continuation" {
    write_resubmitting 'sbatch --auto-resume --ckpt-dir=run train.sh'
    job=$(submit_short train.sh)
    assert_one_continuation "$job"
    assert_log_count "$job" '^the trap got status 0' 1
}

# write_trap: as write_resubmitting, with a command for each line of standard input.
write_trap() {
    {
        echo 'set -o pipefail; at_exit() {'
        echo '[[ ! -e done ]] || return'
        echo 'sleep 1' # so the trap always ends well after the verdict
        sed 's/^[^#]*sbatch.*/echo "trying line $LINENO"\n&/'
        echo '}'
        echo 'trap at_exit EXIT'
        echo 'MODE=fresh saver.py --on USR1'
        echo 'touch done'
    } | write_script train.sh
}

assert_all_dropped() {
    await_requeue "$job"
    assert_only_job "$job"
    assert_said "$job" "$(count_log "$job" '^trying line')" resubmit_dropped
    assert_log "$job" '^the trap has ended'
    assert_one_continuation "$job"
}

# bats test_tags=promise:4
@test "a trap that pipes or redirects the script to sbatch gives one continuation" {
    write_trap <<'END'
cat train.sh | sbatch &&
cat "$0" | sbatch --auto-resume --ckpt-dir other -J train.sh &&
sbatch -t 5 <train.sh &&
sbatch --parsable <(cat train.sh) &&
cat train.sh | sbatch /dev/stdin &&
sbatch <<<"$(<"$0")" &&
scontrol write batch_script "$SLURM_JOB_ID" - | sbatch &&
echo "the trap has ended"
END
    job=$(submit_short train.sh)
    assert_all_dropped
}

@test "so does one that submits an edited copy" {
    write_trap <<'END'
sed 's/MODE=fresh/MODE=again/; s/--on USR1/& --steps 9/' "$0" | sbatch &&
sed '1a #SBATCH --time=7' train.sh >next.sh && echo 'echo more' >>next.sh &&
sbatch next.sh &&
echo "the trap has ended"
END
    job=$(submit_short train.sh)
    assert_all_dropped
}

@test "so does one that submits a wrapper, or clears its variables first" {
    write_script outer.sh <<<'cd "$SLURM_SUBMIT_DIR" && exec bash "$SLURM_SUBMIT_DIR/train.sh"'
    write_script run-it.sh <<<'srun -n 1 "$@"'
    write_script again.sh <<<'sbatch train.sh'
    write_trap <<'END'
sbatch --wrap "bash $0" &&
sbatch --auto-resume --wrap=./train.sh &&
sbatch outer.sh &&
sbatch run-it.sh ./train.sh &&
sbatch --dependency="afterany:$SLURM_JOB_ID" again.sh &&
env -i SLURM_CONF="$SLURM_CONF" sbatch train.sh &&
sbatch <<JOB &&
#!/bin/sh
./train.sh
JOB
echo "the trap has ended"
END
    job=$(submit_short train.sh)
    assert_all_dropped
}

@test "a job that was itself piped in, and whose program resubmits it, gives one continuation" {
    write_script train.sh <<'END'
trap '[[ -e done ]] || python -c "import os; os.system(\"cat train.sh | sb\" + \"atch\")"' EXIT
saver.py --on USR1
touch done
END
    job=$(submit_short <train.sh)
    assert_one_continuation "$job"
    assert_said "$job" resubmit_dropped
}

@test "a script that resubmits itself from below a wrapper gives one continuation" {
    write_script eval.sh <<<'if [[ $1 ]]; then echo evaluated; else sbatch --parsable "$0" now; fi'
    write_script outer.sh <<<'hostname; trap wait TERM; bash train.sh'
    write_resubmitting 'cat "$0" | sbatch; ./eval.sh >child'
    job=$(submit_short outer.sh)
    await_one_resume "$job"
    assert_equal "$(test_jobs | sort -n | xargs)" "$job $(<child)" "the list of jobs"
    await_log "$(<child)" '^evaluated'
}

@test "no plugin: a trap that pipes the script to sbatch gives one continuation" {
    dir=$(mktemp -d "$STAGE/sandboxes/test.XXXXXX")
    "$SANDBOX" start "$dir" --owner="$E2E_OWNER"
    eval "$("$SANDBOX" env "$dir")"
    write_resubmitting 'cat train.sh | sbatch'
    sed -i '1c #!/usr/bin/env -S autoresume run --ckpt-dir=run --ckpt-lead=52s -- bash' train.sh
    job=$(submit --time=1 --open-mode=append train.sh)
    assert_one_continuation "$job"
    assert_log_count "$job" '^the trap got status 0' 1
}

@test "other jobs that a trap submits go through whole, however like the script they are" {
    write_script eval.sh <<<'cp train.sh copy.sh; echo "evaluated $*"'
    write_script sibling.sh <<'END'
set -o pipefail; at_exit() {
[[ -e done ]] || return
sbatch --test-only "$0"
}
trap at_exit EXIT
MODE=evaluate saver.py --dir . --steps 1
echo "evaluated by a sibling"
touch evaluated
END
    write_trap <<'END'
cat eval.sh | sbatch --parsable >>ids
sbatch --parsable -J train.sh eval.sh train.sh >>ids
sbatch --parsable <(cat eval.sh) from a descriptor >>ids
sbatch --parsable --wrap 'wc train.sh; ./eval.sh wrapped' >>ids
sbatch --parsable sibling.sh >>ids
printf '%s\n' a b | while read -r name; do sbatch --parsable eval.sh "$name" >>ids; done
{ cat eval.sh; seq -f '# %g' 50000; echo 'echo "evaluated to the end"'; } | sbatch --parsable >>ids
END
    job=$(submit_short train.sh)
    await_one_resume "$job"
    refute_said "$job" resubmit_dropped
    assert_equal "$(wc -l <ids)" 8 "the number of jobs"
    while read -r child; do
        await_state "$child" 'COMPLETED'
        assert_log "$child" '^evaluated'
    done <ids
    assert_log "$(tail -n 1 ids)" '^evaluated to the end'
}

@test "a script that pipes itself to sbatch after a crash is not also resumed" {
    write_script train.sh <<'END'
[[ ! -e next ]] || exit 0
trap 'cat "$0" | sbatch --parsable >next' EXIT
exit 3
END
    job=$(submit_long --auto-resume-on=failure train.sh)
    await_state "$job" 'FAILED|COMPLETED'
    assert_attempts "$job" 1
    await_state "$(<next)" COMPLETED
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
    write_resubmitting 'scontrol requeue "$SLURM_JOB_ID"'
    job=$(submit_short train.sh)
    assert_one_continuation "$job"
}

@test "a program that requeues the job on the signal gives one continuation" {
    job=$(submit_short --wrap 'srun saver.py --on USR1 --then requeue')
    assert_one_continuation "$job"
}

# bats test_tags=long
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
    submit_nested 'conf=$SLURM_CONF; unset "${!SLURM_@}"; SLURM_CONF=$conf sbatch --parsable child.sh'
    assert_child_is_plain
}

@test "a job that is submitted under salloc inherits none of its options" {
    write_script child.sh <<<'env >child.env'
    child=$(as_user salloc --quiet --auto-resume --ckpt-dir=run sbatch --parsable child.sh)
    await_state "$child" COMPLETED
    assert_child_is_plain
}
