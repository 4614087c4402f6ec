#!/usr/bin/env bats
# autoresume status, and what an admin does with the command.
# shellcheck disable=SC2154 # faults.bash sets $nodes, and bats $stderr.

load helpers
load faults
load releases
load command

# Two device files on each node are stand-ins for GPUs.
cluster_with_gpus() {
    local part
    own_cluster "$(best_tracker)" --conf=GresTypes=gpu
    sed -i '/^NodeName=/ s/$/ Gres=gpu:2/' "$SLURM_CONF"
    printf 'Name=gpu File=%s\n' /dev/zero /dev/full >"$SANDBOX_DIR/gres.conf"
    for part in ctld 1 2 3; do "$SANDBOX" down "$SANDBOX_DIR" "$part"; done
    for part in ctld 1 2 3; do "$SANDBOX" up "$SANDBOX_DIR" "$part"; done
}

@test "a job that holds GPUs and makes no progress heads the table, and sets the exit code" {
    cluster_with_gpus
    run -0 ar status
    assert_match "$output" 'you have no runs'
    submit --hold --wrap=true
    run -0 ar status
    assert_match "$output" '^autoresume: not listed: 1 job of yours, not yet started'
    name=$'two\nlines|\e[2J,~x'
    good=$(submit_run --ckpt-dir=good --job-name="$name" --ckpt-interval=2s go-on.sh "${PROBE[@]}")
    stuck=$(submit_run --ckpt-dir=stuck --nodes=2 --gres=gpu:2 --auto-resume-hang=3s \
        "${ENDLESS[@]}" --at step,step=5:gate=open)
    await_commit "$good"
    await_shown "$good" steps_per_second '[0-9.]+'
    await_shown "$stuck" state stuck

    run -4 --separate-stderr ar status
    assert_match "${lines[0]}" '^  JOB +STATE +GPUS +ATTEMPT +STEP +RATE +CHECKPOINT +NEXT +WAY +NAME$'
    assert_match "${lines[1]}" "^! $stuck +STUCK +4 +0 +4 +- +- +in [0-9]+ min +handshake"
    assert_match "${lines[2]}" "^  $good +(training|saving) +- +0 +[0-9]+ +[0-9.]+(/s| s/step) +[0-9]+ s ago .*two lines\|\?\[2J,~x\$"
    assert_match "${lines[3]}" "^! job $stuck has finished no step for .*, and holds 4 GPUs"
    assert_match "$stderr" 'not listed: 1 job of yours'
    assert_equal "$(field "$good" name)" "$name"
    grep -E '"gpus": ?4' stuck/.autoresume/status.json
    run -0 ar status "$good"
    assert_match "$output" "Folder +$WORK/good.*Checkpoint +step [0-9]+, [0-9]+ s ago"
    run -0 at_home "$EXAMPLES/command/if-stuck.sh"
    assert_match "$output" "STUCK.*scontrol requeue $stuck"
    run -5 ar checkpoint "$stuck"
    assert_says "$output" did_not verb=save why=@seems_to_hang

    touch open
    await_shown "$stuck" state training
    run -0 at_home "$EXAMPLES/command/if-stuck.sh"
    assert_equal "$output" ''

    ar status --watch=1s --json "$good" "$stuck" >watched 3>&- &
    watcher=$!
    await test -s watched
    touch finish
    wait "$watcher"
    assert_match "$(head -n 1 watched)" '"state":"training"'
    assert_match "$(tail -n 1 watched)" '"state":"finished".*"state":"finished"'
}

@test "a folder that a waiting job has yet to open points to that job" {
    own_cluster "$(best_tracker)"
    first=$(submit_run --hold --ckpt-dir=run --wrap=true)
    run -1 ar status run
    assert_match "$output" 'cannot read run'
    assert_says "$output" newcomer job="$first"
    scontrol release "$first"
    await_state "$first" COMPLETED
    run -0 --separate-stderr ar status run
    assert_equal "$stderr" ''

    second=$(submit_run --hold --ckpt-dir=run --wrap=true)
    run -0 ar stop run
    assert_says "$output" newcomer job="$second"
    assert_says "$(grep "job $first " <<<"$output")" over_already
    run -0 ar stop "$second"
    run -1 ar status "$second"
    assert_says "$output" never_started job="$second" state=CANCELLED
}

