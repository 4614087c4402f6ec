# What each tier of the tests holds. A bats case with the tag `long`, and a pytest case with that
# mark, are in the long tier; all others are in the default one. Sourced by quickstart.
# shellcheck disable=SC2154 # It sets source_dir, build_dir and scratch.

# Each runs by itself, since their conftest.py files and helper modules share names.
pytest_folders() (
    cd "$source_dir" || exit
    grep -rlE --include='test_*.py' -- "$1" contrib/python/tests tests | xargs dirname | sort -u
)

# python_tests FOLDER MARKS
python_tests() {
    local status=0
    rm -f "$scratch/pytest.xml"
    (cd "$source_dir" && BUILD_DIR=$build_dir AUTORESUME_BIN=$build_dir/autoresume TMPDIR=$scratch/tmp \
        "$PYTHON_ENV/bin/python" -m pytest --quiet -rfEs --junit-xml="$scratch/pytest.xml" \
        -m "$2" "$1") || status=$?
    tally_junit "$PYTHON_ENV/bin/python" "$scratch/pytest.xml" && return "$status"
}

# tap_tests NAME COMMAND...
tap_tests() {
    local status=0
    "${@:2}" | tee "$scratch/tests.tap" || status=$?
    tally_tap "$1" "$scratch/tests.tap" && return "$status"
}

# e2e_tests TAGS
e2e_tests() {
    BUILD_DIR=$build_dir tap_tests e2e "$source_dir/tests/e2e/run" --tap --timing --filter-tags "$1"
}

program_tests() {
    BUILD_DIR=$build_dir tap_tests programs "$source_dir/tests/programs/run" --tap --timing
}

# One build serves for both. Its unit tests are the default tier's, so together they count as one.
sanitized_distcheck() {
    configure_tree "$source_dir/build-distcheck" &&
        VERBOSE=1 quietly make -C "$source_dir/build-distcheck" -j "$(nproc)" distcheck \
            DISTCHECK_CONFIGURE_FLAGS='--enable-werror --enable-sanitizers --with-cuda'
}

many_histories() {
    quietly make -C "$build_dir" tests/unit/sim/histories.test &&
        "$build_dir/tests/unit/sim/histories.test" 1 1000000
}

# One suite after the other: the end-to-end cases have deadlines, which a full machine would miss.
default_tier() {
    local folder
    tally_suite "unit tests" unit_tests "$build_dir"
    for folder in $(pytest_folders 'def test_'); do
        tally_suite "pytest $folder" python_tests "$folder" 'not long'
    done
    tally_suite "end-to-end tests" e2e_tests '!long'
}

long_tier() {
    local folder
    ((EUID == 0)) || die "the long tier builds Debian roots, so it needs root"
    install_missing "${rpm_packages[@]}" "${debootstrap_packages[@]}" "${fuzz_packages[@]}" \
        "${browser_packages[@]}"
    for folder in $(pytest_folders 'mark\.long'); do
        tally_suite "pytest $folder" python_tests "$folder" long
    done
    tally_suite "end-to-end tests" e2e_tests long
    tally_suite "real programs" program_tests
    tally_suite "the short set on the other Slurms" "$source_dir/tests/versions/run" --short 24.11 26.05
    tally_suite "cgroup v2, in an emulated machine" tap_tests vm "$source_dir/tests/vm/run"
    tally_suite "a cluster of virtual machines" tap_tests cluster make -s -C "$build_dir" check-cluster
    tally_suite "packages" "$source_dir/tests/packages/run"
    tally_check "make distcheck, with the unit tests under ASan and UBSan" sanitized_distcheck
    tally_check "a million simulated histories" many_histories
    tally_check "fuzzing the checkpoint parsers" "$source_dir/tests/fuzz/run" 10
    tally_check "the chaos run" make -s -C "$build_dir" chaos
}
