#!/usr/bin/env bats
# What the agents see a program do to its files: whether it loads, and where it saves.

load helpers
load unchanged

requeue_after_save() {
    await_event "$job" seen
    as_user scontrol requeue "$job"
}

@test "a program has resumed once it has read its checkpoint, also on another node" {
    job=$(submit_long --nodes=2 --wrap 'srun -N1 -n1 --relative=1 saver.py --save-at 2')
    requeue_after_save
    await_state "$job" COMPLETED
    assert_event "$job" 1 loaded attempt=1 step=2 detail=model_epoch2.pth
    assert_said "$job" 1 has_read
}

# bats test_tags=promise:9
@test "a program that overwrites its only file without having loaded is stopped, and that is put back" {
    job=$(submit_long --wrap 'picker.py --no-load --saves 10 11 12 9000')
    await_log "$job" 'saved step 12'
    await_job "$job" cmp -s run/last.pt run/.autoresume/spare/whole/files/last.pt
    before=$(cksum run/last.pt)
    as_user scontrol requeue "$job"
    await_given_up "$job" 2
    assert_said "$job" never_loads saved=last.pt
    assert_said "$job" how_to_load advice='Have it load .AUTORESUME_CHECKPOINT'
    refute_said "$job" has_read
    assert_equal "$(cksum run/last.pt)" "$before"
    autoresume history run --json |
        python -c 'import json, sys; assert json.load(sys.stdin)["attempts"][1]["lost_ms"] > 0'

    job=$(submit_long --wrap 'picker.py --saves 9000')
    await_log "$job" '^picker: starts from step 12 '
}

@test "what a program rotates away after it has started over is put back, and its new saves set aside" {
    files='ckpt-{step}/model.pt ckpt-{step}/optimizer.pt'
    job=$(submit_long --wrap "picker.py --no-load --rotate --saves 10 20 --files $files")
    await_job "$job" test -e run/.autoresume/spare/whole/files/ckpt-20/optimizer.pt
    as_user scontrol requeue "$job"
    await_given_up "$job" 2
    assert_equal "$(cd run && echo */*)" 'ckpt-20/model.pt ckpt-20/optimizer.pt'
    compgen -G 'run/.autoresume/aside/*/ckpt-10/model.pt'
}

@test "a program that reads its checkpoint, and starts over all the same, has it put back" {
    files='ckpt-{step}/model.pt ckpt-{step}/optimizer.pt'
    write_script train.sh <<END
[[ -e run/ckpt-20 ]] || exec picker.py --rotate --saves 10 20 --files $files
cksum run/ckpt-20/model.pt
picker.py --no-load --rotate --saves 10 --files $files
END
    job=$(submit_long train.sh)
    await_job "$job" test -e run/.autoresume/spare/whole/files/ckpt-20/optimizer.pt
    as_user scontrol requeue "$job"
    await_given_up "$job" 2
    assert_equal "$(cd run && echo */*)" 'ckpt-20/model.pt ckpt-20/optimizer.pt'
}

@test "to see that the old file is there, or read it only while replacing it, is no load" {
    write_script train.sh <<'END'
: <run/last.pt
picker.py --no-load --dir new --files new.tmp --saves 1 &
until python3 -m zipfile -t new/new.tmp; do sleep 0.1; done &>/dev/null
cp new/new.tmp run/last.tmp
cp run/last.pt run/before.bak
mv run/last.tmp run/last.pt
wait
END
    as_user saver.py --dir run --file last.pt --step-seconds 0 --steps 1 --save-at 1
    job=$(submit_long train.sh)
    await_given_up "$job"
    assert_event "$job" unloaded
}

@test "a checkpoint that is only mapped has been loaded" {
    write_script train.sh <<'END'
python -c 'import numpy, os, time
from safetensors.numpy import load_file, save_file
if os.environ["AUTORESUME_CHECKPOINT"]:
    load_file("run/state.safetensors")
    time.sleep(0.5)
save_file({"w": numpy.zeros(4)}, "run/state.safetensors")
while not os.environ["AUTORESUME_CHECKPOINT"]:
    time.sleep(1)'
END
    job=$(submit_long train.sh)
    requeue_after_save
    await_state "$job" COMPLETED
    assert_event "$job" loaded
}

@test "a program that loads a file that we do not know is not stopped" {
    write_script train.sh <<'END'
cat run/state.dat >/dev/null
saver.py --resume '' --file last.pt --save-at 2 &
until [[ -e enough ]]; do sleep 0.1; done
END
    as_user saver.py --dir run --file last.pt --step-seconds 0 --steps 1 --save-at 1
    as_user dd if=/dev/zero of=run/state.dat count=8
    job=$(submit_long train.sh)
    await_event "$job" seen
    touch enough
    await_state "$job" COMPLETED
    refute_said "$job" 'has_read|never_loads'
}

@test "outputs that a program moves away as it starts over get their names back" {
    write_script train.sh <<'END'
[[ ! -e run/energies ]] || mv run/energies 'run/#energies.1#'
echo "attempt $AUTORESUME_ATTEMPT" >run/energies
picker.py --no-load --saves 5
END
    job=$(submit_long train.sh)
    requeue_after_save
    await_given_up "$job" 2
    assert_said "$job" name_back name=energies
    assert_equal "$(<run/energies)" 'attempt 0'
}

