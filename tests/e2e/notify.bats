#!/usr/bin/env bats
# --auto-resume-notify, and Slurm's own mail.
# shellcheck disable=SC2016,SC2154 # the jobs' shells expand these; run sets stderr
load helpers
load freeze
load faults
load command

TRAINER=(probe --steps 9000 --step-ms 50 --until enough)

setup() {
    e2e_setup
    write_script tell <<END
{ echo "\$(id -un) \$AUTORESUME_NOTIFY_EVENT"; printf '[%s]' "\$@"; echo; env | sort; cat; } >"$WORK/draft-\$\$"
mv "$WORK/draft-\$\$" "$WORK/notice-\$AUTORESUME_NOTIFY_JOB-\$(date +%s%N)"
END
}

teardown() {
    [[ -z ${frozen-} ]] || thaw
    e2e_teardown
    ! mountpoint --quiet "$WORK/disk" || umount --lazy "$WORK/disk"
}

# notices JOB: the occasions so far.
notices() {
    find . -maxdepth 1 -name "notice-$1-*" | sort | xargs -r head -qn1 | cut -d' ' -f2 | xargs
}

has_notices() {
    [[ $(notices "$1") == "$2" ]]
}

# submit_trainer [SBATCH OPTION...] [-- PROBE OPTION...]
submit_trainer() {
    local options=()
    while (($#)) && [[ $1 != -- ]]; do options+=("$1") && shift; done
    submit_run --auto-resume-notify=./tell "${options[@]}" go-on.sh "${TRAINER[@]}" "${@:2}"
}

interrupt() {
    await_log "$1" 'started at step' "${2:-1}"
    scancel --batch --signal=USR1 "$1"
}

@test "a run that ends with exit code 75 is told of once, and a stop or a cancel never" {
    job=$(submit_trainer --ckpt-dir=run --auto-resume-max=0 -J $'$(touch made)\nTo: x' \
        --auto-resume-notify="./tell 'two words' \"\$HOME\" '' \\; *")
    stopped=$(submit_trainer)
    cancelled=$(submit_trainer)
    finished=$(submit_trainer -- --steps 1)
    interrupt "$job"
    await_log "$stopped" 'started at step' && ar stop "$stopped"
    await_log "$cancelled" 'started at step' && scancel "$cancelled"
    for other in "$job" "$stopped" "$cancelled" "$finished"; do await has_ended "$other"; done
    assert_exit_code "$job" 75
    assert_equal "$(echo notice-*)" "$(echo notice-"$job"-*)"
    assert_equal "$(notices "$job")" ended
    step=$(logged "$job" 'stopping at step \K\d+')
    for line in "$(as_user id -un) ended" '[two words][$HOME][][;][*]' "HOME=$WORK" \
        AUTORESUME_NOTIFY_{ENDING=signal,"DIR=$WORK/run",ATTEMPT=0,"SAVED_STEP=$step"} \
        'AUTORESUME_NOTIFY_REASON=--auto-resume-max is used up' \
        "autoresume: job $job (\$(touch made) To: x) has ended unfinished" \
        "    autoresume resume $WORK/run"; do
        grep -qFx -- "$line" notice-* || fail "no '$line' in: $(cat notice-*)"
    done
    refute grep CONTACT notice-*
    refute test -e made
    assert_said "$job" 1 notice_sent
}

# bats test_tags=long
@test "a job that is refused its folder is told of, and so is an srun inside a script" {
    owner=$(submit_trainer --ckpt-dir=run)
    await_log "$owner" 'started at step'
    second=$(submit_trainer --ckpt-dir=run)
    await_state "$second" FAILED
    assert_equal "$(notices "$second")" ended
    grep -q "^Why .*job $owner is using" notice-*
    write_script inner.sh <<END
srun --auto-resume --auto-resume-max=0 --ckpt-dir=inner --ckpt-lead=295s --auto-resume-notify=./tell ${TRAINER[*]}
END
    inner=$(at_home sbatch --parsable --time=5 inner.sh)
    await_state "$inner" FAILED
    assert_equal "$(notices "$inner")" ended
}

@test "a command that could not run is refused at submission" {
    touch plain
    while IFS=: read -r command why; do
        run -1 submit_trainer --auto-resume-notify="$command"
        assert_match "$output" "--auto-resume-notify.*$why"
    done <<'END'
no-such-program:no program no-such-program in PATH
./missing:cannot find .*/missing
./plain:chmod
/tmp:is no program
./tell | mail:no shell runs it
./tell 'open:a quote is left open
  :names no program
END
    assert_silent test_jobs
}

# bats test_tags=long
@test "each hang is told of once, by whichever coordinator, and no requeue is" {
    job=$(submit_trainer --ckpt-dir=run --auto-resume-hang=2s -- \
        --at step,step=20,once:gate=first --at step,step=60,once:gate=second)
    await_job "$job" has_notices "$job" stuck
    await_shown "$job" state stuck
    await_event "$job" hang
    grep -qx AUTORESUME_NOTIFY_STEP=19 notice-*
    await_event "$job" notified
    kill -KILL "$(coordinator_of "$job")"
    await_event "$job" 2 hang
    touch first
    await_log "$job" gate=second
    await_job "$job" has_notices "$job" 'stuck stuck'
    touch second
    await_shown "$job" state training
    ar requeue "$job"
    touch enough
    await_state "$job" COMPLETED
    assert_equal "$(notices "$job")" 'stuck stuck'
}

# bats test_tags=long
@test "a folder that does not answer is told of" {
    need_root 'a file system of its own'
    echo 'poll_interval: 5s' >site.yaml
    private_sandbox --site-file=site.yaml
    mkdir disk
    truncate --size=32M disk.img
    mkfs.ext4 -q disk.img
    mount -o loop disk.img disk || skip 'cannot mount a file system here'
    chown "$SANDBOX_USER:" disk
    job=$(submit_trainer --ckpt-dir=disk/run --auto-resume-hang=30s --ckpt-interval=off)
    await_shown "$job" state training
    freeze
    await_job "$job" has_notices "$job" stuck
    grep -q '^Why  *its folder has not answered for' notice-*
}

# bats test_tags=long
@test "a hang that is mended by a requeue is no occasion, until the job gives up" {
    job=$(submit_trainer --auto-resume-on=hang --auto-resume-hang=2s -- --at step,step=20:hang)
    await_state "$job" FAILED
    assert_attempts "$job" 2
    assert_equal "$(notices "$job")" ended
    grep -qx AUTORESUME_NOTIFY_ENDING=hang notice-*
}

# bats test_tags=long
@test "a command that hangs holds up no save and no requeue, and its failure is logged" {
    write_script slow <<<'echo $$ >"$HOME/slow.pid"; exec sleep 600'
    write_script broken <<<'echo "no route to the chat" >&2; exit 7'
    failing=$(submit_trainer --auto-resume-notify=./broken -- --at step,step=3:exit=3)
    job=$(submit_trainer --auto-resume-notify=./slow --auto-resume-hang=2s --auto-resume-max=1 -- \
        --at step,step=20,once:gate=go)
    await test -s slow.pid
    touch go
    await has_passed "$job" 20
    ar checkpoint "$job"
    refute is_gone "$(<slow.pid)"
    ar requeue "$job"
    refute_said "$job" notice_failed
    interrupt "$job" 2
    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_said "$job" 1 notice_failed why='.*slow was still running after 30 s'
    is_gone "$(<slow.pid)"
    assert_exit_code "$failing" 3
    assert_said "$failing" 1 notice_failed subject='.* has failed' \
        why='.*exit code 7: no route to the chat'
}

# bats test_tags=long
@test "at its time limit a job still tells, and a slow command does not make it TIMEOUT" {
    write_script slow <<<'./tell; exec sleep 600'
    job=$(submit_trainer --time=1 --ckpt-lead=15s --auto-resume-max=0 --auto-resume-notify=./slow)
    unsaved=$(submit_run --time=1 --auto-resume-notify=./tell --wrap 'sleep 600')
    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_equal "$(notices "$job")" ended
    assert_said "$job" 1 notice_failed why='.*still running after (\d|1\d)(\.\d)? s'
    await_state "$unsaved" TIMEOUT
    assert_equal "$(notices "$unsaved")" ended
}

# bats test_tags=long
@test "a site's default is used unless it is off, and a bad one keeps no job out" {
    printf 'defaults:\n  auto-resume-notify: %s/tell site\n' "$WORK" >site.yaml
    private_sandbox --site-file=site.yaml
    job=$(submit_run --wrap 'exit 75')
    silent=$(submit_run --auto-resume-notify=off --wrap 'exit 75')
    await_state "$job" FAILED && await_state "$silent" FAILED
    assert_equal "$(notices "$job"):$(notices "$silent")" ended:
    rm tell
    run -0 --separate-stderr submit_run --wrap 'exit 75'
    assert_match "$stderr" "site's default .* tell your admin"
    await_said "$output" notice_failed why='.*cannot find'
}

# bats test_tags=long
@test "outside a batch job a failure is told of, and Ctrl-C is not" {
    run -4 at_home srun --time=60 --auto-resume --auto-resume-notify=./tell sh -c 'exit 4'
    run -4 ar run --auto-resume-notify=./tell -- sh -c 'exit 4'
    assert_equal "$(notices '*')" 'ended ended'
    at_home env --default-signal=INT srun --time=60 --auto-resume --ckpt-dir=run \
        --auto-resume-notify=./tell "${TRAINER[@]}" &>slurm-free.out 3>&- &
    await log_has free 'started at step'
    for pid in $(family $!); do
        [[ $(cat "/proc/$pid/comm") != @(srun|autoresume-agen) ]] || pids+=("$pid")
    done
    interrupted() { ! kill -INT "${pids[@]}" 2>/dev/null; }
    await interrupted
    refute wait $!
    assert_equal "$(notices '*')" 'ended ended'
}

# mails JOB: the subjects' last words.
mails() {
    grep -oP "Job_id=$1[ _].*Name=\S+ \K\w+" mail.log | xargs
}

has_mails() {
    [[ $(mails "$1") == "$2" ]]
}

# bats test_tags=long
@test "with --mail-type=END,FAIL Slurm sends one mail, and other choices get a remark" {
    install -m 666 /dev/null mail.log
    write_script mail <<<"echo \"\$2\" >>$WORK/mail.log"
    private_sandbox --conf="MailProg=$WORK/mail"
    declare -A jobs
    for type in NONE END END,FAIL ALL; do
        jobs[$type]=$(submit_trainer --mail-type="$type" --auto-resume-max=1 2>"$type.err")
    done
    finishing=$(submit_trainer --mail-type=END,FAIL -- --last-attempt 1)
    array=$(submit_trainer --mail-type=END,FAIL --array=1 -- --last-attempt 1)
    assert_equal "$(cat NONE.err END,FAIL.err)" ''
    assert_says "$(<END.err)" mail_none
    assert_says "$(<ALL.err)" mail_each_attempt
    for job in "${jobs[@]}" "$finishing" "$array"; do interrupt "$job"; done
    for job in "${jobs[@]}"; do interrupt "$job" 2; done
    for job in "${jobs[@]}"; do await_state "$job" FAILED; done
    await_state "$finishing" COMPLETED
    await_state "$array" COMPLETED
    await has_mails "${jobs[ALL]}" 'Began Requeued Began Failed'
    await has_mails "${jobs[END,FAIL]}" Failed
    await has_mails "$finishing" Ended
    await has_mails "$array" Ended
    grep -q "Job_id=${jobs[END,FAIL]} .*ExitCode 75" mail.log
    assert_equal "$(mails "${jobs[END]}")$(mails "${jobs[NONE]}")" ''
}
