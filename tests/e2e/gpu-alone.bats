#!/usr/bin/env bats
# GPUs without Slurm. These run on the stand-in driver, and under `make check-gpu` on a real one.
# shellcheck disable=SC2154,SC2030,SC2031 # toolkit sets $tool; each test has its own $output.

bats_require_minimum_version 1.5.0
load ../cuda/helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    PATH=$STAGE/programs:$PATH
}

teardown() {
    assert_no_misuse
}

# says PATTERN: a line of the last command's output matches.
says() {
    grep -qE -- "$1" <<<"$output"
}

saved_steps() {
    find run -maxdepth 1 -name 'step-*' -printf '%f\n' | sed 's/^step-0*//' | sort -n | xargs
}

two_ranks() {
    RANK=0 WORLD_SIZE=2 gpu-rank "$@" &
    RANK=1 WORLD_SIZE=2 gpu-rank "$@" && wait $!
}

# probe_finds STATUS PATTERN [NAME=VALUE...]: with those settings of the stand-in, for this run only.
probe_finds() {
    local setting
    for setting in "${@:3}"; do steer "${setting%%=*}" "${setting#*=}"; done
    run "-$1" "$GPU_PROBE"
    says "$2"
    for setting in "${@:3}"; do rm "driver/${setting%%=*}"; done
}

# Saves

@test "CUDA: a save neither loads nor initializes the driver, and creates no context" {
    use_any_driver
    run -0 gpu-rank save look load save look init save look use=0 save look leave save look
    says 'the driver is not loaded'
    says 'the driver is not initialized'
    says 'active \[\], none current, 0 measured'
    says 'active \[0\], one current, 1 measured'
    says 'active \[0\], none current, 1 measured'
    [[ $(saved_steps) == '1 2 3 4 5' ]]
    [[ -n ${REAL_GPU-} || $(calls_to created) == 1 ]]
}

@test "CUDA: a save keeps no hold on a context, and one that was ended is no fault" {
    use_any_driver
    run -0 gpu-rank use=0 save release=0 save look
    says 'active \[\], .* 0 measured'
    [[ $(saved_steps) == '1 2' ]]
}

@test "CUDA: a kernel's fault abandons the checkpoint on all ranks, and the one before stands" {
    use_any_driver
    run -0 two_ranks use=0 save 1:fault save
    says '^rank 1: begin failed: .*step 2 was abandoned: rank 1: its GPU 0 reports CUDA_ERROR_ILLEGAL_ADDRESS'
    says '^rank 0: (begin|commit) failed: .*CUDA_ERROR_ILLEGAL_ADDRESS'
    [[ $(saved_steps) == 1 ]]
}

@test "CUDA: a fault is found wherever it is, and whenever it strikes before the commit" {
    use_any_driver
    local deeds
    for deeds in 'use=0 fault leave save' 'own fault save' 'use=0 begin fault commit' \
        'use=0 fault background commit' 'use=0 fault crowd save'; do
        # shellcheck disable=SC2086 # Each word is a deed.
        run -0 gpu-rank $deeds
        says 'failed: .*abandoned: .*CUDA_ERROR_ILLEGAL_ADDRESS'
        [[ -z $(saved_steps) ]]
    done
}

@test "CUDA: a kernel's fault is found whichever call returns it" {
    use_standin
    local call
    for call in cuCtxGetCurrent cuDeviceGetCount cuDeviceGet cuDevicePrimaryCtxGetState cuCtxGetDevice; do
        steer "$call" 700
        run -0 gpu-rank use=0 save
        says 'abandoned: .*CUDA_ERROR_ILLEGAL_ADDRESS'
        rm "driver/$call"
    done
}

@test "CUDA: a driver that could not start, or was started before a fork, fails no save" {
    use_any_driver
    run -0 gpu-rank use=0 fork save
    [[ $(saved_steps) == 1 ]]
    [[ -z ${REAL_GPU-} ]] || return 0
    local error
    for error in 3 100 803; do
        steer cuDeviceGetCount "$error"
        run -0 gpu-rank init save
        says 'committed step'
    done
}

