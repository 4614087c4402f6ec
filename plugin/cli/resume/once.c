/* Keeps a run from being resumed twice. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "cli/lookup/successor.h"
#include "cli/resume/resume.h"
#include "store/private.h"
#include "util/files.h"
#include "util/text.h"

#define SUBMITTED "Submitted batch job "

/* Where there are no locks, or no room for the note, the folder's one owner still keeps two jobs
 * apart. */
int once_check(struct resumption *resumption)
{
    struct fault fault;
    const char *dir = resumption->run->where.dir;
    int note = private_open_file(resumption->part, SUCCESSOR_NOTE, O_RDWR | O_CREAT);
    resumption->note = note;
    if (note >= 0 && flock(note, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return COMPLAIN(STATUS_REFUSED, "another autoresume resume is submitting %s; wait for it",
                        dir);
    struct successor last = successor_read(note);
    int lives = last.job ? successor_lives(last, &fault) : 0;
    if (lives < 0)
        return COMPLAIN(STATUS_TROUBLE,
                        "cannot tell whether job %" PRId64
                        " waits to go on in %s: %s; try again later",
                        last.job, dir, fault.text);
    if (lives)
        return COMPLAIN(STATUS_REFUSED,
                        "%s has been resumed already, as job %" PRId64
                        "; to submit it with other options, scancel %" PRId64 " first",
                        dir, last.job, last.job);
    return STATUS_OK;
}

bool once_note(struct resumption *resumption, const char *line)
{
    char *rest;
    line += text_starts_with(line, SUBMITTED) ? strlen(SUBMITTED) : 0;
    int64_t job = strtoll(line, &rest, 10);
    if (job <= 0 || !strchr("; \n", *rest))
        return false;
    VECTOR_ADD(*resumption->submitted, job);
    if (successor_write(resumption->note, job) < 0)
        say("cannot note the new job in the run's folder (%s), so a second resume would not be "
            "refused until it starts",
            strerror(errno));
    files_close(resumption->note);
    resumption->note = -1;
    return true;
}
