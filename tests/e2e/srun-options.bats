#!/usr/bin/env bats
# Our options on srun and salloc.

load helpers
load faults
load command

SHORT=(--time=1 --ckpt-lead=52s)

# in_terminal COMMAND...: starts it on a terminal, whose screen is the log of "job" `tty`.
in_terminal() {
    mkfifo keys
    exec {keys}<>keys
    : >slurm-tty.out
    SHELL=/bin/bash as_user env --default-signal script --quiet --return --flush \
        --command="exec ${*@Q}" /dev/null <keys >slurm-tty.out 2>&1 3>&- &
    terminal=$!
}

await_screen() {
    await shows_or_closed "$@"
    log_has tty "$@" || fail "the command ended before it showed '$1'"
}

shows_or_closed() {
    log_has tty "$@" || is_gone "$terminal"
}

# srun takes a second one within a second to mean it.
press_ctrl_c_until_closed() {
    printf '\003' >&"$keys"
    is_gone "$terminal"
}

await_exit() {
    await is_gone "$terminal"
    status=0
    wait "$terminal" || status=$?
}

assert_allocations() {
    assert_equal "$(test_jobs | wc -l)" "$1" 'the number of allocations'
    for job in $(test_jobs); do await has_ended "$job"; done
}

check_in_plain_job() {
    common_cluster "$1"
    job=$(submit --nodes=2 --time=1 --open-mode=append go-on.sh \
        srun --auto-resume --ckpt-lead=52s --ckpt-dir=run "${PROBE[@]}" --collective)
    await_requeue "$job"
    assert_finishes "$job" 2
    assert_saved_first "$job" timeout
    assert_log_count "$job" 'script: went on' 1
}

@test "cgroup: srun --auto-resume in a job without the flag saves, and requeues the job" {
    check_in_plain_job cgroup
}

@test "linuxproc: srun --auto-resume in a job without the flag saves, and requeues the job" {
    check_in_plain_job linuxproc
}

@test "in such a job, a step that may not resume fails the job, and later lines do not run" {
    job=$(submit --time=1 go-on.sh srun --ckpt-lead=52s --ckpt-dir=run "${PROBE[@]}")
    await_state "$job" FAILED
    refute_log "$job" 'script: went on after status 0'
    assert_attempts "$job" 1
    autoresume latest run
}

@test "in such a job, a heterogeneous step saves in all its components, and keeps their --export" {
    write_script part.sh <<'END'
echo "part $SLURM_PROCID: ${KEPT-unset} ${DROPPED-unset}"
exec "$@"
END
    write_script parts.sh <<'END'
KEPT=1 DROPPED=1 srun --auto-resume --ckpt-lead=52s --ckpt-dir=run -N1 -n1 ./part.sh "$@" : \
    -N1 -n1 --export=PATH,KEPT ./part.sh "$@"
END
    job=$(submit --nodes=2 --time=1 --open-mode=append go-on.sh ./parts.sh "${PROBE[@]}")
    await_requeue "$job"
    assert_finishes "$job" 2
    assert_said "$job" saved ranks=2
    assert_saved_first "$job" timeout
    assert_log_count "$job" '^part 0: 1 1$' 2
    assert_log_count "$job" '^part 1: 1 unset$' 2
}

@test "in such a job, a second protected step runs after the first has finished" {
    write_script two.sh <<'END'
srun --auto-resume --ckpt-dir=first probe --steps 10 --save-every 10
srun --auto-resume --ckpt-dir=second --ckpt-lead=50s --ckpt-interval=off "$@"
END
    job=$(submit --time=1 --open-mode=append go-on.sh ./two.sh "${PROBE[@]}")
    await_requeue "$job"
    assert_finishes "$job" 2
    assert_saved_first "$job" timeout
}

check_free_standing() {
    common_cluster "$1"
    in_terminal srun --nodes=2 --auto-resume "${SHORT[@]}" "${PROBE[@]}" --last-attempt 2
    await_screen 'started at step .* attempt 2,' 2
    await_exit
    assert_equal "$status" 0
    assert_right_result tty
    assert_saved_first tty timeout 1
    assert_saved_first tty timeout 2
    assert_allocations 3
    assert_event tty ended attempt=2 ending=finished
    mapfile -t jobs < <(test_jobs | sort -n)
    for job in "${jobs[@]:0:2}"; do
        await_state "$job" FAILED
        assert_exit_code "$job" 75
    done
    await_state "${jobs[2]}" COMPLETED
    assert_equal "$(field "${jobs[0]}" state)" ended
    assert_equal "$(echo autoresume-*)" "autoresume-${jobs[0]}" 'the folder'
}

