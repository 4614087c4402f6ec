#!/usr/bin/env bats
# The archive $BUNDLE, in a clean root with no network, no Slurm and no GPU. $PYTHON_ENV has PyTorch.

bats_require_minimum_version 1.5.0

setup() {
    [[ ! -e $PYTHON_ENV/pyvenv.cfg ]] || skip "does not apply to a venv, which needs the host's Python"
    cd "$BATS_TEST_TMPDIR" || return
    tar -xf "$BUNDLE"
    chmod 1777 .
}

# As a user who is in somebody's job.
# shellcheck disable=SC2016 # The inner shell expands these.
offline() {
    "$BATS_TEST_DIRNAME/../../contrib/setup/debian-root" forky --with=iproute2,procps \
        --write="$PWD" --read="$PYTHON_ENV" --env=PYTHON="$PYTHON_ENV/bin/python" \
        --env=SLURM_JOB_ID=7 --env=SLURM_PROCID=1 --env=SLURM_NTASKS=2 -- \
        unshare --net sh -ec 'ip link set lo up; mount --bind "$0" /mnt; cd /mnt
            HOME=/mnt exec setpriv --reuid=65534 --regid=65534 --clear-groups "$@"' "$PWD" "$@"
}

@test "it is under 32 MiB, runs every suite, and says that no real GPU was tested" {
    (($(stat -c %s "$BUNDLE") < 32 << 20))
    run -0 offline gpu-bundle/run
    grep -q '^No real GPU was tested' gpu-report.txt
    [[ $(grep -c '^passed: .* on cpu' gpu-report.txt) == 9 ]]
    grep -q '^ok .* the example resumes bit for bit on the stand-in runtime$' gpu-report.log
    [[ ${lines[-1]} == *' passed, 0 failed, '* ]]
}

@test "a resume that loses the random generators is reported, as is a suite that cannot run" {
    printf '\ndef restore(state): pass\n' >>gpu-bundle/python/autoresume/_random.py
    sed -i 's/ or list(KINDS)/ or ["loop"]/' gpu-bundle/tests/cuda/resumes.py
    rm gpu-bundle/tests/e2e/gpu-alone.bats
    run -1 offline gpu-bundle/run
    grep -q '^FAILED: .* ends with other weights' gpu-report.txt
    [[ ${lines[-1]} == '0 passed, 2 failed, '* ]]
}
