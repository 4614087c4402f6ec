#!/usr/bin/env bats
# After exit code 75 the log gives a command that goes on. Each test runs that text in a shell.
# shellcheck disable=SC2016 # the jobs' shells expand these
load helpers
load faults
load command

TRAINER='probe --steps 9000 --step-ms 50 --until enough'

setup() {
    e2e_setup
    write_script train.sh <<END
echo "task \${SLURM_ARRAY_TASK_ID-none} of \$SLURM_JOB_NAME in \$PWD, \$SLURM_JOB_NUM_NODES nodes"
printf '[%s]' "\$@" >"$WORK/arguments-\$SLURM_JOB_ID"
$TRAINER
END
}

teardown() {
    e2e_teardown
    while grep -qF " $WORK/disk " /proc/mounts; do umount --lazy "$WORK/disk"; done
}

mount_disk() {
    need_root 'a file system of its own'
    mkdir -p disk
    mount "$@" disk || skip "cannot mount a file system here"
    chown "$SANDBOX_USER:" disk
}

# printed NAME: the command in that log.
printed() {
    said "$1" go_on command='?'
}

# stop_run NAME [JOB]: sets $step and $command.
stop_run() {
    await log_has "$1" 'started at step'
    ar stop "${2:-$1}"
    await has_said "$1" go_on
    step=$(logged "$1" 'stopping at step \K\d+')
    command=$(printed "$1")
}

in_shell() {
    at_home sh -c "cd / && $1"
}

