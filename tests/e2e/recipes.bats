#!/usr/bin/env bats
# What recipes change for programs that are given only the two flags. The programs are stand-ins.
# shellcheck disable=SC2016 # The scripts expand these.

load helpers
load unchanged
load faults
load manual
load run

setup() {
    e2e_setup
    as_user mkdir -p home/.config/autoresume
    # As the real one does, it ignores USR1 by a handler, and exits 1 once it has saved on TERM.
    cat >gmx <<'END'
#!/usr/bin/env python3
import os, signal, sys, time
asked = []
signal.signal(signal.SIGTERM, lambda *_: asked.append(True))
signal.signal(signal.SIGUSR1, lambda *_: print("got USR1", flush=True))
if os.environ["AUTORESUME_CHECKPOINT"]:
    print("loaded", open(os.environ["AUTORESUME_CHECKPOINT"]).read())
    sys.exit(0)
while not asked and not os.path.exists("finish"):
    time.sleep(0.1)
if asked:
    with open(f"run/{os.getpid()}.tmp", "w") as draft:
        draft.write("state")
    os.rename(draft.name, "run/state-1.txt")
sys.exit(len(asked))
END
    chmod 755 gmx
}

own_recipes() {
    cat >home/.config/autoresume/recipes.yaml
}

# start_run ARGUMENT...: of autoresume run, as the run `a`, with the test's own home.
start_run() {
    start a env HOME="$PWD/home" autoresume run --time=5m "${SHORT[@]}" \
        --ckpt-pattern='state-*.txt' "$@"
}

@test "each rank of a known program gets its recipe's signal, and may exit 1 once it has saved" {
    write_script train.sh <<<'srun -n2 ./gmx mdrun && echo "training is done"'
    job=$(submit_short -n2 --ckpt-pattern='state-*.txt' train.sh)
    await_one_resume "$job"
    assert_said "$job" signal_sent signal=TERM whom='gmx .*@by_recipe.*, gmx .*@by_recipe.*'
    assert_event "$job" recipe detail=gromacs
    assert_log_count "$job" '^loaded state' 2
    refute_log "$job" 'got USR1'
    refute_said "$job" signal_harms
    assert_done_once "$job"
}

@test "a signal that the user names outranks the recipe's" {
    start_run --ckpt-signal=USR1 -- ./gmx mdrun
    await_log a '^got USR1'
    assert_said a signal_sent signal=USR1
    kill -INT "$(<a.pid)"
}

@test "the manual's recipe gives a user's program its signal" {
    manual_block docs/unchanged-programs.md 'mysim:' | own_recipes
    cp "$JOBS/saves-on.py" simulate.py
    start_run -- ./simulate.py USR2
    await_log a 'listening from step [1-9]'
    touch finish
    await_code a 0
    assert_said a by_recipe recipe=mysim signal=USR2
}

@test "a program whose recipe has no signal is watched, whatever it catches" {
    own_recipes <<<'gromacs: {signal: none}'
    start_run -- ./gmx mdrun
    await_said a watching
    touch finish
    await_code a 0
    refute_said a signal_sent
}

@test "a timer on the command line is met with the option to add" {
    start_run --ckpt-signal=none -- ./gmx mdrun -maxh 1 -deffnm run/md
    await_said a own_timer recipe=gromacs timer=-maxh file="$PWD/run/md.gro"
    touch finish
    await_code a 0
}

@test "so is one in the program's input" {
    mv gmx lmp
    echo 'timer timeout 1:00:00' >in.melt
    start_run -- ./lmp -in in.melt
    await_said a own_timer recipe=lammps timer='timer timeout 1:00:00' file=FILE
    touch finish
    await_code a 0
}

@test "an option that would spoil the resume is warned of" {
    start_run -- ./gmx mdrun -nsteps 100
    await_code a 0
    assert_said a recipe_warning recipe=gromacs what='.*-nsteps.*'
}

@test "a bad file of recipes refuses a submission, and ends no run that is under way" {
    write_script train.sh <<<'echo "mine: {singal: HUP}" >~/.config/autoresume/recipes.yaml
        exec ./gmx mdrun'
    start_run -- ./train.sh
    await_code a 0
    assert_said a bad_recipes
    assert_log a '^loaded state'
    run as_user env HOME="$PWD/home" sbatch --auto-resume train.sh
    assert_equal "$status" 1
    assert_match "$output" 'recipes.yaml, line 1: mine has no key singal; the nearest is signal'
}
