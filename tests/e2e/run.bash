# What the tests of `autoresume run` share; a .bats file loads it after helpers and faults.

# shellcheck disable=SC2034 # The tests use these variables.

# Under a limit of five minutes, each attempt is asked to stop after three seconds.
SHORT=(--ckpt-dir=run --ckpt-lead=297s --ckpt-interval=off)

# In a job

# bare_cluster TRACKER [OPTION...]: a cluster with no plugin, for this test alone.
bare_cluster() {
    local dir
    need_tracker "$1"
    dir=$(mktemp -d "$STAGE/sandboxes/test.XXXXXX")
    "$SANDBOX" start "$dir" --owner="$E2E_OWNER" --proctrack="$1" "${@:2}"
    eval "$("$SANDBOX" env "$dir")"
}

# The same, but the first test to want it starts it for all.
common_bare_cluster() {
    local dir=$STAGE/sandboxes/common-bare
    (
        flock 9
        [[ -e $dir.up ]] || { "$SANDBOX" start "$dir" --owner="$E2E_OWNER" && touch "$dir.up"; }
    ) 9>"$dir.lock"
    eval "$("$SANDBOX" env "$dir")"
}

# Outside any job

# As the job user, where anything that looked for Slurm's settings would find none.
laptop() {
    as_user env SLURM_CONF="$WORK/no-slurm.conf" "$@"
}

# start NAME COMMAND...: in the background. The helpers for a job's log take NAME for its id.
start() {
    (
        code=0
        # shellcheck disable=SC2016 # The inner shell expands these.
        laptop bash -c 'echo $$ >"$0.pid"; exec "$@"' "$@" || code=$?
        echo "$code" >"$1.tmp" && mv "$1.tmp" "$1.code"
    ) </dev/null &>"slurm-$1.out" 3>&- &
    await test -s "$1.pid"
}

# await_code NAME CODE
await_code() {
    await test -f "$1.code"
    assert_equal "$(<"$1.code")" "$2" "the exit code of $1"
}
