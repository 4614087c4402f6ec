#!/usr/bin/env bats
# The debs in $PACKAGES, as an admin meets them. tests/packages/run gives these cases a throwaway
# root, and each goes on from where the last one ended.

bats_require_minimum_version 1.5.0
load links
load life

EXAMPLES=/usr/share/doc/autoresume/examples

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
    assert_programs_run /usr/lib/*/slurm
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
    install_slurm
    assert_off_until_linked
}

@test "the demo job, built from the packages alone, outlives its limit and a reinstallation" {
    assert_demo_outlives "$EXAMPLES" apt-get install --yes --reinstall "$PACKAGES"/*.deb
}

@test "removing it leaves no file, and other jobs run though the link was forgotten" {
    apt-get purge --yes autoresume libautoresume0 libautoresume-dev
    assert_removed
}
