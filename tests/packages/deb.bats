#!/usr/bin/env bats
# The debs in $PACKAGES, as an admin meets them. tests/packages/run gives these cases a throwaway
# root, and each goes on from where the last one ended.

bats_require_minimum_version 1.5.0
load links

SANDBOX=$BATS_TEST_DIRNAME/../../contrib/sandbox
BOX=/tmp/box
EXAMPLES=/usr/share/doc/autoresume/examples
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

@test "the library installs alone, with nothing of Slurm's or of the plugin" {
    apt-get install --yes "$PACKAGES"/libautoresume{0,-dev}_*.deb
    [[ -f /usr/include/autoresume.h ]]
    ldconfig --print-cache | grep -F libautoresume.so.0
    run -1 dpkg-query --show '*slurm*' autoresume
    dpkg --listfiles libautoresume0 libautoresume-dev >"$BATS_TEST_TMPDIR/files"
    run -1 grep -E '/slurm/|/libexec/|/bin/|\.la$' "$BATS_TEST_TMPDIR/files"
}

@test "the plugin's package brings all that its programs need, and holds none of the library" {
    apt-get install --yes "$PACKAGES"/autoresume_*.deb
    run -0 find /usr/bin/autoresume /usr/libexec/autoresume /usr/lib/*/slurm -type f -exec ldd {} +
    [[ $output != *'not found'* ]]
    autoresume --help
    [[ -f $EXAMPLES/autoresume.yaml && ! -e /etc/autoresume.yaml ]]
    assert_links_work /usr/share/doc/autoresume
    dpkg --listfiles autoresume >"$BATS_TEST_TMPDIR/files"
    run -1 grep -E 'libautoresume|/include/|/man3/|\.(la|pc)$' "$BATS_TEST_TMPDIR/files"
}

@test "it accepts any Slurm of its own series, and no other" {
    slurm='slurm-wlm-basic-plugins'
    series=$(dpkg-query --show --showformat='${Version}' $slurm | grep -oE '^[0-9]+\.[0-9]+')
    [[ $(dpkg-query --show --showformat='${Version}' autoresume) == *"+slurm$series" ]]
    # A stand-in for another Slurm is an empty package that has only its name and version.
    for answer in "$series.99 keeps" "$((${series%.*} + 1)).02.0 removes" "21.08.8 removes"; do
        read -r version outcome <<<"$answer"
        cd "$BATS_TEST_TMPDIR"
        mkdir -p "$version/DEBIAN"
        printf '%s\n' "Package: $slurm" "Version: $version" "Architecture: $(dpkg --print-architecture)" \
            'Maintainer: none' 'Description: stand-in' >"$version/DEBIAN/control"
        dpkg-deb --build "$version"
        run -0 apt-get install --simulate --allow-downgrades "./$version.deb"
        if [[ $output == *'Remv autoresume '* ]]; then seen=removes; else seen=keeps; fi
        [[ $seen == "$outcome" ]]
    done
}

@test "it is off until an admin links its line into Slurm's folder" {
    # shellcheck source=contrib/setup/debian-packages.bash
    source "$BATS_TEST_DIRNAME/../../contrib/setup/debian-packages.bash"
    apt-get install --yes "${slurm_packages[@]}" "${sandbox_packages[@]}"
    "$SANDBOX" start "$BOX" --owner="$BATS_ROOT_PID" --conf=PlugStackConfig=/etc/slurm/plugstack.conf
    run ! as_user sbatch --test-only --auto-resume --wrap=true
    [[ $output == *"unrecognized option '--auto-resume'"* ]]

    ln -s /usr/share/autoresume/plugstack.conf "$SWITCH"
    as_user sbatch --test-only --auto-resume --wrap=true
    as_user autoresume doctor
}

@test "the demo job, built from the packages alone, outlives its limit and a reinstallation" {
    apt-get install --yes gcc libc6-dev pkg-config
    cd "$BOX/home"
    read -ra flags < <(pkg-config --cflags --libs autoresume)
    cc -O2 -o trainer "$EXAMPLES"/trainer*.c "${flags[@]}" -lm
    job=$(as_user sbatch --parsable --output=job.log --time=5 --ckpt-dir=run --ckpt-lead=292s \
        "$EXAMPLES/trainer.sbatch" --steps 200 --step-ms 100)
    await grep -qs 'autoresume: attempt 0' job.log
    apt-get install --yes --reinstall "$PACKAGES"/*.deb
    await has_ended "$job"
    cat job.log
    [[ $(state_of "$job") == COMPLETED ]]
    grep 'autoresume: attempt 1 .* is offered' job.log
    unbroken=$(cd "$BATS_TEST_TMPDIR" && "$OLDPWD/trainer" --steps 200 --step-ms 0 | grep '^result: ')
    [[ $(grep '^result: ' job.log) == "$unbroken" ]]
    [[ $(as_user autoresume latest run) == "$BOX"/home/run/step-* ]]
}

@test "removing it leaves no file, and other jobs run though the link was forgotten" {
    apt-get purge --yes autoresume libautoresume0 libautoresume-dev
    [[ -z $(find /usr /etc -name '*autoresume*' ! -path "$SWITCH") && -L $SWITCH ]]
    run -0 as_user srun --nodes=3 echo fine
    [[ $output == $'fine\nfine\nfine' ]]
}