# age_status MINUTES [STATE]: as if the status had been written that long ago.
age_status() {
    as_user "$PYTHON" -S -c 'import json, pathlib, sys
path = pathlib.Path("run/.autoresume/status.json")
status = json.loads(path.read_text())
status["time_ms"] -= int(sys.argv[1]) * 60_000
status["state"] = sys.argv[2]
path.write_text(json.dumps(status))' "$1" "${2:-training}"
}

# log_growth JOB: when its log last grew, by a status that it writes from now on.
log_growth() {
    local file=run/.autoresume/status.json
    rm "$file"
    scancel --batch --signal=CONT "$1"
    await test -e "$file" >&2
    sed -nE 's/.*"output_ms": ?([0-9]+).*/\1/p' "$file"
}

has_log_grown() {
    (($(log_growth "$1") > $2))
}

@test "a program that saves only on a signal is judged by its log, if it has one" {
    private_sandbox
    program='import os, signal, time
signal.signal(signal.SIGUSR1, lambda *_: os._exit(0))
while not os.path.exists("speak"): time.sleep(0.05)
print("a step", flush=True)
time.sleep(3000)'
    job=$(submit_run --ckpt-dir=run --error=errors go-on.sh "$PYTHON" -S -c "$program")
    mute=$(submit_run --ckpt-dir=mute --output=/dev/null go-on.sh "$PYTHON" -S -c "$program")
    await_shown "$job" remark ".* $(text_of judged_by_log)"
    await_shown "$mute" remark ".* $(text_of cannot_be_judged)"
    before=$(log_growth "$job")
    assert_equal "$(log_growth "$job")" "$before"
    touch speak
    await has_log_grown "$job" "$before"

    coordinator=$(coordinator_of "$job")
    kill -STOP "$coordinator"
    age_status -125
    run -4 ar status
    kill -CONT "$coordinator"
    assert_match "$output" "! $job +STUCK .*! job $job has written nothing to its log for 2 h"
}

@test "a running job whose coordinator has fallen silent, or has ended, needs attention" {
    private_sandbox
    job=$(submit_run --ckpt-dir=run "${ENDLESS[@]}")
    await_shown "$job" state training
    coordinator=$(coordinator_of "$job")
    kill -STOP "$coordinator"

    age_status 3
    run -4 ar status
    assert_match "$output" "! $job +SILENT .*! job $job has written no status for [0-9]+ min"
    assert_equal "$(field run state) $(field run needs_attention)" 'silent True'
    run -5 ar stop "$job"
    assert_says "$output" no_coordinator
    assert_equal "$(requests)" 0

    age_status 0 ended
    assert_equal "$(field run state)" stopping
    age_status 15 ended
    run -4 ar status "$job"
    assert_match "$output" 'State +SILENT.*ended its attempt [0-9]+ min.* ago, but still runs'

    kill -CONT "$coordinator"
    await_shown "$job" state training
    run -0 ar checkpoint "$job"
}

