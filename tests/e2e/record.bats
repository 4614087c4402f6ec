#!/usr/bin/env bats
# What each attempt records of its code, and what the log and the history make of it.
# shellcheck disable=SC2016 # the jobs' shells expand these
load helpers
load faults
load command

setup() {
    e2e_setup
    command -v git >/dev/null || skip 'there is no git'
    as_user mkdir code
    echo 'rate = 1' | as_user tee code/model.py >/dev/null
    in_git init --quiet
    in_git add model.py
    commit
}

in_git() {
    at_home git -C code -c user.name=Ada -c user.email=ada@localhost "$@"
}

commit() {
    in_git commit --quiet --all --message=change
    head=$(in_git rev-parse HEAD)
}

# attempts KEY: from `history --json`, for all attempts.
attempts() {
    ar history --json run |
        "$PYTHON" -S -c 'import json, sys; print(*(a[sys.argv[1]] for a in json.load(sys.stdin)["attempts"]))' "$1"
}

# once NAME [ARGUMENT]: one more attempt in run/, with no Slurm, that lasts until it has asked git.
once() {
    echo "$1" >>names
    at_home env -C code autoresume run --ckpt-dir="$WORK/run" -- sh -c \
        'until [ "$(grep -c \"code\" ../run/.autoresume/events.jsonl)" -ge "$(wc -l <../names)" ]; do sleep .05; done' \
        "${@:2}" &>"slurm-$1.out"
}

@test "the log and the history say that the code has changed between a job's attempts" {
    first=$head
    echo 'probe --steps 9000 --step-ms 50' | write_script code/train.sh
    job=$(submit_run --ckpt-dir=run code/train.sh)
    await_said "$job" code_is_at commit="${first:0:12}\$"
    await_log "$job" 'started at step'
    echo 'rate = 2' >code/model.py
    commit
    echo 'rate = 3' >code/model.py
    ar requeue "$job"
    await_said "$job" changed_since attempt=0 job="$job" \
        what="the commit and the uncommitted changes; .*${head:0:12}, with .* ${first:0:12}\$"
    assert_equal "$(attempts commit)" "$first $head"
    assert_equal "$(attempts uncommitted)" 'False True'
    assert_equal "$(attempts changed)" "[] ['commit', 'uncommitted']"
    run -0 ar history "$job"
    assert_match "$output" "at commit ${first:0:12}.*before: the commit and the uncommitted changes"
}

@test "only a change to tracked files counts, and git leaves the repository as it is" {
    once clean
    touch -d yesterday code/model.py
    echo log >code/untracked.out
    before=$(find code/.git -printf '%p %T@ %i\n')
    once touched
    assert_equal "$(find code/.git -printf '%p %T@ %i\n')" "$before"
    printf '\0one' >code/model.py
    touch code/.git/index.lock
    once edited
    once same
    printf '\0two' >code/model.py
    once again
    once argued hush-3141
    assert_equal "$(attempts changed)" "[] [] ['uncommitted'] [] ['uncommitted'] ['command']"
    assert_equal "$(attempts uncommitted)" 'False False True True True True'
    refute_said touched 'changed_since|code_is_at'
}

# bats test_tags=long
@test "a git that hangs delays nothing, and is given up" {
    mkdir bin
    write_script bin/git <<<'echo $$ >"$HOME/git.pid"; exec sleep 600'
    PATH=$WORK/bin:$PATH
    job=$(submit_run --chdir=code --ckpt-dir="$WORK/run" --wrap 'probe --steps 9000 --step-ms 50')
    await_log "$job" 'started at step'
    await test -s git.pid
    ar checkpoint "$job"
    refute is_gone "$(<git.pid)"
    await_said "$job" no_commit why='git did not answer within 20 s'
    is_gone "$(<git.pid)"
    ar stop "$job"
    ar resume "$job" --dry-run
}

@test "no repository, or one with no commit, is no error; a broken one is told of" {
    rm -rf code/.git
    at_home env -C code autoresume run --ckpt-dir="$WORK/run" -- true &>slurm-none.out
    in_git init --quiet
    at_home env -C code autoresume run --ckpt-dir="$WORK/run" -- true &>slurm-empty.out
    for name in none empty; do refute_said "$name" 'no_commit|code_is_at|not_recorded'; done
    echo '[broken' >>code/.git/config
    at_home env -C code autoresume run --ckpt-dir="$WORK/run" -- sh -c \
        'until grep -q "not recorded" ../slurm-broken.out; do sleep .05; done' &>slurm-broken.out
    assert_said broken 1 no_commit why='git says: .*config'
    assert_equal "$(attempts commit)" 'None None None'
}
