#!/usr/bin/env bats
# The options, the folder's name, and the job's variables.
# shellcheck disable=SC2016 # the jobs' shells expand these
load helpers

# run_probe [SBATCH OPTION...] -- [PROBE OPTION...]: runs a job to its end, and sets $job.
run_probe() {
    local options=()
    while [[ $1 != -- ]]; do
        options+=("$1")
        shift
    done
    write_script train.sh <<<'echo "run id $AUTORESUME_RUN_ID"; probe "$@"'
    job=$(submit_long "${options[@]}" train.sh "${@:2}")
    await_state "$job" COMPLETED
}

# assert_folder EXPECTED SBATCH_OPTION...: JOB in EXPECTED stands for the job's id.
assert_folder() {
    local job folder
    job=$(submit --auto-resume "${@:2}" --wrap 'echo "folder $AUTORESUME_CKPT_DIR"')
    await_state "$job" COMPLETED
    folder=$(logged "$job" '^folder \K.*')
    assert_equal "$folder" "$WORK/${1//JOB/$job}"
    [[ -d $folder/.autoresume ]]
}

@test "--help shows every option" {
    for command in sbatch srun salloc; do
        run -0 as_user "$command" --help
        for option in auto-resume ckpt-{dir,from,lead,interval,keep} auto-resume-max; do
            assert_match "$output" " --${option}[=[]"
        done
    done
}

@test "every option works in #SBATCH lines, and every attempt's log is kept" {
    as_user probe --dir start --steps 7 --save-every 7
    write_script train.sh <<'END'
#SBATCH --time=5
#SBATCH --auto-resume
#SBATCH --ckpt-dir=in-line
#SBATCH --ckpt-from=start/latest
#SBATCH --ckpt-lead=292s
#SBATCH --ckpt-interval=1s
#SBATCH --ckpt-keep=1
#SBATCH --auto-resume-max=7
srun --output=step.log probe --steps 9000 --step-ms 50 --last-attempt 2
END
    job=$(submit train.sh)
    await_state "$job" COMPLETED
    assert_attempts "$job" 3
    assert_said "$job" 3 attempt attempt='[012]' job="$job"
    assert_event "$job" start attempt=0 step=7
    assert_event "$job" commit reason=interval
    assert_said "$job" resuming number=2 max=7
    assert_match "$(checkpoints in-line)" '^[0-9]+$'
    assert_equal "$(grep -c 'started at step' step.log)" 3
    assert_equal "$(grep -c 'started at step 7,' step.log)" 1
    grep "result $(probe --expect --steps 9000)" step.log
}

@test "the command line outranks #SBATCH lines" {
    write_script train.sh <<'END'
#SBATCH --auto-resume --ckpt-dir=in-line
echo "folder [${AUTORESUME_CKPT_DIR##*/}]"
END
    job=$(submit --ckpt-dir=given train.sh)
    await_state "$job" COMPLETED
    assert_log "$job" '^folder \[given\]'
    [[ ! -e in-line ]]
}

@test "--auto-resume=0 turns off the script's --auto-resume" {
    write_script train.sh <<<$'#SBATCH --auto-resume\necho ran; env'
    job=$(submit --auto-resume=0 train.sh)
    await_state "$job" COMPLETED
    assert_log "$job" '^ran'
    refute_log "$job" '^AUTORESUME_|^autoresume:'
}

@test "a job is requeued, and keeps its log, where the site's defaults say otherwise" {
    private_sandbox --conf=JobRequeue=0 --conf=JobFileAppend=0
    job=$(submit_short --open-mode=truncate --wrap 'probe --steps 9000 --step-ms 50 --last-attempt 1')
    await_state "$job" COMPLETED
    assert_attempts "$job" 2
    assert_log_count "$job" 'started at step' 2
    assert_result "$job" 9000
}

@test "the variables are right on each attempt, in the script and in steps with --export=NONE" {
    write_script show <<'END'
echo "job $AUTORESUME_JOB"
echo "$1 $AUTORESUME_ATTEMPT: $AUTORESUME_CKPT_DIR [${AUTORESUME_CHECKPOINT-unset}] $AUTORESUME_RUN_ID"
END
    write_script train.sh <<END
$WORK/show script
$(command -v srun) $WORK/show step
$(command -v srun) --export=NONE $WORK/show bare
$(command -v probe) --steps 9000 --step-ms 50 --last-attempt 1
END
    job=$(submit_short --export=NONE train.sh)
    await_state "$job" COMPLETED
    assert_log_count "$job" "^job $job\$" 6
    id=$(logged "$job" '^script 0: .* \K\S+$')
    newest=$(realpath run/latest)
    assert_log_count "$job" "^(script|step|bare) 0: $WORK/run \\[\\] $id\$" 3
    assert_log_count "$job" "^(script|step|bare) 1: $WORK/run \\[$newest\\] $id\$" 3
}