@test "an admin empties a node, and is told which jobs stay on it" {
    need_root 'an admin'
    own_cluster "$(best_tracker)"
    # Neither user's real home has an index, so the folders are found through the logs.
    other=(setpriv --reuid=daemon --regid=daemon --clear-groups env HOME=/nowhere)
    install -d -o daemon -m 700 theirs
    only=(--exclude="${nodes[1]},${nodes[2]}")
    first=$(submit_run "${only[@]}" --ckpt-dir='my run. 1' "${ENDLESS[@]}")
    second=$("${other[@]}" sbatch --parsable --chdir=theirs --output=%x-%4j.log --time=60 \
        --auto-resume --ckpt-dir=run "${only[@]}" "${ENDLESS[@]}")
    ln -s "theirs/$(printf 'go-on.sh-%04d.log' "$second")" "$(log_of "$second")"
    plain=$(submit "${only[@]}" --wrap='sleep 3000')
    await_start "$first"
    await_start "$second"
    await_state "$plain" RUNNING

    run -0 env HOME=/nowhere autoresume status
    assert_match "$output" "node=LIST shows every user's runs"
    run -0 autoresume status --node="${nodes[0]}"
    assert_match "$output" "Runs of daemon:.* $second +(starting|training) .*Runs of $SANDBOX_USER:.* $first "
    run -0 autoresume history "$second"
    assert_match "$output" "Folder $WORK/theirs/run"
    run -3 ar stop "$second"
    assert_says "$output" not_yours job="$second"
    run -2 autoresume requeue --node=no-such-node
    run -5 autoresume requeue --node="${nodes[0]}"
    assert_says "$output" not_drained node="${nodes[0]}"
    assert_attempts "$first" 1

    run -5 --separate-stderr "$EXAMPLES/command/empty-node.sh" "${nodes[0]}"
    saved_step "$output" "$first" back_in_queue
    saved_step "$output" "$second" back_in_queue
    assert_says "$stderr" still_on job="$plain" user="$SANDBOX_USER" node="${nodes[0]}"
    assert_state "$plain" RUNNING
    assert_silent find 'my run. 1' theirs -user root
    scancel "$plain"
    await_state "$plain" CANCELLED
    run -0 "$EXAMPLES/command/empty-node.sh" "${nodes[0]}"
    assert_says "$output" node_empty node="${nodes[0]}\$"
    assert_equal "${#lines[@]}" 1

    for job in "$first" "$second"; do
        scontrol update JobId="$job" ExcNodeList=
        await_start "$job" 1
        assert_resumed_from_last "$job"
        [[ $(probe_node "$job" 0) != "${nodes[0]}" ]]
    done
}

@test "root opens nothing of a user's, and what it runs as the user has nothing of root's" {
    need_root 'an admin'
    job=$(submit_run --ckpt-dir=run "${ENDLESS[@]}")
    await_start "$job"
    for command in "checkpoint $job" 'checkpoint run' {status,history,list,latest,report}" "{"$job",run} \
        'keep run/latest'; do
        # shellcheck disable=SC2086 # Two words.
        strace -o trace -e trace=open,openat,openat2 autoresume $command
        grep -q libc trace
        refute grep -E "$WORK|\"run|\.autoresume" trace
    done
    assert_equal "$(find . -user root ! -name trace)" ./autoresume-report.html "root's files"
    grep -q '</html>' autoresume-report.html

    # A site's wrapper, which notes what it was given.
    mkdir bin
    write_script bin/scancel <<END
{ id -u; id -G; ps -o tty= -p \$\$; echo "\$*"; env; ls -l /proc/\$PPID/fd /proc/\$\$/fd/; } >$WORK/given 2>&1
exec $(command -v scancel) "\$@"
END
    touch roots-file
    PATH=$WORK/bin:$PATH SECRET=roots-token setpriv --groups=0,5 \
        script -qec "autoresume checkpoint $job 8<roots-file" /dev/null
    assert_equal "$(head -n 3 given | paste -sd ' ')" "$(id -u "$SANDBOX_USER") $(id -G "$SANDBOX_USER") ?"
    grep -x -e "--signal=CONT --batch $job" given
    grep "USER=$SANDBOX_USER" given
    refute grep -E 'roots-|/dev/pts' given
}

# opens_nothing ARGUMENT...: runs the command as root, and sets $output.
opens_nothing() {
    run -0 strace -o trace -e trace=open,openat,openat2 "$@"
    grep -q libc trace
    refute grep -E '\.autoresume|\.pt|/run/' trace
}

