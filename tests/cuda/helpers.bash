# What the tests of GPUs share. With REAL_GPU set they use the machine's driver, not the stand-in.

export GPU_PROBE=$STAGE/libexec/autoresume-gpu-probe

# Under srun or mpirun, each program of the tests would take itself for a rank of that step, and
# `autoresume run` would requeue that job.
forget_launchers() {
    unset "${!AUTORESUME_@}" "${!SLURM_@}" "${!OMPI_COMM_@}" "${!MV2_COMM_@}" "${!PMI@}" \
        RANK LOCAL_RANK WORLD_SIZE
}

need_cuda() {
    [[ -e $STAGE/programs/gpu-rank ]] || skip "built without cuda.h"
}

# Puts the stand-in driver in ./driver, for this shell and its jobs.
use_standin() {
    need_cuda
    [[ -z ${REAL_GPU-} ]] || skip "only the stand-in for CUDA can be made to do this"
    mkdir -m 777 driver
    cp "$STAGE/programs/standin-libcuda" driver/libcuda.so.1
    install -m 666 /dev/null driver/calls
    install -m 666 /dev/null driver/module.ptx
    export LD_LIBRARY_PATH=$PWD/driver
    unset CUDA_VISIBLE_DEVICES
}

use_any_driver() {
    [[ -n ${REAL_GPU-} ]] || use_standin
}

# steer NAME VALUE: see standin/standin.h.
steer() {
    echo "$2" >driver/.new
    mv driver/.new "driver/$1"
}

# calls_to NAME: how often the stand-in has been asked that.
calls_to() {
    grep -cx -- "$1" driver/calls || true
}

assert_no_misuse() {
    ! grep -s MISUSE driver/calls
}

# toolkit FILE: sets $tool to that file under CUDA_PREFIX, or else the build's.
toolkit() {
    tool=${CUDA_PREFIX:-$(sed -n 's/^CUDA_PREFIX = //p' "$BUILD_DIR/Makefile")}/$1
    [[ -e $tool ]] || skip "the CUDA toolkit has no $1"
}
