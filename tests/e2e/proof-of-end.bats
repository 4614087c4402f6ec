#!/usr/bin/env bats
# A run has finished only where there is proof of it.

load helpers
load unchanged

setup() {
    e2e_setup
    write_script train.sh <<'END'
"$@"
echo "training is done"
END
}

# As Slurm would for the job's --signal, which it sends only at its next look at the limits.
signal_once_started() {
    await_log "$job" '^saver: starts'
    as_user scancel "$@" "$job"
}

@test "a job's own --signal is its checkpoint signal" {
    job=$(submit_long --signal=TERM@60 train.sh srun saver.py --on TERM)
    signal_once_started --signal=TERM
    await_one_resume "$job"
    assert_resumed "$job"
    assert_done_once "$job"
}

# is_unfinished_after SIGNAL SCANCEL_OPTION...
is_unfinished_after() {
    signal_once_started --signal="$1" "${@:2}"
    await_state "$job" FAILED
    assert_log "$job" '^saver: saved'
    assert_exit_code "$job" 75
    assert_said "$job" stray_signal signal="$1"
    refute_log "$job" '^training is done'
}

@test "a step that saves and exits 0 on somebody's SIGTERM has not finished" {
    job=$(submit_long --wrap 'srun saver.py --on TERM && echo training is done')
    is_unfinished_after TERM
}

@test "nor has a script that does" {
    job=$(submit_long --wrap 'exec saver.py --on TERM')
    is_unfinished_after TERM --batch
}

@test "a step that saves and exits 0 on somebody's SIGINT has not finished" {
    job=$(submit_long --wrap 'srun saver.py --on INT && echo training is done')
    is_unfinished_after INT
}

@test "nor has a script that does so on SIGINT" {
    job=$(submit_long --wrap 'exec saver.py --on INT')
    is_unfinished_after INT --batch
}

@test "nor has one whose program does, and which goes on to its own end" {
    job=$(submit_long --wrap 'trap : INT; saver.py --on INT; exit 0')
    is_unfinished_after INT --full
}

@test "a stage that exits 0 on somebody's SIGINT is no success, and the next does not begin" {
    write_script stages.sh <<'END'
autoresume stage train -- saver.py --on INT
autoresume stage report -- echo training is done
END
    job=$(submit_long stages.sh)
    signal_once_started --signal=INT --full
    await_state "$job" 'FAILED|CANCELLED'
    assert_log "$job" '^saver: saved'
    refute_log "$job" '^training is done|has succeeded'
}

@test "a run that trains on after somebody's SIGINT is still resumed" {
    job=$(submit_long --wrap 'trap "echo interrupted" INT; saver.py --on USR1 & wait; wait')
    signal_once_started --signal=INT --batch
    await_log "$job" '^interrupted'
    as_user scancel --signal=USR1 --batch "$job"
    await_one_resume "$job"
    assert_resumed "$job"
}

@test "a trap that is in charge may stop its step by SIGINT" {
    write_script trap.sh <<'END'
set -e
trap 'scancel --signal=INT "$SLURM_JOB_ID.0"; wait "$step"; scontrol requeue "$SLURM_JOB_ID"' USR1
srun saver.py --on INT &
step=$!
wait
END
    job=$(submit_long --signal=B:USR1@60 trap.sh)
    signal_once_started --signal=USR1 --batch
    await_one_resume "$job"
    assert_resumed "$job"
}

@test "a script may end a helper's step by SIGTERM, and still completes" {
    write_script helped.sh <<'END'
set -e
srun saver.py --on TERM &
until [[ -e go ]]; do sleep 0.1; done
scancel --signal=TERM "$SLURM_JOB_ID.0"
wait
END
    job=$(submit_long helped.sh)
    await_log "$job" '^saver: starts'
    touch go
    await_state "$job" COMPLETED
    assert_attempts "$job" 1
}

@test "a job's own --signal also serves at our deadline, for a program with no srun" {
    job=$(submit_short --signal=USR2@1 train.sh saver.py --on USR2)
    await_one_resume "$job"
    assert_resumed "$job"
}

@test "a --signal that Slurm never sends, as submitit's with no delay, is not taken up" {
    job=$(submit_long --signal=USR2@0 train.sh saver.py --on USR1)
    signal_once_started --signal=USR1 --batch
    await_one_resume "$job"
    assert_resumed "$job"
}

