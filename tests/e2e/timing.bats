#!/usr/bin/env bats
# What a run learns of when to save, under a real one-minute limit.

load helpers

# remembered KEY
remembered() {
    grep -oP "\"$1\": *\\K\\d+" run/.autoresume/memory.json
}

# bats test_tags=long
@test "in the handshake way an early save sets the first lead, and the next attempt keeps it" {
    # The guess of 15 s would not do for this save.
    job=$(submit --auto-resume --ckpt-dir=run --time=1 \
        --wrap 'srun probe --steps 9000 --step-ms 100 --save-ms 12000')
    await_event "$job" 2 requeue

    reasons=$(logged "$job" 'saving step \d+ \(\K\w+')
    assert_equal "${reasons%%$'\n'*}" interval
    assert_log_count "$job" 'saving step [0-9]+ \(interval\)' 1
    assert_said "$job" 2 limit_near left='(1[7-9]|2[0-9]|30) s'
    refute_said "$job" save_not_done
    (($(remembered save_ms) >= 12000 && $(remembered save_count) >= 2))
}
