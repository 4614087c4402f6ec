#!/usr/bin/env bats
# What a job and `autoresume prune` delete, what they spare, and what they say of it.
# shellcheck disable=SC2016 # the jobs' shells expand these
load helpers

# reader.py open|map FILE: holds the file in that way alone, until there is a file called `read`.
write_reader() {
    cat >reader.py <<'END'
import ctypes, mmap, os, sys, time

way, name = sys.argv[1:]
while not os.path.exists(name):
    time.sleep(0.1)
fd = os.open(name, os.O_RDONLY)
if way == "map":
    ctypes.CDLL(None).mmap(None, 1, mmap.PROT_READ, mmap.MAP_SHARED, fd, 0)
    os.close(fd)
open(f"holds-{way}", "w").close()
while not os.path.exists("read"):
    time.sleep(0.1)
END
}

run_chain() {
    local job steps
    for steps; do
        job=$(submit_long --wrap="probe --steps $steps --save-every 10")
        await_state "$job" COMPLETED
    done
    echo "$job"
}

# bats test_tags=promise:2
@test "a program that starts over does not cost the run its furthest checkpoint" {
    write_script train.sh <<'END'
python -c 'import autoresume
run = autoresume.attach()
for step in (50, 10, 20, 30, 40):
    with run.checkpoint(step) as folder:
        (folder / "model").write_text("weights")'
END
    job=$(submit_long train.sh)
    await_state "$job" COMPLETED
    assert_equal "$(checkpoints)" '30 40 50'
    assert_said "$job" 1 keeping name=step-000000050 why=@furthest
}

# bats test_tags=promise:2,promise:8
@test "a checkpoint that the user links to stays, and each deletion is logged" {
    job=$(submit_long --wrap="probe --steps 60 --save-every 10 \
        --at 'saved,step=10:run=ln -s step-000000010 run/best'")
    await_state "$job" COMPLETED
    assert_equal "$(checkpoints)" '10 50 60'
    assert_said "$job" 1 keeping name=step-000000010 why="$(pattern_of linked link='.*run/best')"
    assert_equal "$(said "$job" deleted name='?' | sort | xargs)" "$(echo step-0000000{2,3,4}0)"
}

@test "a checkpoint that is open or mapped on any node stays until it is let go" {
    write_reader
    write_script train.sh <<'END'
srun --overlap bash -c '((SLURM_PROCID)) && exec python reader.py map run/step-000000020/rank-0
    exec python reader.py open run/step-000000010/rank-0' &
probe --steps 60 --save-every 10 --at saved,step=10:gate=holds-open \
    --at saved,step=20:gate=holds-map --at saved,step=50:gate=looked
touch read
wait
END
    job=$(submit_long -N2 train.sh)
    await_log "$job" 'saved step 50'
    await_job "$job" refute test -e run/step-000000030
    assert_equal "$(checkpoints)" '10 20 40 50'
    touch looked
    await_state "$job" COMPLETED
    assert_equal "$(checkpoints)" '50 60'
    assert_said "$job" 2 keeping name='step-0000000[12]0' why=@in_use
}

@test "the checkpoint that an attempt was offered stays until the attempt is over" {
    write_script train.sh <<'END'
((AUTORESUME_ATTEMPT)) || { probe --steps 10 --save-every 10; exit 1; }
probe --steps 40 --save-every 10 --at saved,step=40:gate=looked
END
    job=$(submit_long --auto-resume-on=failure train.sh)
    await_log "$job" 'saved step 40'
    await_job "$job" refute test -e run/step-000000020
    assert_equal "$(checkpoints)" '10 30 40'
    touch looked
    await_state "$job" COMPLETED
    assert_equal "$(checkpoints)" '30 40'
}

@test "a checkpoint that another job starts from stays" {
    job=$(submit_long --wrap='probe --steps 40 --save-every 10 --at saved,step=10:gate=forked')
    await_log "$job" 'saved step 10'
    fork=$(submit_long --ckpt-dir=fork --ckpt-from=run/latest --wrap='probe --steps 11')
    await_state "$fork" COMPLETED
    touch forked
    await_state "$job" COMPLETED
    assert_equal "$(checkpoints)" '10 30 40'
}

@test "ranks do not wait for pruning" {
    write_reader
    write_script train.sh <<'END'
srun --nodes=1 --relative=1 bash -c 'echo "agent $PPID"; exec python reader.py open reader.py' &
probe --steps 40 --save-every 10 --at saved,step=10:gate=stopped --at exit:gate=read
wait
END
    job=$(submit_long -N2 train.sh)
    await_log "$job" '^agent'
    agent=$(logged "$job" '^agent \K\d+')
    kill -STOP "$agent"
    touch stopped
    await_log "$job" 'saved step 40'
    await_said "$job" keeping name=step-000000010 why=@use_unknown
    assert_equal "$(checkpoints)" '10 20 30 40'
    kill -CONT "$agent"
    touch read
    await_state "$job" COMPLETED
    assert_equal "$(checkpoints)" '30 40'
}

@test "a chain of jobs is told when to prune, and the command that it names does so" {
    job=$(run_chain 20 40 60)
    assert_equal "$(checkpoints)" '10 20 30 40 50 60'
    as_user ln -s "$WORK/run/step-000000020/rank-0" run/best
    command="autoresume prune $(said "$job" prune_hint arguments='?')"

    printed=$(as_user bash -c "$command --dry-run")
    assert_match "$printed" 'would delete step-000000040.*keeping step-000000020.*run/best'
    assert_equal "$(checkpoints)" '10 20 30 40 50 60'
    printed=$(as_user bash -c "$command")
    assert_match "$printed" 'deleted step-000000040.*deleted step-000000030.*deleted step-000000010'
    assert_equal "$(checkpoints)" '20 50 60'
    assert_silent ls -A run/.autoresume/trash
    autoresume prune "$job" --keep 1
    assert_equal "$(checkpoints)" '20 60'
}

@test "prune beside a running job spares what that job was offered, and what it reads" {
    run_chain 20 40
    write_reader
    write_script train.sh <<'END'
python reader.py open run/step-000000020/rank-0 &
probe --steps 70 --save-every 10 --at ready:gate=holds-open --at saved,step=60:gate=read
END
    job=$(submit_long train.sh)
    await_log "$job" 'saved step 60'
    # As on a login node, from which the job's processes cannot be seen.
    apart=(unshare --pid --fork --mount-proc)
    ((EUID == 0)) || apart+=(--map-current-user)
    "${apart[@]}" true || skip "this host gives ordinary users no namespaces"
    printed=$("${apart[@]}" autoresume prune run --keep=1)
    assert_match "$printed" "keeping step-000000040.*in use.*keeping step-000000020.*in use"
    assert_equal "$(checkpoints)" '20 40 60'
    touch read
    await_state "$job" COMPLETED
    assert_result "$job" 70
}

@test "what an attempt was offered is pruned at the job's end, though the last attempt saves nothing" {
    write_script train.sh <<'END'
case $AUTORESUME_ATTEMPT in
0) probe --steps 10 --save-every 10 && exit 1 ;;
1) probe --steps 20 --save-every 10 && exit 1 ;;
esac
END
    job=$(submit_long --ckpt-keep=1 --auto-resume-on=all train.sh)
    await_state "$job" COMPLETED
    assert_equal "$(checkpoints)" 20
}