@test "the folder is autoresume-JOB, or --ckpt-dir with its fields filled in" {
    assert_folder autoresume-JOB
    assert_folder "$SANDBOX_USER/tune-JOB/JOB-100%" --job-name=tune --ckpt-dir='%u/%x-%j/%A-100%%'
    assert_folder absolute --ckpt-dir="$WORK/absolute"
    as_user mkdir elsewhere
    assert_folder elsewhere/run --chdir=elsewhere --ckpt-dir=run
}

@test "array tasks get a folder each, by a field or without" {
    parted=$(submit --array=3,5 --auto-resume --ckpt-dir='%A_%a' --wrap 'probe --save-every 100')
    plain=$(submit --array=3,5 --auto-resume --ckpt-dir=run --wrap 'probe --save-every 100')
    for folder in "$parted"_{3,5} run/{3,5}; do
        await test -d "$folder/step-000000100"
    done
    await_state "${plain}_5" COMPLETED
}

@test "the folder stays the same when the job is renamed between attempts" {
    job=$(submit_short --job-name=first --ckpt-dir=%x \
        --wrap 'probe --steps 9000 --step-ms 50 --last-attempt 1 --at ready:gate=go')
    await_log "$job" 'gate=go'
    as_user scontrol update JobId="$job" JobName=second
    touch go
    await_state "$job" COMPLETED
    assert_log "$job" "loaded $WORK/first/step-"
    [[ ! -e second ]]
}

@test "a folder's name may have spaces, quotes, dollars and accents" {
    name=$'my "best" run, it\'s $HOME $(touch made) `touch made`; \\ é日本'
    job=$(submit_short -N2 --ckpt-dir="$name" --wrap \
        'printenv AUTORESUME_CKPT_DIR >folder; srun probe --steps 9000 --step-ms 50 --last-attempt 1')
    await_state "$job" COMPLETED
    assert_equal "$(<folder)" "$WORK/$name"
    assert_equal "$(grep -cF "loaded $WORK/$name/step-" "$(log_of "$job")")" 2
    assert_result "$job" 9000 2
    [[ ! -e made ]]
}

@test "two checkpoints are kept, and one saved with keep" {
    run_probe -- --steps 50 --save-every 10 --keep-step 20
    assert_equal "$(checkpoints)" '20 40 50'
    assert_equal "$(readlink run/latest)" step-000000050
}

@test "--ckpt-keep takes a number or all, and prunes no other job's checkpoints" {
    run_probe --ckpt-keep=all -- --steps 40 --save-every 10
    assert_equal "$(checkpoints)" '10 20 30 40'
    run_probe --ckpt-keep=1 -- --steps 70 --save-every 10
    assert_equal "$(checkpoints)" '10 20 30 40 70'
}

@test "a new job on an old folder resumes it under the same run id, and sbatch says so" {
    run_probe -- --steps 10 --save-every 10
    id=$(logged "$job" '^run id \S+')
    job=$(submit_long train.sh --steps 20 2>said)
    await_state "$job" COMPLETED
    assert_says "$(<said)" holds_run
    assert_log "$job" 'started at step 10,'
    assert_log "$job" "^$id\$"
}

@test "--ckpt-from=none starts anew under a new run id, and deletes nothing" {
    run_probe -- --steps 10 --save-every 10
    id=$(logged "$job" '^run id \S+')
    run_probe --ckpt-from=none -- --steps 5 --save-every 5
    assert_log "$job" 'started at step 0,'
    refute_log "$job" "^$id\$"
    assert_equal "$(checkpoints)" 5
    [[ -n $(find run/.autoresume/aside -path '*/step-000000010*/rank-0') ]]
}

@test "--ckpt-from=PATH goes back to that checkpoint, for the first attempt only" {
    run_probe -- --steps 2000 --save-every 1000
    job=$(submit_short --ckpt-from=run/step-000001000 train.sh --steps 9000 --step-ms 50 \
        --last-attempt 1)
    await_state "$job" COMPLETED
    step=$(logged "$job" 'saved step \K\d+')
    assert_log_count "$job" "started at step (1000|$step)," 2
    assert_log_count "$job" "started at step 1000," 1
    assert_result "$job" 9000
    [[ -n $(find run/.autoresume/aside -path '*/step-000002000*/rank-0') ]]
}

@test "--ckpt-interval asks again and again, not sooner than it says, and the program goes on" {
    started=$SECONDS
    run_probe --ckpt-interval=2s -- --steps 9000 --step-ms 50 --max-saves 3
    ((SECONDS - started >= 6))
    assert_log_count "$job" 'saving step [0-9]+ \(interval\)' 3
    refute_log "$job" 'stopping'
    assert_attempts "$job" 1
}
