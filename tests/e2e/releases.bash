# Release 0.1.0 beside today's build; a .bats file loads it after helpers and faults.

OLD=$STAGE/0.1.0
OLD_COMMIT=d188c05

# Builds it for this Slurm, once for all tests. $OLD then has root/, lib/ and probe.
build_old_release() {
    git -C "$SOURCE_DIR" cat-file -e "$OLD_COMMIT" || skip "this copy of the tree has no git history"
    (
        flock 9
        [[ ! -e $OLD/probe ]] || exit 0
        heavy
        rm -rf "$OLD" && mkdir -p "$OLD/source" && cd "$OLD/source" || exit
        compile_old_release &>../build.log || { tail -n 30 ../build.log && false; }
    ) 9>"$STAGE/locks/0.1.0"
}

# It gets today's folders, so that today's files land on its own.
compile_old_release() {
    local slurm folders
    slurm=$(realpath "$(command -v sbatch)")
    # shellcheck disable=SC2016 # make expands these.
    mapfile -t folders < <(make -s --no-print-directory -C "$BUILD_DIR" -f Makefile -f - folders <<<'folders:
	@printf "%s\n" $(foreach name,prefix bindir libdir libexecdir sysconfdir,--$(name)=$($(name)))')
    git -C "$SOURCE_DIR" archive "$OLD_COMMIT" | tar -x && autoreconf --install &&
        ./configure --disable-dependency-tracking --with-slurm="${slurm%/*/*}" "${folders[@]}" CFLAGS=-O0 &&
        make install tests/e2e/probe DESTDIR="$OLD/root" &&
        ln -s "$(readlink "$STAGE/lib")" "$OLD/lib" &&
        patchelf --set-rpath "$OLD/lib" --output "$OLD/probe" tests/e2e/.libs/probe &&
        chmod 755 "$OLD/probe"
}

# install_release ROOT: as a package manager does, with a new file renamed over each old one.
install_release() {
    local file
    while read -r file; do
        mkdir -p "$WORK/root/${file%/*}"
        cp -P "$1/$file" "$WORK/root/$file.new"
        mv -T "$WORK/root/$file.new" "$WORK/root/$file"
    done < <(cd "$1" && find . ! -type d)
}

# A cluster for this test, with release 0.1.0 installed under $WORK/root.
old_cluster() {
    build_old_release
    install_release "$OLD/root"
    PLUGIN=$WORK/$(readlink "$STAGE/lib")/slurm/autoresume.so own_cluster "$(best_tracker)" "$@"
}

upgrade() {
    install_release "$STAGE/root"
}

# assert_release old|new PID: by the contents of the program that the process runs.
assert_release() {
    local name programs=$STAGE
    [[ $1 == new ]] || programs=$OLD
    name=$(readlink "/proc/$2/exe")
    name=${name##*/} name=${name% (deleted)}
    cmp -s "/proc/$2/exe" "$programs/$(readlink "$STAGE/libexec")/$name" ||
        fail "process $2 is not the $1 $name"
}

# agent_of JOB RANK: the agent of a probe that srun started.
agent_of() {
    awk '$1 == "PPid:" { print $2 }' "/proc/$(probe_pid "$1" "$2")/status"
}

# Makes run/ a folder that 0.1.0 wrote: three attempts of two probes, up to step 236. Only the path
# in its events was changed. The link and the empty folders are made here, as git or a release
# tarball would lose them.
old_folder() {
    cp -R "$SOURCE_DIR/tests/releases/0.1.0-folder" run
    chmod -R u+w,a+rX run
    mkdir run/.autoresume/{saving,pruning,trash}
    ln -s step-000000236 run/latest
    ((EUID)) || chown -hR "$SANDBOX_USER:" run
}