trap_is_in_charge() {
    write_script trap.sh <<END
$1
trap '
    echo the trap has run
    kill -TERM \$trainer
    wait \$trainer
    scontrol requeue \$SLURM_JOB_ID
    exit
' SIGUSR1
saver.py --on TERM &
trainer=\$!
wait
END
    job=$(submit_long --signal=B:USR1@60 trap.sh)
    signal_once_started --signal=USR1 --batch
    await_one_resume "$job"
    assert_log_count "$job" '^the trap has run' 1
    assert_resumed "$job"
}

# bats test_tags=promise:9
@test "a trap for the job's own --signal=B: is in charge" {
    trap_is_in_charge ''
}

@test "that trap is in charge beside an EXIT trap too" {
    trap_is_in_charge 'trap true EXIT'
}

@test "an EXIT trap is none for --signal=B:, which then goes to the program" {
    write_script exit.sh <<'END'
#SBATCH --signal=B:USR1@60
trap 'true' EXIT
saver.py --on USR1
END
    job=$(submit_long exit.sh)
    signal_once_started --signal=USR1 --batch
    await_one_resume "$job"
    assert_resumed "$job"
}

@test "a file that marks one save as whole does not end the run" {
    job=$(submit_long train.sh saver.py --on USR1 --marker 'model_epoch{step}.finished')
    signal_once_started --signal=USR1 --batch
    await_one_resume "$job"
    assert_resumed "$job"
    assert_done_once "$job"
}

@test "a program that crashes on the signal is not sent it again" {
    job=$(submit_long train.sh saver.py --on USR1 --instead crash --save-at 2 --steps 9000)
    await_event "$job" seen
    as_user scancel --signal=USR1 --batch "$job"
    await_log "$job" '^saver: starts' 2
    assert_said "$job" signal_harms signal=USR1
    as_user scancel --signal=USR1 --batch "$job"
    await_said "$job" no_handler
    assert_log_count "$job" '^saver: got' 1
}

@test "a successor that a job submits waits for the folder" {
    write_script chain.sh <<'END'
#SBATCH --auto-resume --ckpt-dir=run --output=slurm-%j.out
saver.py --timer 2 --steps 4
[[ -n $AUTORESUME_CHECKPOINT ]] || sbatch --parsable chain.sh >successor
until [[ -e go ]]; do sleep 0.1; done
END
    first=$(submit chain.sh)
    await_job "$first" test -s successor
    job=$(<successor)
    assert_match "$(job_field "$job" Dependency)" "^afterany:$first"
    touch go
    await_state "$job" COMPLETED
    assert_said "$first" waits_for_parent job="$first"
    assert_log "$job" '^saver: starts from step 2 '
}

@test "a job with another folder does not wait for the one that submits it" {
    write_script parent.sh <<'END'
sbatch --wait --auto-resume --ckpt-dir=other --wrap true
sbatch --parsable --auto-resume --ckpt-dir=another --hold --wrap true >child
END
    job=$(submit_long parent.sh)
    await_state "$job" COMPLETED
    refute_said "$job" waits_for_parent
}

@test "with --auto-resume-until, a program that stops on its own timer is resumed to its end" {
    write_script timer.sh <<'END'
saver.py --timer 2 --steps 5 | tee last
! grep -q finished last || touch "result [$SLURM_JOB_ID].txt"
END
    job=$(submit_long --auto-resume-until='result*%j?.txt' timer.sh)
    await_state "$job" COMPLETED
    assert_attempts "$job" 3
    assert_said "$job" 2 no_end_file
    assert_resumed "$job"
}

@test "an end file that never comes ends the job by the stall rule, and not COMPLETED" {
    job=$(submit_long --auto-resume-until=never --wrap true)
    await_given_up "$job" 2
    assert_event "$job" end detail='@stalled.*'
}

@test "a stage whose checkpoints have gone does not start from nothing" {
    job=$(submit_long train.sh autoresume stage one -- saver.py --on USR1 --linger go)
    signal_once_started --signal=USR1 --batch
    await_event "$job" seen
    rm run/one/*.pth
    touch go
    await_given_up "$job" 2
    assert_log_count "$job" '^saver: starts' 1
}

# bats test_tags=promise:9
@test "a job whose checkpoints have gone does not start from nothing" {
    job=$(submit_long train.sh saver.py --on USR1 --linger go)
    signal_once_started --signal=USR1 --batch
    await_job "$job" test -d run/.autoresume/spare/whole
    rm run/*.pth
    touch go
    await_given_up "$job" 2
    assert_event "$job" refused detail='@gone.*'
    assert_said "$job" has_spare
    assert_log_count "$job" '^saver: starts' 1
}
