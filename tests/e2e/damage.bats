#!/usr/bin/env bats
# Damage that only a checkpoint's digests can show.
# shellcheck disable=SC2016 # the jobs' shells expand these
load helpers

# Changes the last byte, and neither the size nor the time.
damage() {
    touch -r "$1" time
    printf '!' | dd of="$1" bs=1 seek=$(($(stat -c %s "$1") - 1)) conv=notrunc status=none
    touch -r time "$1"
}

# bats test_tags=promise:1
@test "the last save before a requeue has its digests, and is not offered once damaged" {
    # Reading the hole takes longer than an attempt needs to end.
    write_script train.sh <<'END'
probe --steps 100000 --step-ms 50 --last-attempt 1 \
    --at 'commit:run=[ ! -e big ] || truncate -s 2G "$(echo run/.autoresume/saving/*/*)/hole"'
END
    job=$(submit_long train.sh)
    await_log "$job" 'started at step'
    autoresume checkpoint "$job"
    good=$(checkpoints)
    touch big
    # No attempt starts while the job is held.
    scontrol update JobId="$job" Priority=0
    autoresume requeue "$job"
    await_state "$job" PENDING
    bad=$(readlink run/latest)
    damage "run/$bad/hole"

    run -1 autoresume verify run
    assert_match "$output" "$bad: damaged: hole .*step-0*$good: intact"
    scontrol release "$job"
    await_state "$job" COMPLETED
    assert_said "$job" skipping name="$bad" why='hole .*digest.*' instead="@resuming_from step-0*$good\$"
    assert_log "$job" "started at step $good,"
    assert_result "$job" 100000
    [[ -d $(echo "run/.autoresume/aside/$bad".*) ]]
    autoresume verify run
}

@test "--ckpt-from refuses a damaged checkpoint" {
    job=$(submit_long --wrap='probe --steps 10 --save-every 10 --save-bytes 1000')
    await_state "$job" COMPLETED
    damage run/latest/rank-0
    job=$(submit_long --ckpt-dir=fork --ckpt-from=run/latest --wrap='probe --steps 20')
    await_state "$job" FAILED
    assert_log "$job" 'is not whole: rank-0 .*digest'
    refute_log "$job" 'started at step'
}

@test "a check that would take too long says what it left unchecked" {
    # A hole takes no room, and as long to hash as anything else.
    write_script save.sh <<'END'
python -c 'import autoresume
run = autoresume.attach()
with run.checkpoint(1) as folder:
    (folder / "model").write_text("weights")'
END
    job=$(submit_long save.sh)
    await_state "$job" COMPLETED
    python - run/latest <<'END'
import ctypes, json, os, sys

os.chdir(sys.argv[1])
manifest = json.load(open(".autoresume.json"))
os.truncate("model", 0)
os.truncate("model", 1 << 40)
piece = manifest["digests"]["piece_bytes"]
xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
xxh3.restype = ctypes.c_uint64
digest = f"{xxh3(bytes(piece), ctypes.c_size_t(piece)):016x}"
manifest["files"]["model"] = manifest["bytes"] = 1 << 40
manifest["digests"]["files"]["model"] = digest * ((1 << 40) // piece)
json.dump(manifest, open(".autoresume.json", "w"))
END
    job=$(submit_long --time=1 --wrap='echo "offered $AUTORESUME_CHECKPOINT"')
    await_state "$job" COMPLETED
    assert_said "$job" unchecked name=step-000000001 size='1.0 TiB'
    assert_log "$job" 'offered .*step-000000001'
}

@test "a stage that is run again in place is not offered a damaged checkpoint" {
    job=$(submit_long --auto-resume-on=failure --wrap='autoresume stage tune -- probe --steps 30 \
        --save-every 10 --save-bytes 1000 --at saved,step=20,once:gate=damaged \
        --at saved,step=20,once:exit=1')
    await_job "$job" grep -qs digests run/tune/step-000000020/.autoresume.json
    damage run/tune/step-000000020/rank-0
    touch damaged
    await_state "$job" COMPLETED
    assert_attempts "$job" 1
    assert_log "$job" 'started at step 10,'
    assert_result "$job" 30
}
