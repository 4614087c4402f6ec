/* Starts the health probe through srun. Runs as the job's user, in the coordinator.
 *
 * The agents of a step that has failed are gone, and a node's other agents may be confined to some
 * of its GPUs. A new step reaches every node, and Slurm gives it the job's devices. */
#include "cluster/gpu_step.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "gpu/result.h"
#include "launch/gpu_variables.h"
#include "launch/launch.h"
#include "util/files.h"
#include "util/text.h"

#define USUAL_PATH "/usr/local/bin:/usr/bin"

struct strings {
    char *at[32];
    size_t count;
    bool incomplete;
};

__attribute__((format(printf, 2, 3))) static void add(struct strings *list, const char *format, ...)
{
    va_list args;
    char *text;
    va_start(args, format);
    if (list->count + 1 < COUNT_OF(list->at) && vasprintf(&text, format, args) >= 0)
        list->at[list->count++] = text;
    else
        list->incomplete = true;
    va_end(args);
}

static void free_strings(struct strings *list)
{
    while (list->count > 0)
        free(list->at[--list->count]);
}

/* A relative entry of PATH would be taken from our folder, and not from the script's. */
static bool can_run(const char *path)
{
    return *path == '/' && access(path, X_OK) == 0;
}

static int find_probe(char path[PATH_MAX])
{
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) <= 0)
        return -1;
    return files_beside(path, self, PROGRAM_GPU_PROBE);
}

/* Without the coordinator's contact, our plugin leaves the step alone. */
static void add_variables(struct strings *variables)
{
    static const char *const ours[] = { "SLURM_CONF", "SLURM_CONF_SERVER" };
    for (size_t i = 0; i < COUNT_OF(ours); i++) {
        if (getenv(ours[i]))
            add(variables, "%s=%s", ours[i], getenv(ours[i]));
    }
    for (size_t i = 0; i < COUNT_OF(gpu_variables); i++) {
        char name[64];
        text_format(name, sizeof name, GPU_VARIABLE_PREFIX "%s", gpu_variables[i]);
        if (getenv(name))
            add(variables, "%s=%s", gpu_variables[i], getenv(name));
    }
}

static void add_options(struct strings *arguments, uint32_t job, const struct gpu_share *share)
{
    static const char *const always[] = {
        "--job-name=autoresume-gpu-probe",
        "--overlap", /* a hung step still holds the job's CPUs and GPUs */
        "--whole",
        "--mpi=none",
        "--chdir=/",
        "--input=none",
        "--quiet",
        /* One node's trouble must not end the others' tasks, whatever the site's defaults. */
        "--no-kill",
        "--kill-on-bad-exit=0",
        "--wait=0",
    };
    for (size_t i = 0; i < COUNT_OF(always); i++)
        add(arguments, "%s", always[i]);
    add(arguments, "--jobid=%" PRIu32, job);
    add(arguments, "--nodelist=%s", share->nodes);
    add(arguments, "--nodes=%" PRIu32, share->node_count);
    add(arguments, "--ntasks=%" PRIu32, share->node_count * share->tasks);
    add(arguments, "--ntasks-per-node=%" PRIu32, share->tasks);
    /* Left to itself, the step would get only some GPUs of a job with --gpus or --gpus-per-task. */
    if (share->tasks == 1) {
        add(arguments, "--gres=gpu:%" PRIu32, share->gpus);
    } else {
        add(arguments, "--gpus-per-task=1");
        add(arguments, "--overcommit");
    }
}

int gpu_step_run(uint32_t job, const struct gpu_share *share, msec_t patience, child_reader *reader,
                 void *context, struct fault *fault)
{
    char srun[PATH_MAX];
    char probe[PATH_MAX];
    if (!files_search(getenv(GPU_VARIABLE_PREFIX "PATH"), "srun", can_run, srun) &&
        !files_search(USUAL_PATH, "srun", can_run, srun))
        return fault_set(fault, ENOENT, "srun is not on the PATH that the job was submitted with");
    if (!share->nodes || find_probe(probe) < 0)
        return fault_errno(fault, "cannot start " PROGRAM_GPU_PROBE);

    struct strings arguments = { 0 };
    struct strings variables = { 0 };
    add(&arguments, "%s", srun);
    add_options(&arguments, job, share);
    add(&arguments, "%s", probe);
    add(&arguments, "--in-step");
    add_variables(&variables);
    int result = 0;
    if (arguments.incomplete || variables.incomplete ||
        child_run(arguments.at, variables.at, patience, reader, context) < 0)
        result = fault_errno(fault, "cannot run %s", srun);
    free_strings(&arguments);
    free_strings(&variables);
    return result;
}
