#!/usr/bin/env bats
# The user guide and the README's one line, with their commands taken from the pages themselves.

load helpers
load unchanged
load manual

setup() {
    e2e_setup
    as_user cp "$EXAMPLES"/guide/* "$EXAMPLES"/unchanged/{on_signal,toy}.py .
    export SBATCH_OUTPUT=$WORK/slurm-%j.out
}

# unbroken_result STEPS
unbroken_result() {
    "$PYTHON" -c "
weight = 0.0
for _ in range($1):
    weight += 0.001 * (1 - weight)
print(f'the weight after $1 steps is {weight!r}')"
}

is_training() {
    as_user autoresume status run1 --json >status.json || true
    grep -q '"training"' status.json
}

# Only this test's job works in this folder.
trainer_pid() {
    local pid
    for pid in $(pgrep --exact python3); do
        [[ $(readlink "/proc/$pid/cwd") != "$WORK" ]] || echo "$pid"
    done
}

job_id() {
    grep -oP 'batch job \K\d+'
}

@test "the guide's first run can be watched, steered, resumed and looked back on" {
    job=$(follow_manual docs/guide.md 'sbatch --auto-resume' | job_id)
    scontrol update JobId="$job" TimeLimit=60
    await is_training
    assert_match "$(follow_manual docs/guide.md 'autoresume status' || true)" "$job"

    manual_block docs/guide.md 'autoresume checkpoint' >steer
    while read -r -u 3 command; do
        await is_training
        as_user bash -c "$command"
    done 3<steer
    await_given_up "$job" 2
    refute_log "$job" 'training is done'

    stopped=$(checkpoints run1 | awk '{ print $NF }')
    export STEPS=$((stopped + 5))
    job=$(follow_manual README.md 'sbatch --auto-resume' | job_id)
    await_state "$job" COMPLETED
    assert_event "$job" start step="$stopped"
    assert_log "$job" "^$(unbroken_result "$STEPS")$"
    assert_done_once "$job"

    said=$(follow_manual docs/guide.md 'autoresume history')
    assert_match "$said" 'requeue.*stop.*finished.*autoresume-report.html.*run1/step-'
    grep -q '<svg\|<table' autoresume-report.html
}

@test "the guide's first run fails if its program does" {
    job=$(STEPS=many follow_manual docs/guide.md 'sbatch --auto-resume' | job_id)
    await_state "$job" FAILED
    assert_log "$job" ValueError
    refute_log "$job" 'training is done'
    assert_match "$(as_user autoresume status run1 --json)" '"state": "failed"'
}

# bats test_tags=long
@test "the guide's script without its trap resumes" {
    job=$(submit --time=1 --ckpt-lead=52s no-trap.sbatch)
    await_one_resume "$job"
    assert_epochs "$job" 64
    assert_done_once "$job"
}

# bats test_tags=long
@test "a job that submitit launches passes its limit, and has one result" {
    unset SBATCH_OUTPUT
    export STEPS=600
    job=$(as_user python with_submitit.py 1)
    ln -s "logs/${job}_0_log.err" "slurm-$job.out"
    await_requeue "$job"
    [[ ! -e logs/${job}_0_result.pkl ]]
    await_state "$job" COMPLETED
    assert_attempts "$job" 2
    refute_log "$job" 'Caught signal'
    grep -qxF "$(unbroken_result 600)" "logs/${job}_0_log.out"
    assert_equal "$("$PYTHON" -c "import pickle; print(pickle.load(open('logs/${job}_0_result.pkl', 'rb')))")" \
        "('success', None)"
}

@test "the manual's stage is run again in place after a crash" {
    export STEPS=20000
    job=$(submit rerun.sbatch)
    await is_training
    as_user autoresume checkpoint "$job"
    sed -i 's/time.sleep(0.1)/pass/' train.py # so that only the rerun can reach the end
    kill -KILL "$(trainer_pid)"
    await_state "$job" COMPLETED
    assert_attempts "$job" 1
    assert_event "$job" rerun detail=failure
    assert_log "$job" "^$(unbroken_result "$STEPS")$"
}

# bats test_tags=long
@test "the manual's train.c builds as the manual says, and resumes" {
    pc=$(find "$STAGE/root" -name autoresume.pc)
    export PKG_CONFIG_PATH=${pc%/*} PKG_CONFIG_SYSROOT_DIR=$STAGE/root LD_LIBRARY_PATH=$STAGE/lib
    follow_manual docs/library.md 'pkg-config --cflags'
    job=$(submit_short --wrap './train 150')
    await_one_resume "$job"
    assert_log "$job" "^$(unbroken_result 150 | cut -c1-40)"
}
