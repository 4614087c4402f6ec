#!/usr/bin/env bats
# A save that is killed or fails loses nothing.
# shellcheck disable=SC2016 # the jobs' shells expand these
load helpers

setup() {
    e2e_setup
    write_script train.sh <<'END'
echo "agent $PPID, offered [${AUTORESUME_CHECKPOINT##*/}]"
srun probe --collective "$@"
END
}

# As a power cut would: all stop first, so that none can react to another's death.
kill_job() {
    local agent ranks pids
    agent=$(logged "$1" '^agent \K\d+')
    ranks=$(logged "$1" 'started .*, pid \K\d+')
    mapfile -t pids < <(family "$agent" && echo "$ranks")
    kill -STOP "${pids[@]}"
    kill -KILL "${pids[@]}"
    await has_ended "$1"
}

assert_saved_again() {
    local job
    assert_equal "$(checkpoints)" 10
    job=$(submit_long -N2 train.sh --steps 25 --save-every 10)
    await_state "$job" COMPLETED
    assert_log "$job" 'offered \[step-000000010\]'
    assert_log_count "$job" 'saved step 20' 2
    assert_result "$job" 25 2
    assert_equal "$(checkpoints)" '10 20'
    assert_silent find run/.autoresume/saving -type f
}

# bats test_tags=promise:1
@test "kill -9 of the whole job, with a file half written" {
    job=$(submit_long -N2 train.sh --save-every 10 --at save,step=20:hang)
    await_log "$job" ': hang$' 2
    kill_job "$job"
    assert_saved_again
}

@test "kill -9 of the whole job, with one rank waiting in its commit" {
    job=$(submit_long -N2 train.sh --save-every 10 --at commit,step=20,rank=1:hang)
    await_log "$job" ': hang$'
    kill_job "$job"
    assert_saved_again
}

# bats test_tags=long
@test "kill -9 at random moments of back-to-back saves always leaves the last commit on offer" {
    newest=0
    for _ in {1..12}; do
        job=$(submit_long -N2 train.sh --steps 100000 --save-every 1)
        await_log "$job" 'started at step' 2
        assert_log_count "$job" "started at step $newest," 2
        await_log "$job" 'saved step' 2
        sleep "0.$((RANDOM % 3))$((RANDOM % 10))"
        kill_job "$job"

        # A commit may be durable before a rank has said so.
        said=$(logged "$job" 'saved step \K\d+' | sort -n | last_line)
        newest=$(checkpoints)
        newest=${newest##* }
        ((newest >= said))
    done
    job=$(submit_long -N2 train.sh --steps $((newest + 3)) --save-every 1)
    await_state "$job" COMPLETED
    assert_log_count "$job" "started at step $newest," 2
    assert_result "$job" $((newest + 3)) 2
}

@test "an abort in one rank fails the save on all, with the cause, and training goes on" {
    job=$(submit_long -N3 train.sh --steps 30 --save-every 10 --at save,step=20,rank=2:abort)
    await_state "$job" COMPLETED
    assert_log_count "$job" 'probe\[[01]\]: save of step 20 failed: .*rank 2 .*told to abort' 2
    assert_event "$job" abandoned step=20 detail='rank 2 .*told to abort.*'
    assert_equal "$(checkpoints)" '10 30'
    assert_result "$job" 30 3
}

@test "ranks sync no files; one rank on each other node writes that node's cache out" {
    write_script traced.sh <<'END'
srun bash -c 'exec strace -o "calls-$SLURM_PROCID" -e trace=fsync,fdatasync,syncfs,sync \
    probe --save-every 100'
END
    job=$(submit_long -N3 --ntasks-per-node=3 traced.sh)
    await_state "$job" COMPLETED
    assert_said "$job" saved step=100 ranks=9
    assert_equal "$(grep -hoE '^\w+\(' calls-* | paste -sd ' ')" 'syncfs( syncfs('
}

# A cluster in a mount namespace of its own, where disk/ holds 2 MB. It goes when the cluster does.
sandbox_with_small_disk() {
    local dir unshare=(unshare --mount) drop=()
    if ((EUID)); then
        unshare+=(--map-current-user --keep-caps)
        drop=(setpriv --inh-caps=-all --ambient-caps=-all)
    fi
    mkdir disk
    "${unshare[@]}" mount -t tmpfs small disk || skip "this user may not mount a tmpfs"
    dir=$(mktemp -d "$STAGE/sandboxes/test.XXXXXX")
    "${unshare[@]}" sh -c 'mount -t tmpfs -o size=2m small disk && exec "$@"' sh "${drop[@]}" \
        "$SANDBOX" start "$dir" --owner="$E2E_OWNER" --plugin="$PLUGIN"
    eval "$("$SANDBOX" env "$dir")"
}

@test "a full disk fails the save on all, with the cause, and loses nothing" {
    sandbox_with_small_disk
    fill='run=cat /dev/zero >disk/filler'
    # It fills before the ranks write step 20, and again after they have written step 30.
    job=$(submit_long --ckpt-dir=disk/run --ckpt-keep=1 -N2 train.sh --steps 35 --save-every 10 \
        --save-bytes 100000 --at "step,step=15,rank=0:$fill" \
        --at 'step,step=25,rank=0:run=rm disk/filler' --at "commit,step=30,rank=0:$fill")
    await_state "$job" COMPLETED
    assert_log_count "$job" 'save of step 20 failed: .*No space left on device' 2
    assert_log_count "$job" 'save of step 30 failed: .*No space left on device' 2
    assert_said "$job" 2 abandoned why='.*No space left on device'

    next=$(submit --wrap 'rm disk/filler')
    await_state "$next" COMPLETED
    next=$(submit_long --ckpt-dir=disk/run -N2 train.sh --steps 35 --save-every 10)
    await_state "$next" COMPLETED
    assert_log "$next" 'offered \[step-000000010\]'
    assert_log_count "$next" 'saved step [23]0' 4
    assert_result "$next" 35 2
}
