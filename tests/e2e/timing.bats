#!/usr/bin/env bats
# What a run learns of when to save, under real one-minute limits.
# shellcheck disable=SC2016 # the jobs' shells expand these
load helpers

submit_minute() {
    submit --auto-resume --ckpt-dir=run --time=1 "$@"
}

# remembered KEY
remembered() {
    grep -oP "\"$1\": *\\K\\d+" run/.autoresume/memory.json
}

# The script's line that says when its attempt's limit is.
SAY_LIMIT='echo "limit $(date -d "$(squeue -h -j "$SLURM_JOB_ID" -o %e)" +%s)"'

# bats test_tags=long
@test "in the handshake way an early save sets the first lead, and the next attempt keeps it" {
    # The guess of 15 s would not do for this save.
    job=$(submit_minute --wrap 'srun probe --steps 9000 --step-ms 100 --save-ms 12000')
    await_event "$job" 2 requeue

    reasons=$(logged "$job" 'saving step \d+ \(\K\w+')
    assert_equal "${reasons%%$'\n'*}" interval
    assert_log_count "$job" 'saving step [0-9]+ \(interval\)' 1
    assert_said "$job" 2 limit_near left='(1[7-9]|2[0-9]|30) s'
    refute_said "$job" save_not_done
    (($(remembered save_ms) >= 12000 && $(remembered save_count) >= 2))
}

# bats test_tags=long
@test "once a quick save is learned, less of the limit is left than the first guess" {
    write_script train.sh <<<"$SAY_LIMIT"'
        srun probe --steps 9000 --step-ms 100 --save-every 20 --at "asked:run=date +asked=%s"'
    job=$(submit_minute --ckpt-interval=off train.sh)
    await_event "$job" requeue
    limit=$(logged "$job" '^limit \K\d+' | head -n 1)
    asked=$(logged "$job" '^asked=\K\d+' | head -n 1)
    # The stop's own save and step have moved these a little since the lead was worked out.
    most=$(((3 * $(remembered save_ms) + 3 * $(remembered step_ms)) / 1000 + 11))
    ((limit - asked <= most)) || fail "asked $((limit - asked)) s ahead, and not $most s at most"
    refute_said "$job" save_not_done
}

# bats test_tags=long
@test "in the signal way a save that missed its deadline is given time in the next attempt" {
    write_script save.sh <<'END'
trap 'sleep 14; echo "$SECONDS" >"run/state-$((AUTORESUME_ATTEMPT + 1)).txt"; exit' USR1
while :; do sleep 0.2; done
END
    job=$(submit_minute --ckpt-pattern='state-*.txt' --ckpt-signal=B:USR1 save.sh)
    await_event "$job" 2 requeue

    assert_said "$job" 1 last_call
    [[ -f run/state-2.txt ]]
    (($(remembered save_ms) >= 14000))
}

# bats test_tags=long
@test "a busy stretch that would not end in time gets its checkpoint first, and is not begun" {
    # A stretch follows every fourth poll. The third ends 28 s in; the next would pass the lead.
    job=$(submit_minute --ckpt-interval=off --wrap 'srun probe --steps 9000 --step-ms 500 \
        --at step,step=2:busy=1200 --at step,step=6:busy=1200 --at step,step=10:busy=20000 \
        --at step,step=14:busy=20000')
    await_event "$job" requeue

    await_said "$job" busy_stretch step=13
    assert_equal "$(checkpoints)" 13
    refute_log "$job" 'at step of step 14: busy'
    refute_said "$job" save_not_done
}
