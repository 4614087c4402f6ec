/* Finds the event files of a run and its stages, and keeps their texts. Runs as whoever asks. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/output.h"
#include "cli/history/events.h"
#include "config/stage.h"
#include "store/base/folder.h"
#include "store/base/tree.h"
#include "store/events.h"
#include "util/files.h"
#include "util/fresh.h"
#include "util/text.h"

#define EVENTS_PATH NAME_OWN "/" EVENTS_FILE
#define MEBIBYTES_MAX 128

const char *journal_text(struct journal *journal, const char *text)
{
    char cut[EVENT_TEXT_MAX + sizeof "..."];
    if (text_copy(cut, EVENT_TEXT_MAX + 1, text) < 0)
        text_append(cut, sizeof cut, "...");
    if (!journal->texts)
        journal->texts = output_object();
    json_object *kept = json_object_object_get(journal->texts, cut);
    if (!kept) {
        char printable[sizeof cut];
        text_copy(printable, sizeof printable, cut);
        text_make_printable(printable);
        kept = output_put(journal->texts, cut, output_string(printable));
    }
    return json_object_get_string(kept);
}

void journal_note(struct journal *journal, const char *format, ...)
{
    char note[2 * EVENT_TEXT_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(note, sizeof note, format, args);
    va_end(args);
    const char *kept = journal_text(journal, note);
    VECTOR_ADD(journal->notes, kept);
}

static int check_file(struct journal *journal, int fd, const char *label, struct fault *fault)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return folder_fault(fault, "cannot read %s/%s", journal->dir, label);
    if (!S_ISREG(status.st_mode))
        return fault_set(fault, EINVAL, "%s/%s is not a plain file; move it away", journal->dir,
                         label);
    if (status.st_size > ((int64_t)MEBIBYTES_MAX << 20) - journal->bytes)
        return fault_set(fault, EFBIG,
                         "%s/%s has %s, and a run's events may have %d MiB in all; cut off its "
                         "older lines, which no job needs",
                         journal->dir, label, text_size(status.st_size).text, MEBIBYTES_MAX);
    journal->bytes += status.st_size;
    return 0;
}

static int read_lane(struct journal *journal, int top, const char *stage, struct fault *fault)
{
    char label[PATH_MAX];
    text_format(label, sizeof label, "%s%s" EVENTS_PATH, stage, *stage ? "/" : "");
    fresh_name(top, label);
    int fd = openat(top, label, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return 0;
    if (fd < 0)
        return folder_fault(fault, "cannot read %s/%s", journal->dir, label);
    if (check_file(journal, fd, label, fault) < 0) {
        files_close(fd);
        return -1;
    }
    const char *name = journal_text(journal, stage);
    VECTOR_ADD(journal->lanes, name);
    if (events_parse(journal, fd, journal->lanes.count - 1, label) < 0)
        return folder_fault(fault, "cannot read %s/%s", journal->dir, label);
    return 0;
}

struct search {
    struct journal *journal;
    struct fault *fault;
};

/* Without a stage's checkpoints its work would look lost, so one that cannot be read is an error.
 * A folder that is closed to us altogether is more likely none of ours, such as lost+found. */
static int visit(void *context, int top, const char *name)
{
    struct search *search = context;
    struct fault ignored;
    char own[PATH_MAX];
    if (stage_check_name(name, &ignored) < 0 || files_join(own, name, NAME_OWN) < 0 ||
        !tree_has(top, own))
        return 0;
    return read_lane(search->journal, top, name, search->fault) < 0;
}

static void recall(const char *dir, const char *file, const char *key, char *text, size_t size)
{
    struct folder folder;
    struct fault ignored;
    json_object *record = NULL;
    if (folder_read(&folder, dir, &ignored) > 0 && folder.own >= 0)
        record_read(folder.own, file, &record);
    record_text(record, key, text, size);
    json_object_put(record);
    folder_close(&folder);
}

/* A stage's folder has its checkpoints, but not how each attempt began and ended. */
static void leave_stage(struct journal *journal)
{
    char above[PATH_MAX];
    char part_of[64];
    char run[64];
    text_copy(above, sizeof above, journal->dir);
    char *slash = strrchr(above, '/');
    if (!slash || slash == above)
        return;
    *slash = '\0';
    recall(journal->dir, "memory.json", "parent_run_id", part_of, sizeof part_of);
    recall(above, "run.json", "run_id", run, sizeof run);
    if (!*part_of || !*run)
        return;
    journal_note(journal, "%s is a stage; this is the history of its whole run", slash + 1);
    text_copy(journal->dir, sizeof journal->dir, above);
}

int journal_read(struct journal *journal, struct fault *fault)
{
    struct folder folder;
    struct search search = { journal, fault };
    leave_stage(journal);
    journal->shown_dir = journal_text(journal, journal->dir);
    int result = folder_read(&folder, journal->dir, fault);
    if (result > 0)
        result = read_lane(journal, folder.top, "", fault);
    if (result == 0 && journal->events.count > 0) {
        result = tree_each(folder.top, visit, &search);
        if (result < 0)
            folder_fault(fault, "cannot list %s", journal->dir);
    }
    folder_close(&folder);
    return result == 0 ? 0 : -1;
}

void journal_free(struct journal *journal)
{
    free(journal->events.at);
    free(journal->lanes.at);
    free(journal->notes.at);
    json_object_put(journal->texts);
}
