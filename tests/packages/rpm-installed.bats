#!/usr/bin/env bats
# The rpms in $PACKAGES, built for Slurm $SERIES, as an admin meets them. tests/packages/run gives
# these cases a throwaway Debian root, and each goes on from where the last one ended.

bats_require_minimum_version 1.5.0
load links
load life

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    rpms=("$PACKAGES"/*."$(rpm --eval %_arch)".rpm)
    libdir=$(rpm --eval %_libdir)
}

# Debian's rpm knows nothing of what dpkg has installed. So a stand-in, which has no files, tells it
# of the system's libraries, and of a Slurm of the given version.
claim_slurm() {
    {
        printf '%s\n' 'Name: slurm' "Version: $1" 'Release: 1' 'Summary: stand-in' 'License: none'
        rpm --query --package --requires "${rpms[@]}" | grep -E '^(/|lib|ld|rtld)' |
            grep -v autoresume | sed 's/^/Provides: /'
        printf '%s\n' %description %files
    } >slurm.spec
    rpmbuild -bb --quiet --define "_topdir $PWD/$1" slurm.spec
    rpm --upgrade --oldpackage "$1"/RPMS/*/*.rpm
}

@test "rpm installs them beside a Slurm of their series, and of no other" {
    for version in 21.08.8 "$((${SERIES%.*} + 1)).02.0"; do
        claim_slurm "$version"
        run ! rpm --install "${rpms[@]}"
        [[ $output == *'slurm '[\<\>]*' is needed by autoresume-'* && ! -e /usr/bin/autoresume ]]
    done
    claim_slurm "$SERIES.99"
    echo "$libdir" >/etc/ld.so.conf.d/rpm.conf # Debian's loader does not look there by itself
    rpm --install "${rpms[@]}"
    rpm --verify autoresume autoresume-libs autoresume-devel
    ldconfig --print-cache | grep -F "$libdir/libautoresume.so.0"
    assert_programs_run "$libdir/slurm"
    assert_links_work /usr/share/doc/autoresume*
}

@test "the rpm's plugin is off until an admin links its line into Slurm's folder" {
    install_slurm
    assert_off_until_linked
}

@test "the demo job, built from the rpms alone, outlives its limit and a reinstallation" {
    examples=$(dirname "$(rpm --query --list autoresume | grep '/trainer\.sbatch$')")
    export PKG_CONFIG_PATH=$libdir/pkgconfig
    assert_demo_outlives "$examples" rpm --reinstall "${rpms[@]}"
}

@test "erasing them leaves no file, and other jobs run though the link was forgotten" {
    rpm --erase autoresume autoresume-libs autoresume-devel
    assert_removed
}