@test "cgroup: a free-standing srun asks for new allocations, and goes on in its terminal" {
    check_free_standing cgroup
}

@test "linuxproc: a free-standing srun asks for new allocations, and goes on in its terminal" {
    check_free_standing linuxproc
}

@test "a free-standing srun ends with its program's status" {
    run -7 as_user srun --auto-resume "${SHORT[@]}" probe --at step,step=3:exit=7
    assert_allocations 1
}

@test "Ctrl-C ends a free-standing srun, also with failure on and in a later allocation" {
    in_terminal srun --auto-resume --auto-resume-on=all --time=1 --ckpt-lead=48s "${PROBE[@]}"
    await_screen 'started at step .* attempt 1,'
    await press_ctrl_c_until_closed
    await_exit
    ((status != 0))
    assert_allocations 2
    assert_ranks_gone tty
}

@test "Ctrl-C in the middle of a save ends it" {
    in_terminal srun --auto-resume "${SHORT[@]}" "${PROBE[@]}" --at save:gate=never
    await_screen 'at save of step'
    DEADLINE=30 await press_ctrl_c_until_closed
    await_exit
    ((status != 0))
    assert_allocations 1
    assert_ranks_gone tty
}

@test "Ctrl-C ends it while it waits for the next allocation" {
    own_cluster "$(best_tracker)"
    in_terminal srun --auto-resume "${SHORT[@]}" "${PROBE[@]}" --at ready:gate=closed
    await_screen 'at ready'
    scontrol update PartitionName=main State=DOWN
    touch closed
    await_screen 'queued and waiting'
    await press_ctrl_c_until_closed
    await_exit
    ((status != 0))
    assert_allocations 2
}

@test "scancel ends a free-standing srun" {
    in_terminal srun --auto-resume --auto-resume-on=all --time=5 "${PROBE[@]}"
    await_screen 'started at step'
    scancel "$(test_jobs)"
    await_exit
    ((status != 0))
    assert_allocations 1
    refute_log tty 'saving step'
}

@test "a free-standing srun that crashes resumes, if failure is listed" {
    in_terminal srun --auto-resume --auto-resume-on=failure --time=5 \
        "${PROBE[@]}" --last-attempt 1 --at step,step=2,attempt=0:exit=7
    await_exit
    assert_equal "$status" 0
    assert_event tty requeue detail=failure
    refute_said tty limit_moved
}

@test "a cancelled srun does not exit 0, though its program does" {
    write_script polite.sh <<<'trap "exit 0" TERM; echo "the trap is set"; while :; do sleep 0.1; done'
    in_terminal srun --auto-resume --time=5 ./polite.sh
    await_screen 'the trap is set'
    scancel "$(test_jobs)"
    await_exit
    assert_equal "$status" 75
}

# check_cannot_resume CODE COMMAND...
check_cannot_resume() {
    in_terminal "${@:2}" "${PROBE[@]}"
    await_exit
    assert_equal "$status" 75
    assert_said tty not_resuming why="@$1.*"
    assert_said tty go_on command="cd $WORK && srun --ckpt-dir=run --auto-resume --ckpt-lead=52s "
    assert_log tty "stopping at step $(autoresume latest run | grep -oP 'step-0*\K\d+$')\b"
    assert_allocations 1
    await_state "$(test_jobs)" FAILED
}

@test "srun --pty saves, says why it cannot resume, and exits 75" {
    check_cannot_resume has_pty srun --pty --auto-resume --ckpt-dir=run "${SHORT[@]}"
}

@test "so does srun --auto-resume under salloc" {
    check_cannot_resume under_salloc salloc --time=1 srun --auto-resume --ckpt-dir=run --ckpt-lead=52s
}

@test "so does a plain srun under salloc --auto-resume" {
    check_cannot_resume under_salloc salloc --auto-resume --ckpt-dir=run "${SHORT[@]}" srun
}

@test "a coordinator that dies while its srun is queued is replaced without a word" {
    own_cluster "$(best_tracker)"
    scontrol update PartitionName=main State=DOWN
    in_terminal srun --auto-resume --time=5 probe --steps 2
    await_screen 'queued and waiting'
    coordinator=$(family "$terminal" | xargs ps -o pid=,comm= -p | awk '/autoresume-coor/ { print $1 }')
    kill -KILL "$coordinator"
    await is_gone "$coordinator"
    scontrol update PartitionName=main State=UP
    await_exit
    assert_equal "$status" 0
    assert_log tty 'attempt 0 of job'
    refute_log tty 'has died'
}
