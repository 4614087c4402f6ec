/* Runs one of Slurm's commands, and collects what it prints. Runs as whoever calls it. */
#include "slurmtools/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "process/child.h"
#include "util/duration.h"
#include "util/files.h"
#include "util/text.h"

#define OUTPUT_MAX ((size_t)512 << 20)
#define COMPLAINT_MAX 1024

static bool is_passed_on(const char *variable)
{
    static const char *const dropped[] = {
        "SQUEUE_",     "SCANCEL_",    "SCONTROL_",          "SINFO_",
        "SLURM_JSON=", "SLURM_YAML=", "SLURM_TIME_FORMAT=", "SLURM_BITSTR_LEN=",
    };
    for (size_t i = 0; i < COUNT_OF(dropped); i++)
        if (text_starts_with(variable, dropped[i]))
            return false;
    return true;
}

static const char **make_environment(const char *setting)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    const char **all = calloc(count + 3, sizeof *all);
    size_t used = 0;
    for (size_t i = 0; all && i < count; i++)
        if (is_passed_on(environ[i]))
            all[used++] = environ[i];
    if (all) {
        all[used++] = "SLURM_TIME_FORMAT=%s";
        all[used] = setting;
    }
    return all;
}

/* In a process group of its own, so that a time-out also ends what a site's wrapper started. */
static int start(struct child *child, const char *const argv[], const char *setting, int errors)
{
    const char **environment = make_environment(setting);
    if (!environment)
        return -1;
    int result = child_start(child, (struct spawn){ .arguments = (char *const *)argv,
                                                    .variables = (char *const *)environment,
                                                    .errors = errors,
                                                    .own_group = true });
    int error = errno;
    free(environment);
    errno = error == EACCES ? ENOENT : error; /* a folder in PATH that this user cannot enter */
    return result;
}

/* The caller frees `text`, also after a failure. */
static int collect(const struct child *child, msec_t deadline, char **text)
{
    for (size_t used = 0, room = 0;;) {
        if (used + 1 >= room) {
            room = room ? 2 * room : 16384;
            errno = EFBIG;
            char *larger = room <= OUTPUT_MAX ? realloc(*text, room) : NULL;
            if (!larger)
                return -1;
            *text = larger;
        }
        ssize_t got = child_read(child, *text + used, room - used - 1, deadline);
        if (got < 0)
            return -1;
        used += (size_t)got;
        (*text)[used] = '\0';
        if (got == 0)
            return 0;
    }
}

static void complain(const char *name, int errors, struct fault *fault)
{
    char text[COMPLAINT_MAX] = "";
    off_t start = lseek(errors, 0, SEEK_END) - (COMPLAINT_MAX - 1);
    ssize_t length = pread(errors, text, sizeof text - 1, start > 0 ? start : 0);
    while (length > 0 && text[length - 1] == '\n')
        text[--length] = '\0';
    const char *line = strrchr(text, '\n');
    fault_set(fault, EIO, "%s failed%s%s", name, *text ? ": " : "", line ? line + 1 : text);
}

static char *finish(const char *name, const struct child *child, int errors, msec_t patience,
                    struct fault *fault)
{
    msec_t deadline = clock_now() + patience;
    char *text = NULL;
    bool ended = collect(child, deadline, &text) == 0;
    int status = child_end(child, ended ? deadline : 0); /* it may close its output and go on */
    if (ended && status == 0)
        return text;
    if (ended)
        complain(name, errors, fault);
    else if (errno == ETIMEDOUT)
        fault_set(fault, ETIMEDOUT, "%s did not answer within %s", name,
                  duration_show(patience).text);
    else
        fault_errno(fault, "cannot read from %s", name);
    int error = errno;
    free(text);
    errno = error;
    return NULL;
}

char *tool_run(const char *const argv[], const char *setting, msec_t patience, struct fault *fault)
{
    struct child child;
    char *text = NULL;
    int errors = memfd_create("errors", MFD_CLOEXEC);
    signal(SIGCHLD, SIG_DFL); /* if our caller ignored it, there would be no exit status */
    if (errors >= 0 && start(&child, argv, setting, errors) == 0)
        text = finish(argv[0], &child, errors, patience, fault);
    else if (errno == ENOENT)
        fault_set(fault, ENOENT, "there is no %s in PATH", argv[0]);
    else
        fault_errno(fault, "cannot run %s", argv[0]);
    files_close(errors);
    return text;
}
