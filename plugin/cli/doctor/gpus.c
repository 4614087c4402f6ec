/* Runs the GPU health probe on this machine. */
#include <stdlib.h>
#include <string.h>

#include "cli/doctor/doctor.h"
#include "gpu/check.h"
#include "launch/starter.h"

/* With no plugin to say where its programs are, the command's own will do. */
static bool find_probe(struct exam *exam)
{
    if (*exam->programs)
        return true;
    if (launch_find_program(PROGRAM_GPU_PROBE, exam->programs) < 0)
        return false;
    *strrchr(exam->programs, '/') = '\0';
    return true;
}

void check_gpus(struct exam *exam)
{
    struct gpu_result result;
    if (!find_probe(exam)) {
        finding(exam, LEVEL_SKIPPED, "install all of autoresume", "the probe is missing");
        return;
    }
    gpu_check(exam->programs, &result);
    if (result.health == GPU_HEALTHY)
        finding(exam, LEVEL_OK, NULL, "%s", result.text);
    else if (result.health == GPU_FAULTY)
        finding(exam, LEVEL_PROBLEM,
                "empty and drain this node, then look at nvidia-smi and at the kernel's log", "%s",
                result.text);
    else if (result.health == GPU_UNTESTED)
        finding(exam, LEVEL_WARNING,
                "run this again while the devices are free, from a build that had cuda.h", "%s",
                result.text);
    else if (getenv("SLURM_JOB_GPUS") || getenv("SLURM_STEP_GPUS"))
        finding(exam, LEVEL_WARNING,
                "if they are NVIDIA's, look at this node's driver and at gres.conf",
                "Slurm gave this job GPUs, but the probe finds none: %s", result.text);
    else
        finding(exam, LEVEL_SKIPPED, "srun --gpus=1 autoresume doctor", "%s", result.text);
}
