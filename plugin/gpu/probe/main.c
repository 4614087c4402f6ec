/* autoresume-gpu-probe: says whether this machine's GPUs work. Runs as the user.
 *
 * A child calls the driver. One that is stuck in there may not even die of SIGKILL, so this process
 * never waits for its end, and leaves it no descriptor that a caller would wait on. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sysexits.h>
#include <unistd.h>

#include "gpu/probe/trial.h"
#include "launch/launch.h"
#include "util/duration.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

#define USAGE "usage: " PROGRAM_GPU_PROBE " [--timeout=TIME] [--in-step]"

/* Slurm lists a task's devices there, unless it knows them to be another maker's. */
static int count_given(void)
{
    const char *list = launch_value("CUDA_VISIBLE_DEVICES");
    int count = *list && getenv("SLURM_GPUS_ON_NODE");
    for (; count > 0 && *list; list++)
        count += *list == ',';
    return count;
}

static bool is_under_mps(void)
{
    char path[PATH_MAX];
    const char *folder = launch_value("CUDA_MPS_PIPE_DIRECTORY");
    return files_join(path, *folder ? folder : "/tmp/nvidia-mps", "control") == 0 &&
           access(path, F_OK) == 0;
}

static _Noreturn void become_child(struct trial *trial)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }); /* a crash is reported, and needs no core file */
    setenv("CUDA_CACHE_DISABLE", "1", 1); /* a slow home folder must not look like a hung GPU */
    trial_run(trial);
    trial->over = true;
    _exit(EXIT_SUCCESS);
}

/* The pipe closes when the child ends. Returns whether it did so in time. */
static bool await_end(int fd, msec_t patience)
{
    msec_t end = clock_now() + patience;
    while (clock_now() < end) {
        if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, clock_timeout(end)) > 0)
            return true;
    }
    return false;
}

static void probe(struct gpu_result *found, msec_t patience, int expected)
{
    int ends[2];
    pid_t child = -1;
    struct trial *trial =
        mmap(NULL, sizeof *trial, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (trial != MAP_FAILED && pipe2(ends, O_CLOEXEC) == 0) {
        *trial =
            (struct trial){ .expected = expected, .device = "the CUDA driver", .deed = "start" };
        trial->under_mps = is_under_mps();
        trial->since = clock_now();
        child = fork();
    }
    if (child == 0)
        become_child(trial);
    if (child < 0) {
        gpu_result_set(found, GPU_UNTESTED, "cannot start the probe: %s", strerror(errno));
        return;
    }
    close(ends[1]);
    bool ended = await_end(ends[0], patience);
    if (!ended)
        kill(child, SIGKILL);
    if (trial->over)
        *found = trial->found;
    else if (ended) /* as likely for want of memory as for a fault */
        gpu_result_set(found, GPU_UNTESTED, "the probe died when %s was to %s", trial->device,
                       trial->deed);
    else if (trial->under_mps && !trial->started) /* a client queues behind another user's */
        gpu_result_set(found, GPU_UNTESTED, "the MPS server did not admit the probe within %s",
                       duration_show(patience).text);
    else if (clock_now() - trial->since < patience / 2) /* slow, but still getting on */
        gpu_result_set(found, GPU_UNTESTED, "the probe had only reached %s after %s", trial->device,
                       duration_show(patience).text);
    else
        gpu_result_set(found, GPU_FAULTY, "%s hangs: it did not %s within %s", trial->device,
                       trial->deed, duration_show(patience).text);
}

int main(int count, char **arguments)
{
    msec_t patience = GPU_PROBE_PATIENCE;
    bool in_step = false;
    for (int i = 1; i < count; i++) {
        const char *argument = arguments[i];
        if (!strcmp(argument, "--in-step")) {
            in_step = true;
        } else if (!text_starts_with(argument, "--timeout=") ||
                   duration_parse(strchr(argument, '=') + 1, &patience) < 0 || patience == 0) {
            say("cannot take %.100s; " USAGE ", with a TIME such as 30s", argument);
            return EX_USAGE;
        }
    }
    struct gpu_result found;
    probe(&found, patience, in_step ? count_given() : 0);
    if (in_step)
        printf(GPU_LINE_MARK "%s ", launch_value("SLURMD_NODENAME"));
    printf("%s: %s\n", gpu_health_word(found.health), found.text);
    return in_step ? EXIT_SUCCESS : (int)found.health;
}
