# Stages the build for the cases of gpu-alone.bats. Sourced by check-gpu and bundle/pack.

# shellcheck source=contrib/setup/host.bash
source "$(dirname "${BASH_SOURCE[0]}")/../../contrib/setup/host.bash"

# stage_for_gpus DIR
stage_for_gpus() {
    local tool version
    [[ -n ${CUDA_PREFIX-} ]] || die "this tree has no CUDA support; configure it with --with-cuda=PREFIX"
    for tool in bats patchelf; do
        command -v "$tool" >/dev/null || die "$tool is missing; install it"
    done
    version=$(bats --version)
    printf '%s\n' 'Bats 1.8.0' "$version" | sort -CV || die "$version is too old; install 1.8 or later"
    quietly "${MAKE:-make}" stage-e2e STAGE="$1" || die "staging failed"
}