# go_on: runs $command, and sets $next to its job.
go_on() {
    next=$(in_shell "$command")
    next=${next##* }
}

assert_goes_on() {
    touch "$WORK/enough" "$WORK/a dir/enough" 2>/dev/null || true
    go_on
    await_state "$next" COMPLETED
    assert_log "$next" "started at step $step,"
    assert_result "$next" 9000
}

@test "the printed command goes on in the default folder, with the same options and arguments" {
    as_user mkdir 'a dir'
    job=$(submit_run -N2 -J "it's 100%" -D 'a dir' train.sh 'two words' '' '$(touch made)' \
        --ckpt-dir "it's" '*' é : --hold)
    stop_run "$job"
    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_goes_on
    assert_log "$next" "^task none of it's 100% in $WORK/a dir, 2 nodes"
    assert_equal "$(<"arguments-$next")" "$(<"arguments-$job")"
    assert_equal "$(job_field "$next" Command)" "$WORK/train.sh"
    assert_equal "$(find . -name made -o -name 'autoresume-*')" "./a dir/autoresume-$job"
}

@test "stop and status give the same command, which does not grow from job to job" {
    sed -i '1a #SBATCH --ckpt-from=none --ckpt-dir=%x-%j' train.sh
    job=$(submit_run -J 100% train.sh)
    await_log "$job" 'started at step'
    run -0 --separate-stderr ar stop "$job"
    command=$(printed "$job")
    assert_equal "$(grep -oP "^$(pattern_of go_on command='?')" <<<"${lines[1]}")" "$command"
    assert_equal "$(field "$job" go_on)" "$command"
    ar status "$job" | grep -Fx "To go on      $command"

    first=$command
    go_on
    stop_run "$next"
    assert_equal "$command" "$first"
    assert_goes_on
}

@test "--ckpt-from=PATH is repeated until the run has a checkpoint of its own" {
    as_user probe --dir start --steps 7 --save-every 7
    write_script train.sh <<END
#SBATCH --ckpt-from=start/latest --auto-resume-on=all --auto-resume-max=0
[[ -e mended ]] || exit 1
$TRAINER
END
    job=$(submit_run train.sh)
    await_state "$job" FAILED
    command=$(printed "$job")
    touch mended
    go_on
    stop_run "$next"
    assert_log "$next" 'started at step 7,'
    assert_goes_on
}

# bats test_tags=long
@test "--ckpt-from is repeated if the job could never open its folder" {
    as_user probe --dir start --steps 7 --save-every 7
    mount_disk -t tmpfs -o size=1m tmpfs
    refute dd if=/dev/zero of=disk/ballast status=none
    job=$(submit_run --time=1 --ckpt-lead=1s --ckpt-dir=disk/run --ckpt-from=start/latest train.sh)
    await_state "$job" FAILED
    rm disk/ballast
    command=$(printed "$job")
    step=7
    assert_goes_on
}

@test "a job whose folder is named by its id waits out I/O errors, and keeps that folder" {
    truncate --size=32M disk.img
    mkfs.ext4 -q disk.img
    mount_disk -o loop disk.img
    job=$(submit_run --ckpt-dir=disk/run-%j --ckpt-interval=1s train.sh)
    await_log "$job" 'saved step'
    scontrol requeuehold "$job"
    await_state "$job" PENDING
    # EXT4_IOC_SHUTDOWN, after a remount that leaves nothing in the cache.
    await umount disk
    mount_disk -o loop disk.img
    python -c 'import fcntl, os; fcntl.ioctl(os.open("disk", os.O_RDONLY), 0x8004587D, bytes(4))'
    scontrol release "$job"
    await_said "$job" name_retry why='cannot read .*Input/output error.*'
    cp disk.img mended.img
    mount_disk -o loop mended.img
    await_log "$job" "loaded $WORK/disk/run-$job/step-"
}

@test "an array's task goes on alone, whatever its folder is called" {
    sed -i '1a #SBATCH --array=3,5' train.sh
    for dir in 'autoresume-%j' run '%A' '%A_%a' '%j/%a'; do
        rm -f enough
        job=$(submit_run --ckpt-dir="$dir" train.sh)
        await has_state "${job}_3" RUNNING
        task=$(job_field "${job}_3" JobId)
        stop_run "$task" "${job}_3"
        scancel "$job"
        assert_goes_on
        assert_log "$next" '^task 3 '
        assert_equal "$(squeue -h -r -t all -j "$next" -o %K)" 3
    done
}

@test "--wrap goes on, and so does a command that no line of the log could hold" {
    for more in '' $'\n: "a line\'s end"' "; : $(printf '%05000d' 0)"; do
        rm -f enough
        job=$(submit_run --wrap "$TRAINER$more; echo \"it's whole\"")
        stop_run "$job"
        assert_goes_on
        assert_log "$next" "^it's whole"
    done
}

@test "a script from standard input, or one that is gone or changed, goes on as it was submitted" {
    as_user cp train.sh changed.sh
    as_user cp train.sh gone.sh
    jobs=("$(submit_run --hold <train.sh)" "$(submit_run --hold changed.sh one)"
        "$(submit_run --hold gone.sh)")
    echo 'exit 1' >>changed.sh
    rm gone.sh
    scontrol release "${jobs[@]}"
    for job in "${jobs[@]}"; do stop_run "$job"; done
    for job in "${jobs[@]}"; do
        step=$(logged "$job" 'stopping at step \K\d+')
        command=$(printed "$job")
        assert_goes_on
        assert_equal "$(job_field "$next" JobName)" "$(job_field "$job" JobName)"
        assert_equal "$(<"arguments-$next")" "$(<"arguments-$job")"
        copy=$(job_field "$next" Command)
        assert_equal "$(stat -c %a "${copy%/*}")" 700
    done
}

@test "what the first job had to wait for does not hold the next one back" {
    before=$(submit --hold --wrap true)
    sed -i "1a #SBATCH --dependency=afterok:$before --begin=now+1hour" train.sh
    job=$(submit_run -Hd "afterany:$before" --beg now+2hours train.sh)
    scontrol update JobId="$job" Dependency= StartTime=now
    scontrol release "$job"
    stop_run "$job"
    assert_goes_on
}

# bats test_tags=long
@test "a heterogeneous job goes on with all its components" {
    job=$(submit_run -n1 : -N2 train.sh)
    stop_run "$job"
    touch enough
    go_on
    await_log "$next" 'finished at step'
    assert_log "$next" "started at step $step,"
    assert_equal "$(squeue -h -t all -j "$next" -o %D | sort | xargs)" '1 2'
}

# bats test_tags=long
@test "a free-standing srun goes on" {
    # shellcheck disable=SC2086 # words
    at_home srun -J 'a name' --time=60 --auto-resume --ckpt-from none $TRAINER &>slurm-first.out 3>&- &
    await log_has first 'started at step'
    stop_run first autoresume-*
    wait $! || assert_equal $? 75
    touch enough
    in_shell "$command" &>slurm-next.out
    assert_log next "started at step $step,"
    assert_result next 9000
}

@test "autoresume run goes on, outside a job" {
    ar run --time=1h --ckpt-from=none --ckpt-keep 5 -- sh -c "exec $TRAINER" &>slurm-first.out 3>&- &
    await log_has first 'started at step'
    stop_run first autoresume-*
    assert_match "$command" '--ckpt-keep=5 .*--time=1h '
    touch enough
    in_shell "$command" &>slurm-next.out
    assert_log next "started at step $step,"
    assert_result next 9000
}

@test "where the options are inside the script, the log says which to add there" {
    for starter in 'exec autoresume run --ckpt-from=none $MORE --' 'srun --auto-resume $MORE'; do
        rm -f enough
        write_script train.sh <<<"$starter $TRAINER"
        job=$(at_home sbatch --parsable --open-mode=append train.sh)
        stop_run "$job"
        more=$(said "$job" go_on_with what=@submit_the_job options='?' starter='(autoresume run|srun)$')
        command="cd $WORK && MORE='$more' sbatch train.sh"
        assert_goes_on
    done
}