@test "CUDA: measuring spoils no capture of a graph, nor does a save one on a blocking stream" {
    use_any_driver
    run -0 gpu-rank use=0 capture=1 look captured
    says ' 1 measured'
    says 'the capture is whole'
    run -0 gpu-rank use=0 capture=0 save captured
    says 'the capture is whole'
    [[ $(saved_steps) == 1 ]]
}

@test "CUDA: a save during a capture that cannot be foreseen is kept, and names the fix" {
    use_any_driver
    run -0 gpu-rank use=0 capture=1 save
    says '^autoresume: rank 0 saves without checking .* capturing a CUDA graph.*AUTORESUME_GPU_SYNC=off'
    [[ $(saved_steps) == 1 ]]
}

@test "CUDA: a fault on a rank's second device is found" {
    use_standin
    run -0 gpu-rank use=1 fault use=0 save
    says 'its GPU 1 reports CUDA_ERROR_ILLEGAL_ADDRESS'
}

@test "CUDA: with no thread to spare, a save leaves the current context as it was" {
    use_any_driver
    run -0 gpu-rank use=0 crowd save look
    says 'committed step 1'
    says 'active \[0\], one current'
}

@test "CUDA: a copy made before a fault is still committed in the background" {
    use_any_driver
    run -0 gpu-rank use=0 background fault commit
    [[ $(saved_steps) == 1 ]]
}

@test "CUDA: a kernel that never ends fails each save after the time-out, and blocks nothing" {
    use_any_driver
    AUTORESUME_GPU_SYNC=5s run -0 gpu-rank use=0 save spin save save
    says 'step 2 was abandoned: rank 0: its GPU 0 did not finish its work within 5 s. .*AUTORESUME_GPU_SYNC'
    says 'step 3 was abandoned: rank 0: its GPU 0 .*set AUTORESUME_GPU_SYNC=off'
    [[ $(saved_steps) == 1 ]]
    # Two for the first save, and one thread that is left behind.
    [[ -n ${REAL_GPU-} || $(calls_to cuCtxSynchronize) == 3 ]]
}

@test "CUDA: a GPU that was only slow is visited again once the wait for it has ended" {
    use_standin
    steer cuCtxSynchronize slow
    AUTORESUME_GPU_SYNC=1s run -0 gpu-rank use=0 save look
    says 'step 1 was abandoned'
    says ' 1 measured'
}

# bats test_tags=long
@test "CUDA: a program with a resident kernel saves with nothing set, and is warned once" {
    use_any_driver
    run -0 gpu-rank use=0 zero save spin save save
    says '^autoresume: rank 0 saves without checking its GPUs: its GPU 0 .*set AUTORESUME_GPU_SYNC=off'
    [[ $(grep -c 'without checking' <<<"$output") == 1 ]]
    [[ $(grep -c 'committed step' <<<"$output") == 3 ]]
}

@test "CUDA: AUTORESUME_GPU_SYNC=off lets a program with a resident kernel save" {
    use_any_driver
    AUTORESUME_GPU_SYNC=off run -0 gpu-rank use=0 spin save
    [[ $(saved_steps) == 1 ]]
    local value
    for value in 30 0s never; do
        AUTORESUME_GPU_SYNC=$value run -1 gpu-rank save
        says "AUTORESUME_GPU_SYNC=$value is not a length of time; write 90s"
    done
}

@test "CUDA: a device with two contexts is measured once, with what is allocated on it" {
    use_any_driver
    run -0 gpu-rank use=0 own look allocate=256 look
    local mib
    mapfile -t mib < <(grep -oP ' 1 measured, \K\d+' <<<"$output")
    ((mib[1] - mib[0] >= 256))
}

# The probe

@test "CUDA: the probe passes sound devices" {
    use_any_driver
    run -0 "$GPU_PROBE"
    says '^healthy: [0-9]+ GPUs? passed \(.+\)$'
    [[ -n ${REAL_GPU-} || $(calls_to cuLaunchKernel) == 2 ]]
}

@test "CUDA: with no device to use, the probe finds no fault" {
    use_any_driver
    CUDA_VISIBLE_DEVICES='' run -3 "$GPU_PROBE"
    says '^absent: the CUDA driver finds no GPU'
}

@test "CUDA: the probe passes a device on which another process's kernel never ends" {
    use_any_driver
    gpu-rank use=0 spin look linger >rank.out 3>&- &
    until [[ -s rank.out ]]; do sleep 0.2; done
    run "$GPU_PROBE"
    kill $!
    says '^healthy'
}

