#!/usr/bin/env bats
# Ranks agree on the step to save, whatever their speeds and whoever stalls.
load helpers

teardown() {
    e2e_teardown
    [[ -z ${in_memory-} ]] || rm -rf "$in_memory"
}

# assert_agreed JOB RANKS SAVES
assert_agreed() {
    local rank asked saved committed last
    committed=$(said "$1" saved step='?' ranks="$2")
    assert_equal "$(sort -u <<<"$committed" | wc -l)" "$3" "job $1's number of checkpoints"
    for ((rank = 0; rank < $2; rank++)); do
        asked=$(logged "$1" "probe\\[$rank\\]: saving step \\K\\d+")
        saved=$(logged "$1" "probe\\[$rank\\]: saved step \\K\\d+")
        assert_equal "$asked" "$committed" "what rank $rank of job $1 was asked for"
        assert_equal "$saved" "$committed" "what rank $rank of job $1 saved"
    done
    last=${committed##*$'\n'}
    assert_result "$1" "$last" "$2"
    refute_said "$1" 'abandoned|coordinator_died'
    refute_log "$1" 'failed|error'
}

# A job asks at most once a second, so ten of them share the work. The ranks' jitter decides where
# in a step each request lands.
# bats test_tags=long
@test "1,000 requests out of 1,000 give one step on all ranks, with stalls in the middle of votes" {
    # Each commit syncs its file system, which on the disk would slow all other tests.
    in_memory=$(as_user mktemp -d /dev/shm/autoresume-e2e.XXXXXX)
    write_script train.sh <<'END'
srun probe --steps 1000000 --max-saves 100 --collective --step-ms 0,5,20,40 --jitter-ms 30 \
    --stall-votes 8 --coordinator "$(pgrep --parent "$PPID" autoresume-coor)"
END
    jobs=()
    for _ in {1..10}; do
        jobs+=("$(submit_long --ckpt-dir="$in_memory/%j" --ckpt-interval=1s -N3 -n4 train.sh)")
    done
    for job in "${jobs[@]}"; do
        DEADLINE=600 await_state "$job" COMPLETED
        assert_agreed "$job" 4 100
    done
    for victim in rank agent coordinator; do
        stalls=$(cat slurm-*.out | grep -cE "stalled the $victim .* (during the hold|after the target)")
        echo "# stalls of the $victim in the middle of a vote: $stalls" >&3
        ((stalls >= 20))
    done
}

# bats test_tags=long
@test "a vote that outlasts the ranks' patience is held again, and they still agree" {
    # The agent of rank 1 cannot answer the hold, so the other ranks give up waiting for a target.
    write_script train.sh <<'END'
srun probe --steps 1000000 --max-saves 3 --collective --step-ms 5,20,40 \
    --at 'saved,rank=1:run=agent=$(ps -o ppid= $PPID); kill -STOP $agent; (sleep 5; kill -CONT $agent) &'
END
    job=$(submit_long --ckpt-interval=1s -N3 train.sh)
    await_state "$job" COMPLETED
    assert_agreed "$job" 3 3
}

@test "ranks in different steps of the job are one group" {
    write_script train.sh <<'END'
for rank in 0 1; do
    RANK=$rank WORLD_SIZE=2 srun -N1 -n1 --relative="$rank" --overlap \
        probe --steps 1000000 --max-saves 3 --collective --step-ms 10,30 &
done
wait
END
    job=$(submit_long --ckpt-interval=1s -N2 train.sh)
    await_state "$job" COMPLETED
    assert_agreed "$job" 2 3
}
