# What the tests of the site file and of the doctor share; a .bats file loads it after helpers.

# build_other_plugin FILE [CC OPTION...]: see jobs/other_plugin.c.
build_other_plugin() {
    local prefix
    prefix=$(dirname "$(dirname "$(realpath "$(command -v sbatch)")")")
    cc -shared -fPIC -I"$prefix/include" "${@:2}" -o "$1" "$JOBS/other_plugin.c"
}

# plugstack LINE...: Slurm reads the file anew for each command and step.
plugstack() {
    printf '%s\n' "$@" >"$SANDBOX_DIR/plugstack.new"
    mv "$SANDBOX_DIR"/plugstack.{new,conf}
}

# our_line [ARGUMENT...]
our_line() {
    echo "optional $PLUGIN config=$SANDBOX_DIR/autoresume.yaml $*"
}

# Makes standard input the sandbox's site file.
site_file() {
    cat >"$SANDBOX_DIR/autoresume.new"
    mv "$SANDBOX_DIR"/autoresume.{new,yaml}
}

# assert_ends_unfinished JOB ATTEMPTS REASON FOLDER: its last save is there for a new job. REASON is a
# pattern for the detail of its end.
assert_ends_unfinished() {
    local step
    await_state "$1" FAILED
    assert_exit_code "$1" 75
    assert_attempts "$1" "$2"
    assert_event "$1" end detail="$3"
    assert_said "$1" not_resuming why="$3"
    step=$(logged "$1" 'saved step \K\d+' | last_line)
    assert_match "$(checkpoints "$4")" "(^| )$step\$"
}

# doctor STATUS [ARGUMENT...]: runs it as the job user. Sets $output to its findings, one to a
# line, as LEVEL CHECK: TEXT => FIX.
doctor() {
    local status=0
    as_user autoresume doctor --json "${@:2}" >doctor.json || status=$?
    output=$("$PYTHON" -I "$JOBS/findings.py" <doctor.json)
    assert_equal "$status" "$1" "the status of a doctor that said: $output"$'\n'
}

# assert_finding PATTERN
assert_finding() {
    grep -qE -- "^$1" <<<"$output" || fail "no finding like '$1' in:"$'\n'"$output"
}
