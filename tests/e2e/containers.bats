#!/usr/bin/env bats
# Programs whose container may keep them from the run's folder, or from their agent. Most run in
# jobs/standin-container, which does what Pyxis does; nothing here needs the real one.
# shellcheck disable=SC2016 # The job's shell expands these.

load helpers
load unchanged
load site

setup() {
    e2e_setup
    need_own_network
    MOUNT=--mount=$WORK/run:$WORK/run
}

# script_of LINE...: train.sh, with a last line that must not follow an unfinished run.
script_of() {
    printf '%s\n' "$@" 'echo "training is done"' | write_script train.sh
}

# assert_stopped JOB MESSAGE: in its first attempt, and told what to mount.
assert_stopped() {
    await_given_up "$1"
    assert_said "$1" 1 "${@:2}"
    assert_said "$1" 1 how_to_mount dir="$WORK/run" place="$WORK/run"
    assert_event "$1" end detail='.*container keeps it from.*'
    refute_log "$1" '^training is done'
}

@test "with the folder mounted, the signal way resumes in a read-only container on two nodes" {
    script_of "srun standin-container $MOUNT --read-only saver.py --on USR1 --name 'rank{rank}'"
    job=$(submit_short --nodes=2 train.sh)
    await_one_resume "$job"
    assert_resumed "$job" rank0
    assert_done_once "$job"
    refute_said "$job" container_lacks
}

@test "a folder that is mounted at another path serves a program that saves there" {
    script_of "srun standin-container --mount=$WORK:/job saver.py --on USR1 --dir /job/run \\" \
        '--resume="${AUTORESUME_CHECKPOINT:+/job/run/${AUTORESUME_CHECKPOINT##*/}}"'
    job=$(submit_short train.sh)
    await_one_resume "$job"
    assert_resumed "$job"
    refute_said "$job" container_lacks
}

@test "ranks in containers with networks of their own reach their agents" {
    script_of "srun own-network standin-container $MOUNT probe --steps 3000 --step-ms 50 --last-attempt 1"
    job=$(submit_short --nodes=2 train.sh)
    await_one_resume "$job"
    assert_said "$job" 1 saved ranks=2
    assert_result "$job" 3000 2
}

# bats test_tags=promise:9
@test "a program that would save on the signal into its container is stopped at its start" {
    script_of 'srun standin-container saver.py --on USR1'
    job=$(submit_long --nodes=2 train.sh)
    assert_stopped "$job" container_bars what='handles the checkpoint signal'
}

@test "so is one that has the folder only for reading" {
    script_of "standin-container $MOUNT:ro saver.py --on USR1"
    job=$(submit_long train.sh)
    assert_stopped "$job" container_bars what='handles the checkpoint signal'
}

@test "so is one under Apptainer, before it can start its run over" {
    make_image
    make_checkpoints run 40
    export APPTAINER_BIND=/usr,$PYTHON_ENV,$STAGE/jobs,$STAGE/examples
    script_of 'apptainer exec --contain --pwd / "$IMAGE" saver.py --on USR1 --resume='
    job=$(submit_long train.sh)
    assert_stopped "$job" container_bars what='handles the checkpoint signal'
}

# bats test_tags=promise:3
@test "a rank that lacks the folder at its own path does not leave the job COMPLETED" {
    script_of "srun standin-container --mount=$WORK/run:/results probe"
    job=$(submit_long train.sh)
    assert_stopped "$job" container_bars what='uses our library'
}

@test "a program that is given the folder by a path that leads elsewhere there is stopped" {
    script_of 'srun standin-container --read-only saver.py --dir "$AUTORESUME_CKPT_DIR"'
    job=$(submit_long train.sh)
    assert_stopped "$job" container_misleads how='is given' path="$WORK/run"
}

@test "so is one with a relative path, though the folder is mounted" {
    script_of "srun standin-container $MOUNT saver.py --on USR1 --dir=./run"
    job=$(submit_long train.sh)
    assert_stopped "$job" container_misleads how='is given' path='\./run'
}

