#!/usr/bin/env bats
# What `make install` puts where, and what the installed parts need and export.
load helpers

needed() {
    readelf --dynamic "$1" | grep -oP 'NEEDED.*\[\K[^]]+' | grep -v '^ld-linux' | paste -sd ' '
}

exported() {
    nm --dynamic --defined-only "$1" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort
}

@test "the plugin, the agent and the library need libc only" {
    for file in "$PLUGIN" "$STAGE/libexec/autoresume-agent" "$STAGE/lib/libautoresume.so"; do
        assert_equal "$(needed "$file")" libc.so.6 "what $file needs"
    done
}

@test "the library exports what its header declares, and the plugin only what Slurm looks for" {
    header=$(find "$STAGE/root" -name autoresume.h)
    declared=$(grep -oP '^\w.*\b\Kautoresume_\w+(?=\()' "$header" | sort)
    assert_match "$declared" autoresume_attach
    assert_equal "$(exported "$STAGE/lib/libautoresume.so")" "$declared"

    exported "$PLUGIN" >symbols
    grep -x slurm_spank_task_init symbols
    refute grep -vE '^(slurm_spank_[a-z_]+|(spank_)?plugin_(name|type|version))$' symbols
    # Exporting one of these costs every job on the cluster a process.
    refute grep -E 'job_(prolog|epilog)' symbols
}

# bats test_tags=long
@test "an installation with --prefix and DESTDIR runs a job whose program pkg-config built" {
    heavy
    prefix=$WORK/prefix
    # A tree that is configured in place cannot be built elsewhere, so this builds a release of it.
    make -C "$BUILD_DIR" distdir distdir="$WORK/source" >make.log
    run -1 env --chdir=source ./configure --with-slurm="$WORK/other"
    assert_match "$output" "$WORK/other/include/slurm/spank.h is missing; give --with-slurm"
    slurm=$(realpath "$(command -v sbatch)")
    (cd source && ./configure --prefix="$prefix" --with-slurm="${slurm%/*/*}" CFLAGS=-O0 &&
        make -j2 install DESTDIR="$WORK/package") >>make.log
    [[ ! -e $prefix ]]
    assert_silent find package ! -type d ! -path "package$prefix/*"
    mv "package$prefix" "$prefix"
    rm -rf source
    [[ -f $prefix/lib/slurm/autoresume.so && -x $prefix/bin/autoresume ]]

    read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs autoresume)
    cc -o trainer "$EXAMPLES"/trainer*.c "${flags[@]}" -lm
    assert_match "$(ldd trainer)" "$prefix/lib/libautoresume"
    unbroken=$(./trainer --steps 80 --step-ms 0 | grep '^result: ')

    PLUGIN=$prefix/lib/slurm/autoresume.so private_sandbox
    job=$(submit_short "$EXAMPLES/trainer.sbatch" --steps 80 --step-ms 100)
    await_event "$job" requeue
    lift_limit "$job"
    await_state "$job" COMPLETED
    assert_log_count "$job" "^$unbroken\$" 1
}