@test "CUDA: the probe names the device, and what it failed at" {
    use_standin
    local gpu='^faulty: GPU 1 \(Stand-in at 0000:11:00.0\) could not'
    probe_finds 1 '^faulty: the CUDA driver could not start: CUDA_ERROR_UNKNOWN' cuInit=999
    probe_finds 1 "$gpu make a context: CUDA_ERROR_ECC" cuDevicePrimaryCtxRetain.1=214
    probe_finds 1 "$gpu make a context: CUDA_ERROR_UNKNOWN" cuDevicePrimaryCtxRetain.1=999 mode=3
    probe_finds 1 "$gpu make a context: .*(46|UNAVAILABLE)" cuDevicePrimaryCtxRetain.1=46
    probe_finds 1 "$gpu allocate memory: .*(46|UNAVAILABLE)" cuMemAlloc.1=46
    probe_finds 1 "$gpu allocate memory: CUDA error 719$" cuMemAlloc.1=719
    probe_finds 1 "$gpu keep a pattern: word 262143 is " cuMemcpyDtoH.1=corrupt
    probe_finds 1 "$gpu run a kernel: word 261888 is " cuLaunchKernel.1=corrupt
    probe_finds 1 "$gpu run a kernel: CUDA_ERROR_ECC" cuCtxSynchronize.1=214 cuMemAlloc.0=2
    probe_finds 1 '^faulty: GPU 0 \(a\?\[2J at ' name=$'a\e[2J' cuMemAlloc=999
}

@test "CUDA: a device that is full or taken, or lacks a compiler, is not faulty" {
    use_standin
    probe_finds 2 '^untested: GPU 0 .* allocate memory: CUDA_ERROR_OUT_OF_MEMORY' cuMemAlloc.0=2
    probe_finds 2 '^untested: .* make a context' cuDevicePrimaryCtxRetain=2
    probe_finds 2 '^untested: .* make a context' cuDevicePrimaryCtxRetain=46 mode=3
    probe_finds 2 '^untested: .* make a context' cuDevicePrimaryCtxRetain=46 mode=2
    probe_finds 2 '^untested: .* make a context' cuDevicePrimaryCtxRetain=101 mode=3
    probe_finds 2 '^untested: .* make a context' mode=2
    probe_finds 2 '^untested: .* load a kernel' cuModuleLoadData=221
    probe_finds 2 '^untested: the probe died when GPU 0 .* was to run a kernel' cuLaunchKernel=crash
}

@test "CUDA: the probe gives up on a driver that hangs, and leaves no process" {
    use_standin
    steer cuInit hang
    run -1 flock lock "$GPU_PROBE" --timeout=1s
    says '^faulty: the CUDA driver hangs: it did not start within 1(.0)? s$'
    flock --wait 60 lock true
    run -64 "$GPU_PROBE" --timeout=5
    says 'cannot take --timeout=5; usage'
}

@test "CUDA: a node that is slow, but gets on, is not faulty" {
    use_standin
    steer devices 8
    steer cuMemAlloc slow
    run -2 "$GPU_PROBE" --timeout=15s
    says '^untested: the probe had only reached GPU [1-7] .* after 15 s$'
}

@test "CUDA: in a step, a GPU that Slurm gave and the driver lacks is a fault, except under MIG" {
    use_standin
    export SLURMD_NODENAME=n1 SLURM_GPUS_ON_NODE=2 CUDA_VISIBLE_DEVICES=0,1
    probe_finds 0 '^healthy: 1 GPU passed' devices=1
    steer devices 1
    run -0 "$GPU_PROBE" --in-step
    says '^autoresume-gpu-probe: n1 faulty: the CUDA driver finds 1 of the 2 GPUs'
    steer name 'Stand-in MIG 1g.10gb'
    run -0 "$GPU_PROBE" --in-step
    says ' n1 healthy'
}

