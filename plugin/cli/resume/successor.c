/* Keeps a run from being resumed twice. The note has a job, a time and its own inode. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/resume/resume.h"
#include "process/caller.h"
#include "store/private.h"
#include "util/files.h"
#include "util/text.h"

#define NOTE "resumed"
#define SUBMITTED "Submitted batch job "

static int check_job(const struct resumption *resumption, int64_t id, msec_t noted)
{
    char name[24];
    struct queue queue = { 0 };
    struct fault fault;
    const char *dir = resumption->run->where.dir;
    text_format(name, sizeof name, "%" PRId64, id);
    if (locate_ask(name, &queue, &fault) < 0)
        return COMPLAIN(STATUS_TROUBLE,
                        "cannot tell whether job %s waits to go on in %s: %s; try again later",
                        name, dir, fault.text);
    const struct queue_job *job = queue_find(&queue, id);
    bool lives = job && job->uid == caller_uid() && job->phase != QUEUE_ENDED &&
                 (job->restarts > 0 || queue_was_there(job, noted));
    queue_free(&queue);
    if (!lives)
        return STATUS_OK;
    return COMPLAIN(STATUS_REFUSED,
                    "%s has been resumed already, as job %s; to submit it with other options, "
                    "scancel %s first",
                    dir, name, name);
}

/* Where there are no locks, or no room for the note, the folder's one owner still keeps two jobs
 * apart. A copy of the folder has a note that is not about it. */
int successor_check(struct resumption *resumption)
{
    char note[96] = "";
    char *rest;
    struct stat status;
    int fd = resumption->successor = private_open_file(resumption->part, NOTE, O_RDWR | O_CREAT);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return COMPLAIN(STATUS_REFUSED, "another autoresume resume is submitting %s; wait for it",
                        resumption->run->where.dir);
    if (fd < 0 || pread(fd, note, sizeof note - 1, 0) <= 0 || fstat(fd, &status) < 0)
        return STATUS_OK;
    int64_t id = strtoll(note, &rest, 10);
    msec_t noted = strtoll(rest, &rest, 10);
    bool is_ours = strtoull(rest, NULL, 10) == status.st_ino;
    return id > 0 && id <= UINT32_MAX && is_ours ? check_job(resumption, id, noted) : STATUS_OK;
}

bool successor_note(struct resumption *resumption, const char *line)
{
    char note[96];
    char *rest;
    struct stat status = { 0 };
    int fd = resumption->successor;
    line += text_starts_with(line, SUBMITTED) ? strlen(SUBMITTED) : 0;
    int64_t id = strtoll(line, &rest, 10);
    if (id <= 0 || !strchr("; \n", *rest))
        return false;
    fstat(fd, &status);
    text_format(note, sizeof note, "%" PRId64 " %" PRId64 " %ju\n", id, clock_wall(),
                (uintmax_t)status.st_ino);
    if (ftruncate(fd, 0) < 0 || files_write_all(fd, note, strlen(note)) < 0)
        say("cannot note the new job in the run's folder (%s), so a second resume would not be "
            "refused until it starts",
            strerror(errno));
    files_close(fd);
    resumption->successor = -1;
    return true;
}
