#!/usr/bin/env bats
# What a job knows of its submission, and how that tells its run from another job's.
# shellcheck disable=SC2016 # the jobs' shells expand these
load helpers
load faults
load command
load releases

@test "every attempt of every task has its submission's facts, and a nested job has its own" {
    write_script show <<'END'
tr '\0' '\n' </proc/$1/environ | grep '^submi' | sort | paste -sd ' '
env | grep ^SLURM_SPANK_
exit 0
END
    write_script inner.sh <<<"$WORK/show \$PPID"
    write_script train.sh <<END
$WORK/show \$PPID
[[ \$SLURM_ARRAY_TASK_ID\$AUTORESUME_ATTEMPT != 10 ]] ||
    $(command -v sbatch) --parsable --auto-resume --export=ALL inner.sh >inner
$(command -v probe) --steps 9000 --step-ms 50 --last-attempt 1
END
    job=$(submit_short --export=NONE --array=1,2 --output=all.out train.sh)
    await_state "${job}_1" COMPLETED
    await_state "${job}_2" COMPLETED
    facts=$(grep -m 1 ^submi all.out)
    assert_match "$facts" '^submission=[0-9a-f]{16} submitted-limit=00:05:00$'
    assert_equal "$(grep -cx "$facts" all.out)" 4
    refute grep SLURM_SPANK_ all.out

    await_state "$(<inner)" COMPLETED
    assert_log "$(<inner)" '^submission=[0-9a-f]{16} submitted-limit=$'
    refute_log "$(<inner)" "${facts% *}"
}

# new_cluster NAME [OPTION...]: in place of the test's last one. Its first job is 7.
new_cluster() {
    stop_private_sandbox test
    private_sandbox --conf=FirstJobId=7 --conf=ClusterName="$1" "${@:2}"
}

contents() {
    find "$1" -printf '%p %s %T@\n' | sort
}

# assert_own_run OLDER_DIR DIR CLUSTER SBATCH_ARGUMENT...: job 7 is requeued once, and keeps to DIR.
assert_own_run() {
    local before job
    before=$(contents "$1")
    new_cluster "$3"
    rm -f slurm-7.out
    job=$(at_home sbatch --parsable --output=slurm-7.out --open-mode=append --time=5 "${@:4}")
    await_state "$job" COMPLETED
    assert_attempts "$job" 2
    assert_log "$job" 'started at step 0, .* attempt 0'
    assert_log "$job" "loaded $WORK/$2/step-"
    assert_said "$job" other_jobs_folder dir="$WORK/$1"
    assert_result "$job" 9000
    assert_equal "$(field "$job" dir)" "$WORK/$2"
    assert_match "$(ar latest "$job")" "^$WORK/$2/step-"
    rm -r .local
    assert_equal "$(field "$job" dir)" "$WORK/$2" "without the index, the folder"
    assert_equal "$(contents "$1")" "$before"
}

SHORT='--auto-resume --ckpt-lead=297s --ckpt-interval=off'
TWICE='probe --steps 9000 --step-ms 50 --last-attempt 1'

# older_run [SBATCH_OPTION...]
older_run() {
    new_cluster one
    job=$(submit_run "$@" --wrap 'probe --steps 10 --save-every 10')
    await_state "$job" COMPLETED
}

# shellcheck disable=SC2086 # words
# bats test_tags=long
@test "a job with the id of an earlier one gets a run of its own: on another cluster, or after a reset" {
    older_run
    assert_own_run autoresume-7 autoresume-7.2 two $SHORT --wrap "$TWICE"
    assert_own_run autoresume-7 autoresume-7.3 one $SHORT --wrap "$TWICE"

    job=$(submit_run --ckpt-dir=autoresume-7 --wrap 'probe --steps 20')
    await_state "$job" COMPLETED
    assert_log "$job" 'started at step 10,'
}

# shellcheck disable=SC2086 # words
@test "the same holds for an array's id, anywhere in the path" {
    older_run --array=3 --ckpt-dir=a%A/out
    assert_own_run a7/out/3 a7.2/out/3 one $SHORT --array=3 --ckpt-dir=a%A/out --wrap "$TWICE"
}