@test "root steps down for an array in a shared folder, below a run, and with a user's home" {
    need_root 'an admin'
    install -d -m 1777 shared
    array=$(submit_run --output="$WORK/slurm-%A_%a.out" --array=0-1 --ckpt-dir=shared "${ENDLESS[@]}")
    await_start "${array}_0"
    await_start "${array}_1"
    as_user mkdir shared/0/more
    as_user touch shared/0/more/model-1.pt
    opens_nothing autoresume list shared/0/more
    assert_match "$output" model-1.pt
    # Root may have runs of its own on this machine, which it rightly opens.
    own=~root/.local/state/autoresume hide=()
    # shellcheck disable=SC2016 # The inner shell expands these.
    [[ ! -d $own ]] || hide=(unshare --mount sh -c 'mount -t tmpfs none "$0" && exec "$@"' "$own")
    opens_nothing "${hide[@]}" env HOME="$WORK" autoresume status
    refute grep "$WORK" trace
    opens_nothing autoresume stop shared
    for task in 0 1; do assert_exit_code "${array}_$task" 75; done
}

@test "a user whom a container shows as root is still that user" {
    need_root "another user's run"
    at_home unshare --map-root-user true || skip "the job user may not make a user namespace"
    job=$(submit_run --ckpt-dir=run "${ENDLESS[@]}")
    await_start "$job"
    run -0 at_home unshare --map-root-user autoresume checkpoint "$job"
    run at_home unshare --map-root-user autoresume doctor run
    assert_match "$output" "$WORK/run"
    ((status < 2))
    cp -a run theirs
    chown -hR daemon theirs
    run -0 at_home unshare --map-root-user autoresume latest theirs
    assert_equal "$output" "$(realpath theirs/latest)"
}

@test "a node is not called empty while a job that Slurm is ending saves on it" {
    own_cluster cgroup --conf=KillWait=120
    job=$(submit_run --ckpt-dir=run --nodelist="${nodes[0]}" "${ENDLESS[@]}" --at save:gate=open)
    await_start "$job"
    scontrol requeuehold "$job"
    await_log "$job" 'at save of step'
    run -5 ar stop --node="${nodes[0]}" --timeout=1s
    assert_says "$output" still_on job="$job" user="$SANDBOX_USER"
    ar stop --node="${nodes[0]}" &>asked.log 3>&- &
    asker=$!
    waiting=$(pattern_of waiting_to_leave job="$job")
    await has_lines 1 "$waiting" asked.log
    touch open
    wait "$asker"
    assert_said "$job" saved ranks=1
}

# bats test_tags=long
@test "a job that began under release 0.1.0 is found and shown, and takes requests once it resumes" {
    old_cluster
    job=$(submit_run --ckpt-dir=run --ckpt-interval=2s go-on.sh "${PROBE[@]}")
    await_commit "$job"
    upgrade
    await_shown "$job" state running
    run -0 ar status
    assert_match "$output" "$job +running .* s ago"
    assert_match "$(ar latest "$job")" "^$WORK/run/step-"
    run -5 ar requeue "$job"
    assert_says "$output" old_release
    assert_attempts "$job" 1
    scontrol requeue "$job"
    await_start "$job" 1
    run -0 ar stop "$job"
}

# bats test_tags=long
@test "with the controller down, status says so and goes by the folders" {
    own_cluster "$(best_tracker)" --conf=MessageTimeout=5
    job=$(submit_run --ckpt-dir=run "${ENDLESS[@]}")
    await_shown "$job" state training
    "$SANDBOX" down "$SANDBOX_DIR" ctld
    run -3 ar status
    assert_says "$output" folders_alone why='squeue .*'
    assert_match "$output" "$job +training"
    run -3 ar latest 999999
    run -0 ar checkpoint run
    saved_step "$output" "$job" goes_on
}

@test "the installed completion offers the caller's jobs, and nodes" {
    job=$(submit_run --hold --wrap=true)
    file=$(find "$STAGE/root" -path '*/share/bash-completion/completions/autoresume')
    # shellcheck disable=SC2016 # The inner shell expands these.
    offer='source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _autoresume "$1" "${*: -1}" "${*: -2:1}"; printf "%s\n" "${COMPREPLY[@]}"'
    offers() {
        as_user bash -c "$offer" "$file" autoresume "${@:2}" | grep -x "$1" >/dev/null
    }
    await offers "$job" stop ''
    refute offers "$job" checkpoint ''
    await offers "${SANDBOX_NODES%% *}" requeue --node = ''
}
