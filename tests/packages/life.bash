# shellcheck shell=bash disable=SC2154 # bats sets $output.
# The stages of an installed package's life, whatever its format. They change the system.

SANDBOX=$BATS_TEST_DIRNAME/../../contrib/sandbox
BOX=/tmp/box
SWITCH=/etc/slurm/plugstack.conf.d/autoresume.conf

setup_file() {
    [[ -n ${PACKAGES-} && ! -e /usr/bin/sbatch ]] || {
        echo "these cases change the system that they run on; use tests/packages/run" >&2
        return 1
    }
    apt-get update
}

teardown_file() {
    [[ ! -f $BOX/sandbox.state ]] || "$SANDBOX" stop "$BOX"
}

as_user() {
    (cd "$BOX/home" && "$SANDBOX" run "$BOX" -- "$@")
}

# await COMMAND...
await() {
    local end=$((SECONDS + 300))
    until "$@"; do
        ((SECONDS < end)) || { echo "still false after 300 s: $*" && cat "$BOX"/home/*.log && false; }
        sleep 0.5
    done
}

state_of() {
    as_user squeue --noheader --states=all --jobs="$1" --format=%T
}

has_ended() {
    [[ ! $(state_of "$1") =~ ^(PENDING|RUNNING|COMPLETING|REQUEUED)$ ]]
}

install_slurm() {
    # shellcheck source=contrib/setup/debian-packages.bash
    source "$BATS_TEST_DIRNAME/../../contrib/setup/debian-packages.bash"
    apt-get install --yes "${slurm_packages[@]}" "${sandbox_packages[@]}"
}

# assert_programs_run PLUGIN_DIR
assert_programs_run() {
    run -0 find /usr/bin/autoresume /usr/libexec/autoresume "$@" -type f -exec ldd {} +
    [[ $output != *'not found'* ]]
    autoresume --help
}

assert_off_until_linked() {
    "$SANDBOX" start "$BOX" --owner="$BATS_ROOT_PID" --conf=PlugStackConfig=/etc/slurm/plugstack.conf
    run ! as_user sbatch --test-only --auto-resume --wrap=true
    [[ $output == *"unrecognized option '--auto-resume'"* ]]

    ln -s /usr/share/autoresume/plugstack.conf "$SWITCH"
    as_user sbatch --test-only --auto-resume --wrap=true
    as_user autoresume doctor
}

# assert_demo_outlives EXAMPLES COMMAND...: its limit, and that command in its first attempt.
assert_demo_outlives() {
    local flags job unbroken
    apt-get install --yes gcc libc6-dev pkg-config
    cd "$BOX/home" || return
    read -ra flags < <(pkg-config --cflags --libs autoresume)
    cc -O2 -o trainer "$1"/trainer*.c "${flags[@]}" -lm
    job=$(as_user sbatch --parsable --output=job.log --time=5 --ckpt-dir=run --ckpt-lead=292s \
        "$1/trainer.sbatch" --steps 200 --step-ms 100)
    await grep -qs 'autoresume: attempt 0' job.log
    "${@:2}"
    await has_ended "$job"
    cat job.log
    [[ $(state_of "$job") == COMPLETED ]]
    grep 'autoresume: attempt 1 .* is offered' job.log
    unbroken=$(cd "$BATS_TEST_TMPDIR" && "$OLDPWD/trainer" --steps 200 --step-ms 0 | grep '^result: ')
    [[ $(grep '^result: ' job.log) == "$unbroken" ]]
    [[ $(as_user autoresume latest run) == "$BOX"/home/run/step-* ]]
}

assert_removed() {
    [[ -z $(find /usr /etc -name '*autoresume*' ! -path "$SWITCH") && -L $SWITCH ]]
    run -0 as_user srun --nodes=3 echo fine
    [[ $output == $'fine\nfine\nfine' ]]
}
