/* The note has a job, a time and its own inode, since a copy of the folder has a note that is not
 * about it. */
#include "cli/lookup/successor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/lookup/locate.h"
#include "process/caller.h"
#include "store/private.h"
#include "util/files.h"
#include "util/text.h"

#define NOTE_MAX 96

struct successor successor_read(int note)
{
    char text[NOTE_MAX] = "";
    char *rest;
    struct stat status;
    struct successor none = { 0 };
    if (pread(note, text, sizeof text - 1, 0) <= 0 || fstat(note, &status) < 0)
        return none;
    int64_t job = strtoll(text, &rest, 10);
    msec_t noted = strtoll(rest, &rest, 10);
    bool is_ours = strtoull(rest, NULL, 10) == status.st_ino;
    return job > 0 && job <= UINT32_MAX && is_ours ? (struct successor){ job, noted } : none;
}

int successor_write(int note, int64_t job)
{
    char text[NOTE_MAX];
    struct stat status;
    if (fstat(note, &status) < 0 || ftruncate(note, 0) < 0)
        return -1;
    text_format(text, sizeof text, "%" PRId64 " %" PRId64 " %ju\n", job, clock_wall(),
                (uintmax_t)status.st_ino);
    return files_write_all(note, text, strlen(text));
}

struct successor successor_of(const char *dir)
{
    struct fault ignored;
    int part = private_open(dir, &ignored);
    int note = part < 0 ? -1 : private_open_file(part, SUCCESSOR_NOTE, O_RDONLY);
    struct successor successor = successor_read(note);
    files_close(note);
    files_close(part);
    return successor;
}

int successor_lives(struct successor successor, struct fault *fault)
{
    char name[24];
    struct queue queue = { 0 };
    text_format(name, sizeof name, "%" PRId64, successor.job);
    if (locate_ask(name, &queue, fault) < 0)
        return -1;
    const struct queue_job *job = queue_find(&queue, successor.job);
    bool lives = job && job->uid == caller_uid() && job->phase != QUEUE_ENDED &&
                 (job->restarts > 0 || queue_was_there(job, successor.noted));
    queue_free(&queue);
    return lives;
}