@test "CUDA: under MPS, neither a server's choice of devices nor its queue is a fault" {
    use_standin
    export SLURMD_NODENAME=n1 SLURM_GPUS_ON_NODE=2 CUDA_VISIBLE_DEVICES=0,1
    export CUDA_MPS_PIPE_DIRECTORY=$PWD
    touch control
    steer devices 1
    run -0 "$GPU_PROBE" --in-step
    says ' n1 healthy'
    steer cuInit hang
    run -2 "$GPU_PROBE" --timeout=1s
    says '^untested: the MPS server did not admit the probe'
}

@test "CUDA: a driver that mismatches the kernel's is the node's fault only if the job did not choose it" {
    use_standin
    LD_LIBRARY_PATH=/none::$PWD/driver/ probe_finds 2 \
        '^untested: .*/driver/libcuda.so.1 does not match .*LD_LIBRARY_PATH' cuInit=803
    steer cuInit 803
    run -1 env LD_LIBRARY_PATH="$PWD" LD_PRELOAD="$PWD/driver/libcuda.so.1" "$GPU_PROBE"
    says '^faulty: the CUDA driver could not start'
}

@test "CUDA: a probe that was built without cuda.h says so where there is a driver" {
    use_any_driver
    run -2 gpu-probe-without-cuda
    says '^untested: autoresume was built without cuda.h; configure it with --with-cuda'
}

# Against NVIDIA's own files

@test "CUDA: ptxas takes our kernels, the probe's for the oldest and the newest GPU that it knows" {
    use_standin
    toolkit bin/ptxas
    local gpu deed
    for deed in fault spin; do
        gpu-rank use=0 "$deed"
        "$tool" --warning-as-error driver/module.ptx
    done
    "$GPU_PROBE"
    for gpu in $("$tool" --help | grep -oP "'\Ksm_\d+(?=')" | sort -uV | sed -n '1p;$p'); do
        "$tool" --warning-as-error --gpu-name "$gpu" -o "$gpu.cubin" driver/module.ptx
    done
    compgen -G 'sm_*.cubin'
}

@test "CUDA: the toolkit's stub has every symbol that we look up, and is taken for no driver" {
    toolkit lib64/stubs/libcuda.so
    ln -s "$tool" libcuda.so.1
    LD_LIBRARY_PATH=$PWD run -3 "$GPU_PROBE"
    says "^absent: the CUDA driver found is the toolkit's stub"
    LD_LIBRARY_PATH=$PWD run -0 gpu-rank load save
    says 'committed step 1'
}

# The example

# assert_resumes PROGRAM: an odd step, since the example's two rows take turns.
assert_resumes() {
    AUTORESUME_CKPT_DIR=whole run -0 "$1" 1000
    local result=${lines[-1]}
    [[ $result == 'wave: finished at step 1000 with state '* ]]
    AUTORESUME_CKPT_DIR=broken run -0 "$1" 333
    [[ ${lines[-1]##* } != "${result##* }" ]]
    AUTORESUME_CKPT_DIR=broken run -0 "$1" 1000
    says '^wave: starting at step 333$'
    [[ ${lines[-1]} == "$result" ]]
    cmp {whole,broken}/step-000001000/state
}

@test "CUDA: the example resumes bit for bit on the stand-in runtime" {
    use_standin
    assert_resumes standin-wave
}

# bats test_tags=long
@test "CUDA: nvcc builds the example, which on a GPU resumes bit for bit" {
    toolkit bin/nvcc
    local include
    touch empty.cu
    [[ $("$tool" -E -o /dev/null empty.cu 2>&1) != *'unsupported GNU version'* ]] ||
        skip "this CUDA toolkit does not support the machine's gcc"
    # A driver cannot compile the PTX of a toolkit that is newer than itself.
    if [[ -n ${REAL_GPU-} && $("$tool" --help) == *"'native'"* ]]; then
        export NVCC_APPEND_FLAGS=-arch=native
    fi
    include=$(dirname "$(find "$STAGE/root" -name autoresume.h)")
    "$tool" -Werror all-warnings -o wave "$STAGE/examples/cuda/wave.cu" -I "$include" \
        -L "$STAGE/lib" -lautoresume -Xlinker -rpath="$STAGE/lib" -L "${tool%/bin/nvcc}/lib"
    if [[ -n ${REAL_GPU-} ]]; then
        assert_resumes ./wave
    else
        CUDA_VISIBLE_DEVICES='' run -1 ./wave 10
        says '^wave: CUDA failed: '
    fi
}