@test "a first save in a container's tmpfs ends the job" {
    script_of "srun standin-container --tmpfs=$WORK saver.py --save-at 3"
    job=$(submit_long train.sh)
    assert_stopped "$job" container_misleads how='has written in' path="$WORK/run"
}

# Its option is cut short, to stand for a path in a file of settings.
@test "so does one by a relative path that the command line does not show" {
    script_of "srun standin-container $MOUNT saver.py --di=run --save-at 3"
    job=$(submit_long train.sh)
    assert_stopped "$job" container_misleads how='has written in' path=run
}

@test "a program that may save by such a path on the signal is told so at its start, and goes on" {
    script_of "srun standin-container $MOUNT saver.py --on USR1 --di=run"
    job=$(submit_long train.sh)
    await_said "$job" container_astray path=run
    await_log "$job" '^saver: starts'
    kill -USR1 "$(saver_pid "$job")"
    await_log "$job" '^saver: saved'
}

@test "a relative name beside a path that serves is no mistake" {
    script_of "srun standin-container $MOUNT saver.py --on USR1 --dir=run --dir=$WORK/run"
    job=$(submit_short train.sh)
    await_one_resume "$job"
    assert_resumed "$job"
    refute_said "$job" container_astray
}

# bats test_tags=promise:9
@test "a container that lacks the folder may prepare for a training" {
    as_user mkdir gate
    script_of "srun standin-container --mount=$WORK/gate:/gate env -C /gate saver.py --name prepare" \
        'srun saver.py --steps 2 --save-at 2'
    job=$(submit_long train.sh)
    await_said "$job" container_lacks
    touch gate/enough
    await_state "$job" COMPLETED
    assert_done_once "$job"
}

@test "one may serve beside a training, even if it catches the signal" {
    script_of 'saver.py --on USR1 &' \
        'until grep -q "^saver: starts" "slurm-$SLURM_JOB_ID.out"; do sleep 0.1; done' \
        'standin-container saver.py --name server --on USR1 --instead crash --resume= &' \
        'wait -n'
    job=$(submit_short --ckpt-lead=45s train.sh)
    await_one_resume "$job"
    assert_said "$job" container_lacks
    assert_resumed "$job"
}

# Its --container-image=FOLDER makes that the task's root.
build_standin_plugin() {
    private_sandbox
    build_other_plugin standin_pyxis.so -D_GNU_SOURCE -DCONTAINER -DOPTION='"container-image"'
    STANDIN="optional $WORK/standin_pyxis.so"
}

# bats test_tags=promise:3
@test "a task that an earlier plugin has put in a container is not run unprotected" {
    build_standin_plugin
    plugstack "$STANDIN" "$(our_line)"
    mkdir image
    script_of "srun --container-image=$WORK/image true"
    step=$(submit_long train.sh)
    script=$(submit_long --ckpt-dir=other --container-image="$WORK/image" train.sh)
    for job in "$step" "$script"; do
        await_given_up "$job"
        assert_said "$job" 1 container_first
        refute_log "$job" '^training is done'
    done
}

# In this order of the plugins, a step's exit code 75 is its own affair.
# bats test_tags=long
@test "after a requeue enroot may replace what is left of an unnamed container, and nothing else" {
    build_standin_plugin
    plugstack "$(our_line)" "$STANDIN"
    write_script show <<<'echo "$1 ${SLURM_RESTART_COUNT-0}: ${ENROOT_FORCE_OVERRIDE-no}"'
    script_of './show script' 'srun ./show plain' 'srun --export=NONE --container-image=/ ./show unnamed' \
        'PYXIS_CONTAINER_NAME=x srun --container-image=/ ./show named' 'srun sh -c "exit 75"' \
        'saver.py --on USR1'
    steps=$(submit_short --ckpt-lead=45s train.sh)
    script=$(submit_short --ckpt-dir=other --container-image=/ --wrap './show script; saver.py --on USR1')
    await_one_resume "$steps"
    await_one_resume "$script"
    assert_equal "$(from_log "$steps" '^\w+ \d(?=: y$)')" 'unnamed 1'
    assert_log_count "$steps" '^[a-z]+ [01]: no$' 7
    assert_equal "$(from_log "$script" '^script \K.*' | xargs)" '0: no 1: y'
}
