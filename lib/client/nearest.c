/* Finds the agent above this process. Runs in the user's program.
 *
 * The mpiexec of MPICH and Intel MPI, and horovodrun, give every rank the variables of the batch
 * script, whose agent is on another host. Their proxy on this host still has the right name. */
#include "client/nearest.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol/local.h"
#include "protocol/variables.h"
#include "util/files.h"
#include "util/text.h"

static pid_t parent_of(pid_t pid)
{
    char path[64];
    char stat[1024];
    text_format(path, sizeof path, "/proc/%d/stat", pid);
    const char *name_end =
        files_read_start(path, stat, sizeof stat) < 0 ? NULL : strrchr(stat, ')');
    size_t skipped = strlen(") S ");
    return name_end && strlen(name_end) > skipped ? (pid_t)strtol(name_end + skipped, NULL, 10) : 0;
}

static int connect_as(pid_t pid)
{
    char path[64];
    text_format(path, sizeof path, "/proc/%d/environ", pid);
    FILE *file = fopen(path, "re");
    char *entry = NULL;
    size_t size = 0;
    int fd = -1;
    while (file && fd < 0 && getdelim(&entry, &size, '\0', file) > 0) {
        if (text_starts_with(entry, VAR_SOCKET "="))
            fd = local_connect(entry + strlen(VAR_SOCKET "="));
    }
    free(entry);
    if (file)
        fclose(file);
    return fd;
}

int nearest_connect(const char *name)
{
    int fd = local_connect(name);
    if (fd >= 0 || errno != ECONNREFUSED)
        return fd;
    for (pid_t pid = getppid(); fd < 0 && pid > 1; pid = parent_of(pid))
        fd = connect_as(pid);
    errno = ECONNREFUSED;
    return fd;
}
