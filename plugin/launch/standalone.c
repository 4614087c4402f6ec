/* Runs outside any job. Runs as their user. */
#include "launch/standalone.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "launch/launch.h"
#include "util/files.h"
#include "util/text.h"

#define CLUSTER_PREFIX "local:"
#define FIRST_JOB 100000000
#define JOB_COUNT 900000000
#define DRAWS_MAX 16

/* Above those that a shell redirects, and WATCHDOG_FD. */
#define FIRST_FD 10

static int keep_across_exec(int fd)
{
    int kept = fd < 0 ? -1 : fcntl(fd, F_DUPFD, FIRST_FD);
    files_close(fd);
    return kept;
}

int standalone_make_record(msec_t length)
{
    struct standalone_record record = { .began = clock_wall(),
                                        .length = length,
                                        .end = length == NEVER ? NEVER : clock_now() + length };
    int fd = memfd_create("autoresume-record", MFD_CLOEXEC);
    if (fd >= 0 && files_write_all(fd, &record, sizeof record) == 0)
        return keep_across_exec(fd);
    files_close(fd);
    return -1;
}

struct standalone_record *standalone_open_record(void)
{
    void *record = mmap(NULL, sizeof(struct standalone_record), PROT_READ | PROT_WRITE, MAP_SHARED,
                        launch_number(LAUNCH_RECORD, -1), 0);
    return record == MAP_FAILED ? NULL : record;
}

void standalone_cluster(char *out, size_t size, const char *host)
{
    text_format(out, size, CLUSTER_PREFIX "%s", host);
}

bool standalone_is_cluster(const char *cluster)
{
    return text_starts_with(cluster, CLUSTER_PREFIX);
}

bool standalone_is_here(const char *cluster)
{
    char here[128];
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    standalone_cluster(here, sizeof here, host);
    return !strcmp(cluster, here);
}

static socklen_t name_socket(struct sockaddr_un *address, uint32_t job)
{
    char *name = address->sun_path + 1; /* abstract */
    *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    text_format(name, sizeof address->sun_path - 1, "autoresume-run-%" PRIu32, job);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
}

/* A pid would not do for the number: each start of a container may have the same. */
int standalone_claim(uint32_t *job)
{
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    char digits[13];
    for (int draw = 0; fd >= 0 && draw < DRAWS_MAX && text_random(digits, sizeof digits) == 0;
         draw++) {
        struct sockaddr_un address;
        *job = FIRST_JOB + (uint32_t)(strtoull(digits, NULL, 16) % JOB_COUNT);
        socklen_t size = name_socket(&address, *job);
        if (bind(fd, (struct sockaddr *)&address, size) == 0)
            return keep_across_exec(fd);
    }
    files_close(fd);
    return -1;
}

bool standalone_is_running(uint32_t job)
{
    struct sockaddr_un address;
    socklen_t size = name_socket(&address, job);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool gone =
        fd >= 0 && connect(fd, (struct sockaddr *)&address, size) < 0 && errno == ECONNREFUSED;
    files_close(fd);
    return !gone;
}
