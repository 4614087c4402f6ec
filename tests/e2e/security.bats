#!/usr/bin/env bats
# The guards of a job's two sockets, its shared pages and its folder.

load helpers
load faults

# Starts a job that makes a checkpoint every second. Sets $job, its $socket, $secret and $port, and
# the pids $agent and $coordinator.
start_job() {
    write_script tell.sh <<'END'
echo "$AUTORESUME_SOCKET,$SLURM_AUTORESUME_CONTACT" >addresses
exec "$@"
END
    job=$(submit --auto-resume --ckpt-dir=run --ckpt-interval=1s go-on.sh ./tell.sh "${PROBE[@]}")
    await_commit "$job"
    read_addresses
}

read_addresses() {
    IFS=, read -r socket secret _ port _ <addresses
    agent=$(logged "$job" 'script: below agent \K\d+' | last_line)
    coordinator=$(coordinator_of "$job")
    assert_match "$(ss -Hltnp "sport = :$port")" "pid=$coordinator,"
}

as_stranger() {
    setpriv --reuid=65533 --regid=65533 --clear-groups "$@"
}

assert_unharmed() {
    await_further_commit "$job" 2
    assert_equal "$(coordinator_of "$job")" "$coordinator" 'the coordinator'
    assert_finishes "$job" 1
    refute_event "$job" abandoned
    refute_said "$job" 'coordinator_died|coordinator_given_up'
    refute_log "$job" 'stopping at|save of step .* failed'
}

# bats test_tags=promise:6
@test "another user can neither attach to the agent nor command it" {
    need_root 'a second user'
    start_job
    run -0 as_stranger bad_peer.py agent greet "$socket"
    assert_equal "$output" closed
    run -0 as_stranger bad_peer.py agent command "$socket"
    assert_equal "$output" closed
    [[ ! -e run/uninvited ]]
    # The same words from the job's own user do get an answer.
    run -0 as_user bad_peer.py agent greet "$socket"
    assert_equal "$output" refused
    assert_unharmed
}

@test "without the attempt's secret, nobody can join or command the coordinator" {
    start_job
    for wrong in '' "${secret%?}" "${secret%?}x" "${secret}0"; do
        SECRET=$wrong run -0 as_user bad_peer.py coordinator command "$port"
        assert_equal "$output" closed
    done
    SECRET=$secret run -0 as_user bad_peer.py coordinator greet "$port"
    assert_equal "$output" welcomed
    assert_unharmed
}

@test "the secret is in no command line, log or file of ours, and changes with each attempt" {
    start_job
    first=$secret
    scontrol show job "$job" >record
    ps --ppid "$agent" -p "$agent" -ww -o args= >commands
    grep -q autoresume-agent commands
    # Not by grep's status, which tells of a pruned file rather than of a match.
    found=$(grep -rlsF "$secret" commands record run "$(log_of "$job")" "$SANDBOX_DIR/log" || true)
    assert_equal "$found" '' 'what holds the secret'
    scontrol requeue "$job"
    await_start "$job" 1
    read_addresses
    SECRET=$first run -0 as_user bad_peer.py coordinator greet "$port"
    assert_equal "$output" closed
}

# bats test_tags=promise:6
@test "the agent and the coordinator run as the user, with no privilege left" {
    start_job
    uid=$(id -u "$SANDBOX_USER")
    for pid in "$agent" "$coordinator"; do
        assert_equal "$(grep ^Uid: "/proc/$pid/status" | xargs)" "Uid: $uid $uid $uid $uid"
        assert_match "$(grep ^CapPrm: "/proc/$pid/status")" '[[:space:]]0+$'
    done
    assert_finishes "$job" 1
    assert_silent find run ! -user "$SANDBOX_USER"
}

@test "the coordinator listens where srun would, and within SrunPortRange" {
    lowest=$(free_port)
    own_cluster "$(best_tracker)" --conf="SrunPortRange=$lowest-$((lowest + 99))"
    start_job
    ((port >= lowest && port <= lowest + 99))
    assert_equal "$(ss -Hltn "sport = :$port" | awk '{ print $4 }')" "127.0.0.1:$port"
}

