#!/usr/bin/env bats
# autoresume history and report, against what real jobs did.

load helpers

# expect TARGET: runs standard input as Python, with the history as `history` and its attempts as
# `attempts`. mark(NAME) is when a rule of the probe touched that file, in milliseconds.
expect() {
    as_user autoresume history "$1"
    as_user autoresume report "$1" --json >history.json
    "$PYTHON" -c '
import json, os, sys
history = json.load(open("history.json"))
attempts = history["attempts"]
def mark(name): return os.stat(name).st_mtime_ns // 10**6
def column(key): return [attempt[key] for attempt in attempts]
def steps(attempt): return [tuple(part.values()) for part in attempt["steps"]]
def pieces(attempt, kind): return [p for p in attempt["timeline"] if p["kind"] == kind]
exec(sys.stdin.read())' || fail "in: $(<history.json)"
}

shows() {
    as_user autoresume history "$1" | grep -qE -- "$2"
}

# bats test_tags=long
@test "the history of a job that crashes, is requeued and finishes is what the job did" {
    job=$(submit_long --job-name='<b>a&b' --auto-resume-on=all --ckpt-interval=off --nodes=2 \
        --wrap='srun --kill-on-bad-exit probe --collective --steps 60 --step-ms 100 \
            --save-every 20 --save-ms 700 --at load,attempt=1:sleep=2000 \
            --at save,step=20,rank=0:touch=saving --at saved,step=20,rank=0:touch=saved \
            --at step,step=35,attempt=0:touch=crashed --at step,step=35,attempt=0:kill=11 \
            --at ready,attempt=1,rank=0:touch=loaded --at step,step=45,attempt=1:gate=requeued')
    await_job "$job" shows "$job" '^1 .* 20-44\+ .* running '
    scontrol requeue "$job"
    await_said "$job" requeued_by_slurm
    as_user touch requeued
    await_state "$job" COMPLETED
    await shows "$job" ' finished '

    saves=$(count_log "$job" 'probe\[0\]: saved step')
    resumed=$(logged "$job" 'probe\[0\]: started at step \K\d+' | last_line)
    expect "$job" <<END
crash, requeued, last = attempts
assert column("ending") == ["failure", "requeue", "finished"]
assert column("resumes") == [True, True, False]
assert column("name") == ["<b>a&b"] * 3 and column("node_count") == [2] * 3
assert last["nodes"] == "$(job_field "$job" NodeList)"
assert abs(last["began_ms"] - $(SLURM_TIME_FORMAT=%s job_field "$job" StartTime)000) <= 1000
assert history["total"]["saves"] == $saves and history["notes"] == []

# The ranks polled step 34, and died in step 35.
assert steps(crash) == [(None, 0, 34, 20)] and crash["lost_steps"] == 14
(save,), (lost,) = pieces(crash, "saving"), pieces(crash, "lost")
assert save["from_ms"] <= mark("saving") + 50 and crash["save_ms"] >= 700
assert mark("saving") <= lost["from_ms"] <= mark("saved") + 50
assert mark("crashed") <= lost["to_ms"] == crash["ended_ms"]

assert requeued["steps"][0]["from"] == 20 and requeued["steps"][0]["saved"] == $resumed
assert pieces(requeued, "starting")[0]["to_ms"] >= mark("loaded")
assert requeued["spent_ms"]["starting"] >= 2000
assert requeued["queued_ms"] >= crash["ended_ms"] and requeued["waited_ms"] > 0
assert steps(last) == [(None, $resumed, 60, 60)] and last["lost_ms"] == last["lost_steps"] == 0
assert 0 < history["total"]["useful"]["least"] < 1
END

    run -0 as_user autoresume report "$job"
    grep -qF "Job $job on" "$output"
    refute grep -qF '<b>a&b' "$output"
}

@test "the history of a folder has each job, each stage's runs, and an attempt that vanished" {
    write_script stages.sh <<'END'
autoresume stage warm -- probe --steps 5 --step-ms 10
autoresume stage train -- probe --steps 40 --step-ms 100 --save-every 10 \
    --at step,step=15,once:exit=1 --at step,step=25:gate=go
END
    first=$(submit_long --auto-resume-on=failure --ckpt-interval=off stages.sh)
    await_job "$first" shows "$first" 'stage train: steps 10-24\+'
    # As in a power cut, nothing gets to record an ending, or to start another coordinator.
    agent=$(grep -oP '"pid": \K\d+' run/.autoresume/status.json)
    mapfile -t pids < <(family "$agent")
    kill -STOP "${pids[@]}"
    kill -KILL "${pids[@]}" || true
    await has_ended "$first"
    as_user touch go
    second=$(submit_long --ckpt-interval=off stages.sh)
    await_state "$second" COMPLETED

    expect run <<END
assert column("job") == [$first, $second] and column("ending") == ["vanished", "finished"]
assert steps(attempts[0]) == [("warm", 0, 5, None), ("train", 0, 14, 10), ("train", 10, 24, 20)]
assert steps(attempts[1]) == [("train", 20, 40, 40)]
assert column("lost_steps") == [8, 0] and attempts[0]["at_least"] == ["lost_steps"]
END
    expect run/train <<<'assert len(attempts) == 2 and "train is a stage" in history["notes"][0]'
    expect "$second" <<<'assert len(attempts) == 1 and "1 attempt of other" in history["notes"][0]'
}

@test "the history of a program that saves on a signal claims no training that it cannot see" {
    job=$(submit_short --auto-resume-max=0 \
        --wrap="python $EXAMPLES/unchanged/on_signal.py --out run --epochs 4000")
    await_state "$job" FAILED
    saved=$(autoresume latest run --json | grep -oP '"step": \K\d+')
    expect "$job" <<END
(attempt,) = attempts
assert (attempt["ending"], attempt["resumes"]) == ("timeout", False)
assert steps(attempt) == [(None, 0, None, $saved)] and attempt["lost_ms"] == 0
assert pieces(attempt, "running")[0]["to_ms"] == pieces(attempt, "saving")[0]["from_ms"]
assert attempt["useful"]["least"] == 0 < attempt["useful"]["most"]
END
}

@test "an ending that reached the history, and not the status, is not told again" {
    first=$(submit_long --wrap 'probe --steps 3 --step-ms 0')
    await_state "$first" COMPLETED
    sed -i 's/"state": "ended"/"state": "training"/' run/.autoresume/status.json
    grep -q '"state": "training"' run/.autoresume/status.json
    second=$(submit_long --wrap true)
    await_state "$second" COMPLETED
    assert_event "$first" 1 ended
}
