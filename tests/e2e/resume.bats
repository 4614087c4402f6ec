#!/usr/bin/env bats
# autoresume resume.
# shellcheck disable=SC2016,SC2154 # the jobs' shells expand these; run sets stderr
load helpers
load faults
load command

TRAINER='probe --steps 9000 --step-ms 50 --until enough'

setup() {
    e2e_setup
    write_script train.sh <<END
echo "task \${SLURM_ARRAY_TASK_ID-none} of \$SLURM_JOB_NAME in \$PWD, seed \${SEED-none}"
printf '[%s]' "\$@" >"$WORK/arguments-\$SLURM_JOB_ID"
$TRAINER
END
}

# stop_run JOB: sets $step.
stop_run() {
    await_log "$1" 'started at step'
    ar stop "$1"
    await_state "$1" FAILED
    step=$(logged "$1" 'stopping at step \K\d+')
}

# resume ARGUMENT...: from another directory. Sets $next to the new job.
resume() {
    run -0 --separate-stderr at_home env -C / "${VARIABLES[@]}" autoresume resume "$@"
    next=${output##* }
}

# check_refused CODE ARGUMENT...
check_refused() {
    local before
    before=$(test_jobs | sort)
    run -5 at_home env "${VARIABLES[@]}" autoresume resume "${@:2}"
    assert_says "$output" "$1"
    assert_equal "$(test_jobs | sort)" "$before" 'the list of jobs'
}

assert_goes_on() {
    touch "$WORK/enough" "$WORK/a dir/enough" 2>/dev/null || true
    await_state "$next" COMPLETED
    assert_log "$next" "started at step $step,"
    assert_result "$next" 9000
}

@test "a run goes on as it was submitted, once, with further options, and not while it lives" {
    as_user mkdir 'a dir'
    job=$(submit_run -N2 -J "it's 100%" -D 'a dir' --ckpt-from=none --mail-type=FAIL train.sh \
        'two words' '' '$(touch made)' --ckpt-dir "it's" '*' é : $'a\nb')
    await_log "$job" 'started at step'
    check_refused still_running "$job"
    stop_run "$job"
    check_refused own_folder "$job" --ckpt-d=other
    check_refused own_folder "$job" -a1-3
    check_refused stray_word "$job" -N1 train.sh
    check_refused stray_word "$job" -J
    run -2 ar resume "$job" train.sh

    resume "$job" --time=45 --hold --mail-type=NONE
    check_refused resumed_already "$job"
    check_refused waits_in_queue "a dir/autoresume-$job"
    assert_equal "$(job_field "$next" TimeLimit) $(job_field "$next" MailType)" '00:45:00 '
    scontrol release "$next"
    assert_goes_on
    assert_log "$next" "^task none of it's 100% in $WORK/a dir,"
    assert_equal "$(job_field "$next" NumNodes) $(job_field "$next" Command)" "2 $WORK/train.sh"
    assert_equal "$(<"arguments-$next")" "$(<"arguments-$job")"
    assert_equal "$(find . -name made -o -name 'autoresume-*')" "./a dir/autoresume-$job"
    assert_said "$next" 1 changed_since job="$job" what='the options$'
    check_refused run_finished "$next"
    check_refused run_finished "$job"
}

# bats test_tags=long
@test "a script that has changed or gone is run as it was, however often, or as it is on request" {
    job=$(submit_run --ckpt-dir=run train.sh one)
    stop_run "$job"
    sed -i '1a #SBATCH --ckpt-from=none\necho mended' train.sh
    resume "$WORK/run"
    assert_says "$stderr" script_changed file="$WORK/train.sh"
    stop_run "$next"
    refute_said "$next" changed_since
    assert_log "$next" '^task none of train.sh '
    refute_log "$next" ^mended
    copy=$(job_field "$next" Command)
    refute test -e "${copy%/*}"

    resume "$next" --current-script
    await_log "$next" "started at step $step,"
    stop_run "$next"
    assert_log "$next" ^mended
    assert_said "$next" 1 changed_since what='the script$'

    rm train.sh
    run -5 ar resume run --current-script
    resume "$WORK/run"
    assert_says "$stderr" script_gone file="$WORK/train.sh"
    assert_goes_on
    assert_log "$next" ^mended
    assert_equal "$(<"arguments-$next")" '[one]'
}

# bats test_tags=long
@test "--wrap goes on, and a script from standard input, and a heterogeneous job" {
    jobs=("$(submit_run --wrap "$TRAINER"$'\necho "it\'s whole"')" "$(submit_run <train.sh)")
    for job in "${jobs[@]}"; do stop_run "$job"; done
    whole=$(submit_run -n1 : -N2 train.sh)
    await_log "$whole" 'started at step'
    ar stop "$whole"
    for job in "${jobs[@]}"; do
        step=$(logged "$job" 'stopping at step \K\d+')
        resume "$job"
        assert_goes_on
        assert_equal "$(job_field "$next" JobName)" "$(job_field "$job" JobName)"
        refute_said "$next" changed_since
        [[ $job != "${jobs[0]}" ]] || assert_log "$next" "^it's whole"
    done
    resume "$whole" --time=45
    await_log "$next" 'finished at step'
    assert_equal "$(squeue -h -t all -j "$next" -o '%D %l' | sort | xargs)" '1 45:00 2 45:00'
}

# bats test_tags=long
@test "of an array, one task goes on, or each that is unfinished" {
    sed -i '1a [[ $SLURM_ARRAY_TASK_ID != 1 ]] || exit 0' train.sh
    job=$(submit_run --array=1,3,5 --ckpt-dir=run train.sh)
    await has_state "${job}_1" COMPLETED
    for task in 3 5; do
        await has_state "${job}_$task" RUNNING
        await_log "$(job_field "${job}_$task" JobId)" 'started at step'
        ar stop "${job}_$task"
    done
    resume "${job}_3" --hold
    check_refused waits_in_queue run/3
    scontrol release "$next"
    await_log "$next" "loaded $WORK/run/3/step-"
    assert_log "$next" '^task 3 '
    resume "$WORK/run"
    assert_equal "${#lines[@]}" 1
    assert_says "$stderr" tasks_passed count=2 all=3
    await_log "$next" "loaded $WORK/run/5/step-"
    assert_equal "$(squeue -h -r -t all -j "$next" -o %K)" 5
    check_refused tasks_passed run
}

# bats test_tags=long
@test "an array's limit on tasks at once holds after each resume" {
    sed -i '1a #SBATCH --array=1-3%2\n[[ -e mended ]] || exit 1' train.sh
    job=$(submit_run --ckpt-dir=run train.sh)
    for task in 1 2 3; do await has_state "${job}_$task" FAILED; done
    resume "$WORK/run"
    for line in "${lines[@]}"; do await has_state "${line##* }" FAILED; done
    touch mended
    resume "$WORK/run"
    first=${lines[0]##* } second=${lines[1]##* }
    for job in "$first" "$second"; do await_log "$job" 'started at step'; done
    assert_equal "$(job_state "$next") $(job_field "$next" Reason)" 'PENDING Dependency'
    ar stop "$first"
    await_log "$next" 'started at step'
}

# bats test_tags=long
@test "a folder stands for its resumed job while that waits, and memory can be asked for anew" {
    job=$(submit_run --ckpt-dir=run --mem=10 train.sh)
    stop_run "$job"
    resume "$job" --hold --mem-per-cpu=5
    assert_equal "$(job_field "$next" MinMemoryCPU)" 5M
    await_shown run state held
    ar stop run
    await_state "$next" CANCELLED
    resume "$WORK/run"
    assert_goes_on
}

# bats test_tags=long
@test "no variable's value is stored; those of sbatch are repeated, and the script's must agree" {
    job=$(at_home env SEED=seed-2718 TOKEN=hush-3141 SBATCH_JOB_NAME='by variable' sbatch --parsable \
        --output="$WORK/slurm-%j.out" --time=60 --auto-resume --ckpt-dir=run train.sh)
    stop_run "$job"
    refute grep -r -e seed-2718 -e hush-3141 run .local
    check_refused variables_used run
    assert_says "$output" variables_used names='SEED \(was set\)'
    VARIABLES=(SEED=3)
    check_refused variables_used run
    VARIABLES=(SEED=seed-2718 SBATCH_JOB_NAME=other SBATCH_PARTITION=none)
    resume "$WORK/run"
    assert_says "$stderr" variables_differ names='TOKEN \(was set\)$'
    stop_run "$next"
    assert_log "$next" 'of by variable in .*, seed seed-2718$'
    VARIABLES=()
    resume "$WORK/run" --force
    stop_run "$next"
    VARIABLES=(SEED=3)
    check_refused variables_used run
    assert_says "$output" variables_used names='SEED \(was not set\)'
}

# bats test_tags=long
@test "--ckpt-from=PATH is repeated until the run has saved, and no dependency ever is" {
    as_user probe --dir start --steps 7 --save-every 7
    before=$(submit --hold --wrap true)
    write_script train.sh <<END
#SBATCH --ckpt-dir=run --ckpt-from=start/latest --dependency=afterok:$before
[[ -e mended ]] || exit 1
$TRAINER
END
    job=$(submit_run train.sh)
    scontrol update JobId="$job" Dependency=
    await_state "$job" FAILED
    touch mended
    resume "$job"
    stop_run "$next"
    assert_log "$next" 'started at step 7,'
    resume "$next"
    assert_equal "$(job_field "$next" Dependency)" '(null)'
    assert_goes_on
}

# bats test_tags=long
@test "a folder that was moved goes on where it is, and a waiting job is not doubled" {
    job=$(submit_run --ckpt-dir=run train.sh)
    await_log "$job" 'started at step'
    scontrol requeuehold "$job"
    await_shown "$job" state held
    check_refused waits_in_queue run
    scancel "$job"
    await_state "$job" CANCELLED
    step=$(checkpoints | grep -o '[0-9]*$')
    mv run '100%j'
    check_refused folder_gone "$job"
    resume "$WORK/100%j" --dry-run
    assert_match "$output" "^cd $WORK && sbatch --ckpt-dir=$WORK/100%%j .* $WORK/train.sh\$"
    resume "$WORK/100%j"
    assert_says "$stderr" run_moved
    assert_goes_on
    refute test -e run
}

# bats test_tags=promise:6
@test "the record is its user's alone, and one that another could have written is not run" {
    need_root 'a second user'
    job=$(at_home sh -c 'umask 0 && exec sbatch --parsable --ckpt-dir=run --wrap "exit 1 # hush-3141"')
    await_state "$job" FAILED
    own=$(echo run/.autoresume/again/user-*)
    assert_equal "$(find "$own" -perm /077)" ''
    grep -q hush-3141 "$own/$job/script"
    refute grep hush-3141 run/.autoresume/events.jsonl

    for path in "$own" "$own/$job.0.json"; do
        chmod g+w "$path"
        check_refused record_untrusted run
        chmod g-w "$path"
        chown 12345 "$path" && chmod a+rX "$path"
        check_refused record_untrusted run
        chown "$SANDBOX_USER" "$path"
    done
    chmod o+w "$own/$job/script"
    check_refused copy_untrusted run
    chmod o-w "$own/$job/script"
    echo 'touch made' >>"$own/$job/script"
    check_refused copy_differs run
    mv "$own" "${own%-*}-12345"
    check_refused no_record run
    run -3 autoresume resume run
}

@test "a folder of an earlier release is refused with the way to go on" {
    as_user mkdir old
    cp -R "$SOURCE_DIR/tests/releases/0.1.0-folder/." old
    sed -i 's/"cluster":"sandbox"/"cluster":"of-old"/' old/.autoresume/events.jsonl
    chown -R "$SANDBOX_USER:" old 2>/dev/null || true
    check_refused no_record old
    assert_match "$output" "--ckpt-dir=$WORK/old,"
}

# bats test_tags=long
@test "a free-standing srun, and options inside a script, are refused with what to run" {
    write_script inner.sh <<<'exec autoresume run --ckpt-dir=inner -- false'
    job=$(at_home sbatch --parsable inner.sh)
    await_state "$job" FAILED
    check_refused submission_unknown inner
    assert_match "$output" 'with --ckpt-dir=inner after the other options of autoresume run'
    run -1 at_home srun --time=60 --auto-resume --ckpt-dir=free false
    await_shown free state failed
    check_refused needs_terminal free
    assert_match "$output" "cd $WORK && srun --ckpt-dir=free .* false\$"
}