@test "in a sandbox it keeps to 127.0.0.1, and is found there, whatever the host's name" {
    unshare --uts true || skip "a host name of its own needs root"
    box=$(mktemp -d "$STAGE/sandboxes/test.XXXXXX")
    HOSTNAME=127.0.1.1 unshare --uts sh -c 'hostname 127.0.1.1 && exec "$@"' sh \
        "$SANDBOX" start "$box" --owner="$E2E_OWNER" --plugin="$PLUGIN"
    eval "$("$SANDBOX" env "$box")"
    job=$(submit --nodes=2 --auto-resume --ckpt-interval=1s go-on.sh srun "${PROBE[@]}")
    await_log "$job" 'script: below agent'
    coordinator=$(coordinator_of "$job")
    assert_match "$(ss -Hltnp | grep "pid=$coordinator,")" ' 127\.0\.0\.1:'
    await_commit "$job"
}

@test "garbage and oversized messages on either socket are dropped" {
    start_job
    for act in garbage oversized; do
        run -0 as_user bad_peer.py agent "$act" "$socket"
        assert_equal "$output" closed
        SECRET=$secret run -0 as_user bad_peer.py coordinator "$act" "$port"
        assert_equal "$output" closed
    done
    assert_unharmed
}

@test "a connection that dawdles over its greeting is closed" {
    start_job
    run -0 as_user bad_peer.py coordinator dawdle "$port"
    assert_equal "$output" closed
    assert_unharmed
}

@test "hundreds of stalled connections on both sockets keep no rank out" {
    write_script crowded.sh <<'END'
bad_peer.py agent slow "$AUTORESUME_SOCKET" &
crowd=($!)
bad_peer.py coordinator slow "$(cut -d, -f3 <<<"$SLURM_AUTORESUME_CONTACT")" &
crowd+=($!)
until [[ -e crowded ]]; do sleep 0.1; done
RANK=0 WORLD_SIZE=2 "$@" &
RANK=1 WORLD_SIZE=2 srun "$@"
wait $!
kill "${crowd[@]}"
END
    job=$(submit --auto-resume --ckpt-interval=1s go-on.sh ./crowded.sh "${PROBE[@]}" --collective)
    await_log "$job" '^holding' 2
    coordinator=$(coordinator_of "$job")
    touch crowded
    await_said "$job" saved ranks=2
    assert_unharmed
}

@test "a rank that scribbles on its page harms no other" {
    write_script two.sh <<'END'
autoresume stage wild -- scribbler.py &
autoresume stage train -- "$@"
wait $!
END
    job=$(submit --auto-resume --ckpt-interval=1s --auto-resume-hang=4s go-on.sh ./two.sh "${PROBE[@]}")
    await_log "$job" '^scribbling'
    coordinator=$(coordinator_of "$job")
    await_further_commit "$job" 6
    touch enough
    ONLY_IN=autoresume-$job/wild await_event "$job" finished
    assert_unharmed
}

@test "links planted in the folder never lead pruning outside it" {
    write_script plant.sh <<'END'
mkdir -p outside/folder && echo precious | tee outside/file >outside/folder/file
ln -s "$PWD/outside" run/step-000000010/link
ln -s "$PWD/outside/file" run/step-000000010/file-link
ln -s "$PWD/outside" run/step-000000001
mv run/step-000000020 outside/moved && ln -s "$PWD/outside/moved" run/step-000000020
ln -s "$PWD/outside" run/.autoresume/saving/link
for part in trash pruning; do
    rm -rf "run/.autoresume/$part" && ln -s "$PWD/outside" "run/.autoresume/$part"
done
find outside -printf '%p %s\n' | sort >before
END
    job=$(submit --auto-resume --ckpt-dir=run --auto-resume-on=failure go-on.sh probe --steps 80 \
        --save-every 10 --at saved,step=20:run=./plant.sh --at step,step=55,once:exit=1)
    await_state "$job" COMPLETED
    assert_right_result "$job" 80
    assert_equal "$(find outside -printf '%p %s\n' | sort)" "$(<before)"
    [[ ! -e run/step-000000010 ]]
}
