/* Keeps the coordinator's wish, and starts the program that fulfils it. Runs as root, in
 * slurmstepd. All that it takes from the job is the wish's three numbers, which it passes on. */
#include "spank/limit.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <slurm/slurm.h>
#include <sys/mman.h>
#include <unistd.h>

#include "launch/launch.h"
#include "launch/wish.h"
#include "process/spawn.h"
#include "spank/plugin.h"
#include "util/files.h"
#include "util/text.h"

enum {
    JOB,
    USER,
    GROUP,
    GIVEN,
    WANTED,
    LEAST,
    NUMBER_COUNT
};

static int file = -1;
static char program[PATH_MAX];
static uint32_t numbers[NUMBER_COUNT];

void limit_hook_open(spank_t spank)
{
    uint32_t step;
    if (spank_get_item(spank, S_JOB_STEPID, &step) != ESPANK_SUCCESS || step != SLURM_BATCH_SCRIPT)
        return;
    file = memfd_create("autoresume-wish", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (ftruncate(file, sizeof(struct wish)) < 0 ||
        fcntl(file, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0) {
        files_close(file);
        file = -1;
    }
}

int limit_hook_share(void)
{
    return fcntl(file, F_DUPFD, WATCHDOG_FD + 1);
}

static void start_program(void)
{
    char texts[NUMBER_COUNT][16];
    char *arguments[NUMBER_COUNT + 2] = { program };
    for (size_t i = 0; i < NUMBER_COUNT; i++) {
        text_format(texts[i], sizeof texts[i], "%u", numbers[i]);
        arguments[i + 1] = texts[i];
    }
    struct launch launch;
    launch_init(&launch, ROLE_BATCH);
    int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    spawn_clean(&(struct spawn){ .arguments = arguments,
                                 .variables = launch.variables,
                                 .output = null,
                                 .errors = null,
                                 .own_group = true });
    files_close(null);
    launch_free(&launch);
}

static bool read_job(spank_t spank)
{
    return spank_get_item(spank, S_JOB_ID, &numbers[JOB]) == ESPANK_SUCCESS &&
           spank_get_item(spank, S_JOB_UID, &numbers[USER]) == ESPANK_SUCCESS &&
           spank_get_item(spank, S_JOB_GID, &numbers[GROUP]) == ESPANK_SUCCESS;
}

void limit_hook_close(spank_t spank)
{
    struct wish wish;
    bool wished = pread(file, &wish, sizeof wish, 0) == sizeof wish &&
                  (wish.wanted > wish.given || wish.least);
    files_close(file);
    if (!wished || !read_job(spank) || launch_find_program(PROGRAM_LIMIT, program) < 0)
        return;
    numbers[GIVEN] = wish.given;
    numbers[WANTED] = wish.wanted;
    numbers[LEAST] = wish.least;
    /* In this last hook slurmstepd is still in the job's cgroup, where a child would keep Slurm
     * from removing that. At its exit it has left, so the plugin stays loaded until then. */
    if (dlopen(launch_own_file(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
        atexit(start_program);
}
