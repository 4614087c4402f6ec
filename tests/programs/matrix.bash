# What the cases of matrix.bats share. Each program has a folder here, with its inputs and a job.sh
# that knows nothing of us, saves below outputs/, and is slow while the file `slow` exists.

setup() {
    e2e_setup
    as_user mkdir -p bin home/Ultralytics
    install "$BATS_TEST_DIRNAME/paced" bin
    # Unless it finds this font, ultralytics downloads it. It draws nothing here.
    touch home/Ultralytics/Arial.ttf
    export PATH=$WORK/bin:$PATH HF_HOME=$WORK/home MPLCONFIGDIR=$WORK/home KERAS_HOME=$WORK/home
    export HF_HUB_OFFLINE=1 HF_HUB_DISABLE_TELEMETRY=1 WANDB_MODE=disabled
    export YOLO_CONFIG_DIR=$WORK/home YOLO_OFFLINE=true YOLO_AUTOINSTALL=false
    # Open MPI, which LAMMPS starts, then needs no daemon and no network.
    export OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_btl=self OMPI_MCA_pml=ob1
    export HWLOC_COMPONENTS=-gl # or it and GROMACS look for X servers
}

# use PROGRAM MARK: goes to a copy of its folder, beside which is another for the unbroken run.
# MARK is a Perl pattern for the number by which the program's own output tells how far it is.
use() {
    mark=$2
    tar -C "$BATS_TEST_DIRNAME" -c "$1" | as_user tar -x
    cd "$1" || return
    [[ ! -f prepare.sh ]] || as_user ./prepare.sh
    [[ ! -f prepare.py ]] || as_user python prepare.py
    as_user cp -R . ../unbroken
}

# edit FILE OLD NEW
edit() {
    local text
    text=$(<"$1")
    [[ $text == *"$2"* ]] || fail "$1 has no '$2'" || return
    printf '%s\n' "${text/"$2"/"$3"}" >"$1"
}

submit_with_two_flags() {
    submit --auto-resume --ckpt-dir=outputs "$@" job.sh
}

marks_of() {
    logged "$1" "$mark"
}

# cross_limits SBATCH_OPTION...: three attempts meet the deadline, and the fourth ends the run.
cross_limits() {
    touch slow
    job=$(submit_with_two_flags "$@")
    await_event "$job" 3 requeue detail=timeout
    rm slow
    lift_limit "$job"
    await_state "$job" COMPLETED
    assert_attempts "$job" 4
    refute_log "$job" Traceback
    # A run that started over would also end with the right result.
    marks_of "$job" >marks
    sort --check --general-numeric-sort marks
}

# Each attempt but the first read the last checkpoint that the one before had saved.
assert_loaded_newest() {
    local attempt saved loaded
    for attempt in 1 2 3; do
        saved=$(event_values "$job" step seen attempt=$((attempt - 1)) | last_line)
        loaded=$(event_values "$job" step loaded attempt="$attempt")
        assert_equal "$loaded" "$saved" "the step that attempt $attempt loaded"
    done
}

# The unbroken run has none of our options, and none of the case's edits.
assert_unbroken_result() {
    local plain
    plain=$(submit --chdir="$WORK/unbroken" "$WORK/unbroken/job.sh")
    await_state "$plain" COMPLETED
    refute_log "$plain" '^autoresume: '
    [[ -s result ]]
    diff result ../unbroken/result
}

# Prints the checkpoint that we would offer, and its files' digests.
newest_checkpoint() {
    local path
    path=$(autoresume latest outputs) && echo "$path" &&
        find "$path" -type f -exec sha256sum {} + | sort
}

# assert_stopped_intact ADVICE...: a second attempt, which does not load, ends with exit code 75,
# and has each ADVICE in the line that it is told. The first's checkpoint is as it was.
assert_stopped_intact() {
    local before after advice words
    touch slow
    job=$(submit_with_two_flags --time=60)
    await_event "$job" 2 seen
    as_user scontrol requeuehold "$job"
    await_state "$job" PENDING
    before=$(newest_checkpoint)
    first_mark=$(marks_of "$job" | sed -n 1p)
    scontrol release "$job"

    await_state "$job" FAILED
    assert_exit_code "$job" 75
    assert_attempts "$job" 2
    refute_event "$job" loaded
    after=$(newest_checkpoint)
    assert_equal "$after" "$before" "the newest checkpoint"
    advice=$(said "$job" how_to_load advice='?')
    for words; do
        [[ $advice == *"$words"* ]] || fail "the advice has no '$words': $advice"
    done
    rm slow
}

# After the advised edit, a new job goes on from that checkpoint, to the end.
assert_goes_on() {
    local next
    job=$(submit_with_two_flags --time=60)
    await_state "$job" COMPLETED
    assert_attempts "$job" 1
    assert_event "$job" loaded
    next=$(marks_of "$job" | sed -n 1p)
    printf '%s\n' "$first_mark" "$next" | sort --check --unique --general-numeric-sort
}