# bats test_tags=long
@test "the same holds where the options are inside the script" {
    older_run
    assert_own_run autoresume-7 autoresume-7.2 one --wrap "exec autoresume run $SHORT -- $TWICE"
    assert_own_run autoresume-7 autoresume-7.3 one --wrap "srun $SHORT $TWICE"
}

# bats test_tags=long
@test "a job whose first start failed takes no other's run, and keeps its own when that is deleted" {
    older_run
    write_script prolog <<<"[[ -e $WORK/failed ]] || { touch $WORK/failed && false; }"
    new_cluster one --conf=Prolog="$WORK/prolog" --conf=SchedulerParameters=nohold_on_prolog_fail
    job=$(submit_run --output=slurm-new.out --wrap 'probe --steps 9000 --step-ms 50 --until enough')
    await log_has new 'started at step'
    assert_log new 'started at step 0, .* attempt 1'
    rm -r autoresume-7
    ar requeue "$job"
    await log_has new 'started at step' 2
    assert_log new "loaded $WORK/autoresume-7.2/step-"
}

# bats test_tags=long
@test "a job of an earlier release, which has none of the facts, keeps its default folder" {
    old_cluster
    job=$(submit_run --ckpt-interval=1s --wrap "$OLD/probe --steps 9000 --step-ms 50")
    await_log "$job" 'saved step'
    upgrade
    scontrol requeue "$job"
    await_log "$job" 'started at step' 2
    assert_log "$job" "loaded $WORK/autoresume-$job/step-"
    ar stop "$job"
    assert_said "$job" go_on_with what=@submit_the_job options="--ckpt-dir=autoresume-$job" starter=sbatch
}

@test "list and latest go by the job's --ckpt-pattern, in the job and after it" {
    write_script train.sh <<'END'
autoresume latest "$SLURM_JOB_ID"
echo 10 >run/restart.10.dat
echo 11 >run/model_epoch11.txt
END
    as_user mkdir run
    as_user sh -c 'echo 9 >run/restart.9.dat'
    job=$(submit_run --ckpt-dir=run --ckpt-pattern='restart.*.dat' train.sh)
    await_state "$job" COMPLETED
    assert_log "$job" "^$WORK/run/restart.9.dat"
    for name in "$job" run; do
        assert_equal "$(ar latest "$name")" "$WORK/run/restart.10.dat"
        assert_match "$(ar list "$name")" '\* restart.10.dat'
    done
    assert_match "$(field "$job" checkpoint_time)" '^[0-9]{4}-'
    assert_equal "$(ar latest "$job" --ckpt-pattern='*.txt')" "$WORK/run/model_epoch11.txt"

    later=$(submit_run --ckpt-dir=run --ckpt-pattern='*.txt' --wrap true)
    await_state "$later" COMPLETED
    assert_equal "$(ar latest run)" "$WORK/run/model_epoch11.txt"
    assert_equal "$(SLURM_CONF=$WORK/none ar latest "$job")" "$WORK/run/restart.10.dat"
}

@test "SLURM_TASK_PID is the task's own, in the script and in steps" {
    write_script task <<<'echo "task $$ is $SLURM_TASK_PID"'
    write_script train.sh <<<$'. ./task\nsrun -n2 ./task'
    write_script run.sh <<<'exec autoresume run -- ./train.sh'
    jobs=("$(submit_run -n2 train.sh)" "$(submit -n2 run.sh)")
    for job in "${jobs[@]}"; do
        await_state "$job" COMPLETED
        assert_log_count "$job" '^task ([0-9]+) is \1$' 3
    done
    dir=$(mktemp -d "$STAGE/sandboxes/test.XXXXXX")
    "$SANDBOX" start "$dir" --owner="$E2E_OWNER"
    eval "$("$SANDBOX" env "$dir")"
    job=$(submit -n2 --output=slurm-bare.out run.sh)
    await_state "$job" COMPLETED
    assert_log_count bare '^task ([0-9]+) is \1$' 3
}
