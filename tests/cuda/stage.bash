# Stages the build for the cases of gpu-alone.bats. Sourced by check-gpu and bundle/pack.

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# stage_for_gpus DIR
stage_for_gpus() {
    local tool version output
    [[ -n ${CUDA_PREFIX-} ]] || die "this tree has no CUDA support; configure it with --with-cuda=PREFIX"
    for tool in bats patchelf; do
        command -v "$tool" >/dev/null || die "$tool is missing; install it"
    done
    version=$(bats --version)
    printf '%s\n' 'Bats 1.8.0' "$version" | sort -CV || die "$version is too old; install 1.8 or later"
    output=$("${MAKE:-make}" stage-e2e STAGE="$1" 2>&1) ||
        die "staging failed:"$'\n'"$(tail -n 30 <<<"$output")"
}
