#!/usr/bin/env bats
# The forecast of autoresume status, against what the job then does.
# shellcheck disable=SC2154 # faults.bash sets $nodes.

load helpers
load faults
load command

# Each attempt is stopped 12 s into its minute, and the next waits for Slurm's delay.
SLICED=(--time=1 --ckpt-dir=run --ckpt-lead=48s --ckpt-interval=4s)

# check: runs standard input as Python, with `looks`, which are the lines of the file `watched`,
# and the `attempts` of the history.
check() {
    ar report run --json >history.json
    "$PYTHON" -c '
import json, sys
from datetime import datetime
looks = [json.loads(line)["runs"][0] for line in open("watched")]
attempts = json.load(open("history.json"))["attempts"]
def seconds(text): return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()
exec(sys.stdin.read())' || fail "in: $(<watched) $(ar history run)"
}

# bats test_tags=long
@test "the expected finish and the attempts left are near what the job then takes" {
    job=$(submit_run "${SLICED[@]}" --wrap='probe --steps 400 --total 400 --step-ms 100 \
        --save-ms 200 --at ready:sleep=2000')
    await_shown "$job" total 400
    ar status --watch=1s --json "$job" >watched
    assert_state "$job" COMPLETED
    assert_result "$job" 400
    check <<'END'
end, last = attempts[-1]["ended_ms"] / 1000, attempts[-1]["attempt"]
waits = [attempt["waited_ms"] / 1000 for attempt in attempts]
assert last >= 3
# Only then has a wait after a requeue been seen.
informed = [look for look in looks if look["finish"] and look["attempt"] >= 2]
assert {"queued", "training"} <= {look["state"] for look in informed}
for look in informed:
    error = seconds(look["finish"]) - end
    print(look["state"], look["attempt"], look["done"], look["attempts_left"], f"{error:+.1f} s")
    to_start = last - look["attempt"] + (look["slurm_state"] != "RUNNING")
    if look["state"] == "training":
        assert look["attempts_left"] == to_start
    # The scheduler's waits vary, and times are in whole seconds.
    assert abs(error) <= 4 + to_start * (max(waits[1:]) - min(waits[1:]) + 1)
    assert not look["falls_short"]
for look in looks:
    if look["state"] == "queued":
        assert look["done"] == attempts[look["attempt"]]["steps"][0]["from"]
assert (looks[-1]["state"], looks[-1]["done"], looks[-1]["finish"]) == ("finished", 400, None)
assert abs(looks[-1]["queued_seconds"] - sum(waits)) <= 2
END
}

# bats test_tags=long
@test "with a range of nodes, the forecast follows each attempt's own pace" {
    own_cluster "$(best_tracker)"
    write_script elastic <<'END'
probe --steps 740 --total 740 --step-ms $((180 / SLURM_NNODES))
END
    job=$(submit_run "${SLICED[@]}" --nodes=1-3 ./elastic)
    await_shown "$job" total 740
    ar status --watch=1s --json "$job" >watched 3>&- &
    watcher=$!
    # A node that drains lets its job run on.
    for attempt in 0 1 2 3; do
        await_event "$job" training attempt="$attempt"
        change=(State=DRAIN Reason=test)
        ((attempt % 2 == 0)) || change=(State=RESUME)
        scontrol update NodeName="${nodes[1]},${nodes[2]}" "${change[@]}"
    done
    wait "$watcher"
    assert_result "$job" 740
    check <<'END'
end, last = attempts[-1]["ended_ms"] / 1000, attempts[-1]["attempt"]
assert [attempt["node_count"] for attempt in attempts[:5]] == [3, 1, 3, 1, 3]
cycle = (end - attempts[0]["began_ms"] / 1000) / last
informed = [look for look in looks if look["finish"] and look["attempt"] >= 2]
assert (informed[0]["attempt"], informed[-1]["attempt"]) == (2, last)
for look in informed:
    error = seconds(look["finish"]) - end
    print(look["state"], look["attempt"], look["done"], look["attempts_left"], f"{error:+.1f} s")
    in_last = look["attempt"] == last and look["state"] == "training"
    # Before that, the sizes to come are not known.
    assert abs(error) <= (3 if in_last else 1.5 * cycle)
END
}

# bats test_tags=long
@test "status says in the first attempt that the resumes will not do, and they do not" {
    job=$(submit_run "${SLICED[@]}" --auto-resume-max=1 \
        --wrap='probe --steps 600 --total 600 --step-ms 100')
    await_shown "$job" falls_short true
    run -0 ar status "$job"
    assert_match "$output" 'Attempt +0,.*NOT IN THIS JOB: it may resume only 1 more time'
    await_state "$job" FAILED
    assert_attempts "$job" 2
    await_shown "$job" state stopped
    run -0 ar status "$job"
    assert_match "$output" "Done +\[#+-+\] [0-9]+%, $(checkpoints | grep -o '[0-9]*$') of 600 steps saved"
    refute grep Finish <<<"$output"
}

@test "a stage's total gives a bar and an end, and a job that is held has no end" {
    job=$(submit_run --ckpt-dir=run --wrap='autoresume stage first -- probe --steps 3 --total 3 &&
        autoresume stage second -- probe --steps 6000 --total 6000 --step-ms 100')
    await_shown "$job" attempts_left 0
    run -0 ar status "$job"
    assert_match "$output" 'Done +\[-+\] 0%, [0-9]+ of 6000 steps.*Stage ends +about .*, in [0-9]+ min'
    ar checkpoint "$job"
    scontrol requeuehold "$job"
    await_shown "$job" state held
    run -0 ar status "$job"
    assert_match "$output" "Done .* $(checkpoints run/second | grep -o '[0-9]*$') of 6000 steps saved"
    refute grep 'Stage ends' <<<"$output"
}