@test "a program that starts over in a folder of a new name each time is stopped at the second" {
    # shellcheck disable=SC2016 # The job expands it.
    job=$(submit_long --wrap 'saver.py --resume "" --on USR1 --file last.pt \
        --dir run/$(echo brisk calm deep easy | cut -d " " -f $((AUTORESUME_ATTEMPT + 1)))-sun')
    for start in 1 2 3; do
        await_log "$job" '^saver: starts' "$start"
        as_user scancel --signal=USR1 --batch "$job"
    done
    await_given_up "$job" 3
    assert_said "$job" 1 namesake name=calm-sun/last.pt
    assert_said "$job" never_loads saved=deep-sun/last.pt
}

@test "a sweep that does not load is not told to use the one variable" {
    job=$(submit_long --wrap "[ -e run/a ] || saver.py --dir run/a --file last.pt --steps 1 --save-at 1
        picker.py --no-load --dir run/b --saves 5")
    await_event "$job" seen detail=b/last.pt
    as_user scontrol requeue "$job"
    await_given_up "$job" 2
    assert_said "$job" how_to_load advice='Several trainings share'
}

# bats test_tags=long
@test "checkpoints that only a trap copies into the folder are progress" {
    write_script train.sh <<'END'
((AUTORESUME_ATTEMPT < 3)) || exit 0
mkdir -p .scratch
trap 'cp .scratch/last.pt run' EXIT
saver.py --on USR1 --steps 9000 --dir .scratch --file last.pt
END
    job=$(submit_short train.sh)
    await_state "$job" COMPLETED
    assert_attempts "$job" 4
}

@test "a job that has finished can be run again over its own results, as without us" {
    for _ in first second; do
        job=$(submit_long --wrap "saver.py --resume '' --file last.pt --steps 12 --save-at 2")
        await_state "$job" COMPLETED
        assert_event "$job" seen
    done
    [[ ! -e run/.autoresume/spare ]]
}

@test "a run does not fall back to the weights that it began from" {
    as_user saver.py --dir run --file pretrained_900.pth --step-seconds 0 --steps 1 --save-at 1
    job=$(submit_long --wrap 'picker.py --saves 2')
    requeue_after_save
    await_event "$job" start attempt=1 detail='.*/last.pt'
    assert_equal "$(autoresume latest run)" "$WORK/run/last.pt"
}

@test "a program that saves outside the folder is told of at its first save, with the folder" {
    job=$(submit_long --wrap "picker.py --dir out/v1 --files 'checkpoint-{step}/model.pt' --saves 5")
    await_said "$job" saves_elsewhere folder="$WORK/out/v1\$"
}

@test "so is one that saves far from its working directory" {
    as_user mkdir here far
    job=$(submit_long --chdir=here --wrap "picker.py --dir $WORK/far --saves 5 --stall 5")
    await_said "$job" saves_elsewhere who='by this job' folder="$WORK/far\$"
}

@test "another run's folder is not taken for the one that the program saves in" {
    as_user mkdir -p other/.autoresume out
    job=$(submit_long --wrap 'picker.py --saves 9000')
    await_log "$job" '^picker: starts'
    make_checkpoints other 1
    sleep 3 # for a look
    make_checkpoints out 1
    await_said "$job" saves_elsewhere
    assert_said "$job" saves_elsewhere folder="$WORK/out\$"
}

@test "the tasks of an array that save in folders of their own naming each find theirs" {
    # shellcheck disable=SC2016 # The job expands it.
    array=$(submit_long --array=0-1 --output=slurm-%A_%a.out \
        --wrap 'saver.py --dir run/seed$((1 - SLURM_ARRAY_TASK_ID)) --save-at $((4 + SLURM_ARRAY_TASK_ID))')
    for task in 0 1; do
        await_event "${array}_$task" seen
        as_user scontrol requeue "${array}_$task"
    done
    for task in 0 1; do
        await_state "${array}_$task" COMPLETED
        own=$WORK/run/seed$((1 - task))/model_epoch$((4 + task)).pth
        assert_event "${array}_$task" start attempt=1 detail="$own"
        assert_event "${array}_$task" loaded
        assert_said "${array}_$task" task_saves_in folder="${own%/*}"
        assert_equal "$(autoresume latest "run/$task")" "$own"
    done
}

# bats test_tags=long
@test "tasks that all save in one folder are not offered each other's checkpoints" {
    # shellcheck disable=SC2016
    array=$(submit_long --array=0-1 --output=slurm-%A_%a.out \
        --wrap 'saver.py --dir run/all --file seed$SLURM_ARRAY_TASK_ID.pt --save-at 4 8')
    await test -e run/all/.autoresume.task-0 -a -e run/all/.autoresume.task-1
    as_user scontrol requeue "${array}_0" "${array}_1"
    for task in 0 1; do
        await_job "${array}_$task" grep -qE '"attempt":1' "run/$task/.autoresume/events.jsonl"
        refute_event "${array}_$task" start detail='.+'
    done
    assert_says "$(cat slurm-*.out)" shared_by_tasks
}

@test "a program that opens files without end is let be, and the log says so" {
    write_script train.sh <<'END'
python3 -c 'while True: [open(name).close() for name in ("run/images", "run/labels")]' &
saver.py --save-every 4
kill $!
END
    as_user mkdir run
    as_user touch run/images run/labels
    job=$(submit_long train.sh)
    await_said "$job" not_observed
    await_event "$job" seen
    touch enough
    await_state "$job" COMPLETED
}
