#!/usr/bin/env bats
# Another program's save is never cut while there is time, and one that is cut costs only itself.

load helpers
load unchanged

SPARE=run/.autoresume/spare/whole/files

# kill_in_save LAST_FILE ARGUMENT...: the save of step 30 is cut, and 10 is the last that is whole.
kill_in_save() {
    job=$(submit_long --auto-resume-on=all --wrap "picker.py --saves 10 30 --stall 30 ${*:2}")
    await_log "$job" '^picker: stalls'
    await_job "$job" test -e "$SPARE/$1"
    kill -KILL "$(saver_pid "$job" picker)"
    await_log "$job" '^picker: starts from step 10 '
    touch enough
    await_state "$job" COMPLETED
    assert_attempts "$job" 2
}

@test "the only file, torn as it was overwritten, is set aside and put back" {
    kill_in_save last.pt
    assert_said "$job" put_back name=last.pt
    compgen -G 'run/.autoresume/aside/*/last.pt'
    [[ ! -e run/.autoresume/spare ]]
}

@test "a save that was cut between its files is undone" {
    kill_in_save optimizer.pt --between --files model.pt optimizer.pt
}

# await_spare STEP FILE...: that step is saved, and the spare is of it.
await_spare() {
    local file
    await_log "$job" "^picker: saved step $1\$"
    for file in "${@:2}"; do
        await_job "$job" cmp -s "run/$file" "$SPARE/$file"
    done
}

# cut_third_save COMMAND [ARGUMENT...]: the command runs during the second.
cut_third_save() {
    job=$(submit_long --auto-resume-on=all \
        --wrap "picker.py --paced --saves 1 11 21 --stall 21 --between --files actor.pt critic.dat ${*:2}")
    touch save-1
    await_spare 1 actor.pt critic.dat
    touch save-11
    "$1"
    await_spare 11 actor.pt critic.dat
    touch save-21
    await_log "$job" '^picker: stalls'
    kill -KILL "$(saver_pid "$job" picker)"
    await_log "$job" '^picker: starts from step 11 '
}

@test "files that are written together are one save, whatever their names" {
    cut_third_save true
}

close_late() {
    await_log "$job" '^picker: holds'
    sleep 3 # longer than we wait for a file that has not been begun
    touch close
}

@test "also if the second is slow to write" {
    cut_third_save close_late --hold 11
}

@test "a file that was only written beside a save is not waited for, and undoes nothing" {
    write_script train.sh <<'END'
[[ -e run/init.pt ]] || saver.py --file init.pt --step-seconds 0 --steps 1 --save-at 1
picker.py --saves 10 30
END
    job=$(submit_long --auto-resume-on=all train.sh)
    await_log "$job" '^picker: saved step 30'
    kill -KILL "$(saver_pid "$job" picker)"
    await_log "$job" '^picker: starts from step 30 '
}

# bats test_tags=long
@test "a last save that leaves a file out stands, once the script has gone on" {
    write_script train.sh <<'END'
((AUTORESUME_ATTEMPT == 0)) || exit 0
timeout 4 picker.py --saves 10 20 --files model.pt optimizer.pt
saver.py --resume '' --file model.pt --step-seconds 0 --steps 1 --save-at 1
cksum run/model.pt >final
sleep 600
END
    job=$(submit_long train.sh)
    await_job "$job" test -s final
    as_user scontrol requeue "$job"
    await_state "$job" COMPLETED
    assert_equal "$(cksum run/model.pt)" "$(<final)"
}

@test "a torn folder is set aside, so that a program which picks the newest finds the one before" {
    kill_in_save ckpt-10/optimizer.pt --files 'ckpt-{step}/model.pt' 'ckpt-{step}/optimizer.pt'
    assert_said "$job" cut_short name=ckpt-30
    refute_said "$job" put_back
    compgen -G 'run/.autoresume/aside/*/ckpt-30/model.pt'
}

@test "so is a folder that lacks the file which was to come next" {
    kill_in_save ckpt-10/rng.pt --between --files 'ckpt-{step}/model.pt' 'ckpt-{step}/rng.pt'
    assert_said "$job" cut_short name=ckpt-30
}

@test "a checkpoint that was deleted to make room for a torn one is put back" {
    kill_in_save ckpt_10.pt --rotate --files 'ckpt_{step}.pt'
    assert_said "$job" put_back name=ckpt_10.pt
}

@test "a cancelled job's torn save is undone for the next job" {
    job=$(submit_long --wrap 'picker.py --saves 10 30 --stall 30')
    await_log "$job" '^picker: stalls'
    await_job "$job" test -e "$SPARE/last.pt"
    scancel "$job"
    await_state "$job" CANCELLED
    job=$(submit_long --wrap 'picker.py --saves 9000')
    await_log "$job" '^picker: starts from step 10 '
}

@test "what somebody changes after the job is left as it is" {
    job=$(submit_long --wrap 'picker.py --saves 10 --files model.pt optimizer.pt')
    await_job "$job" test -e "$SPARE/optimizer.pt"
    scancel "$job"
    await_state "$job" CANCELLED
    touch -d '10 minutes' run/optimizer.pt
    job=$(submit_long --wrap true)
    await_state "$job" COMPLETED
    refute_said "$job" 'put_back|cut_short'
    assert_event "$job" start detail='.*/model.pt'
}

@test "a request to stop waits for the rest of a save" {
    job=$(submit_long --wrap 'picker.py --saves 10 30 --stall 30 --between --files model.pt optimizer.pt')
    await_log "$job" '^picker: stalls'
    as_user autoresume requeue "$job" &
    await_said "$job" request_taken
    await_job "$job" grep -q '"state": *"saving"' run/.autoresume/status.json
    assert_event "$job" 0 requeue
    touch go
    await_log "$job" '^picker: starts from step 30 '
}

@test "a save that was seen before the request, and ends after it, is the one to stop after" {
    job=$(submit_long --wrap 'picker.py --saves 30 --stall 30 --unclosed')
    await_event "$job" seen
    as_user autoresume requeue "$job" &
    await_said "$job" request_taken
    assert_event "$job" 0 requeue
    touch go
    await_log "$job" '^picker: starts from step 30 '
}

# bats test_tags=long
@test "a save that is under way at the last call is not cut" {
    job=$(submit --time=1 --auto-resume --ckpt-dir=run --wrap 'picker.py --saves 10 30 --stall 30')
    await_event "$job" requeue
    assert_log_count "$job" '^picker: saved' 1
    touch go
    await_log "$job" '^picker: starts from step 30 '
}
