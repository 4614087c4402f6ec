/* Commits checkpoints with no coordinator. Runs in the user's program. */
#include "solo/solo.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "solo/meeting.h"
#include "store/base/durable.h"
#include "store/base/publish.h"
#include "util/files.h"
#include "util/text.h"

struct solo *solo_create(const char *dir, int rank, int world_size)
{
    bool is_rank = rank >= 0 && rank < world_size;
    if (!is_rank || strlen(dir) >= FOLDER_PATH_MAX) {
        errno = is_rank ? ENAMETOOLONG : EINVAL;
        return NULL;
    }
    struct solo *solo = calloc(1, sizeof *solo);
    if (!solo)
        return NULL;
    text_copy(solo->dir, sizeof solo->dir, dir);
    solo->rank = rank;
    solo->world_size = world_size;
    solo->timeout = SOLO_TIMEOUT;
    solo->missed = -1;
    solo->room = -1;
    solo->witness = durable_witness(dir);
    return solo;
}

void solo_destroy(struct solo *solo)
{
    if (!solo)
        return;
    files_close(solo->witness);
    free(solo->members);
    free(solo);
}

int solo_witness(const struct solo *solo)
{
    return solo->witness;
}

void solo_set_timeout(struct solo *solo, msec_t timeout)
{
    solo->timeout = timeout;
}

static int is_content(void *context, int dir, const char *name)
{
    (void)context;
    (void)dir;
    return strcmp(name, NAME_MANIFEST) != 0 && strcmp(name, NAME_KEEP) != 0;
}

/* 1 if `name` is a real folder with something in it, else 0, or -1. */
static int is_filled(int dir, const char *name)
{
    int fd = tree_open(dir, name);
    if (fd < 0)
        return tree_is_absent(errno) ? 0 : -1;
    int filled = tree_each(fd, is_content, NULL);
    files_close(fd);
    return filled;
}

static int keep_highest(void *context, int dir, const char *name)
{
    int64_t *highest = context;
    int64_t step = name_to_step(name);
    int filled = step > *highest ? is_filled(dir, name) : 0;
    if (filled > 0)
        *highest = step;
    return filled < 0 ? -1 : 0;
}

static int find_latest(const struct folder *folder, char path[PATH_MAX], int64_t *step)
{
    int found = publish_pending(folder, step);
    if (found > 0)
        folder_path(folder->path, PART_READY, name_of_step(*step).text, path);
    if (found != 0)
        return found;
    *step = publish_read_latest(folder);
    found = *step < 0 ? 0 : is_filled(folder->top, name_of_step(*step).text);
    if (found == 0) {
        *step = -1;
        found = tree_each(folder->top, keep_highest, step) < 0 ? -1 : *step >= 0;
    }
    if (found > 0)
        files_join(path, folder->path, name_of_step(*step).text);
    return found;
}

int solo_latest(struct solo *solo, char path[PATH_MAX], int64_t *step, struct fault *fault)
{
    struct folder folder;
    int found = folder_read(&folder, solo->dir, fault);
    if (found <= 0)
        return found;
    int64_t newest = -1;
    found = find_latest(&folder, path, &newest);
    folder_close(&folder);
    if (found > 0)
        *step = newest;
    return found < 0 ? folder_fault(fault, "cannot read the checkpoints in %s", solo->dir) : found;
}

static void close_folders(struct solo *solo)
{
    files_close(solo->room);
    solo->room = -1;
    folder_close(&solo->folder);
}

static void describe_self(struct solo *solo, int64_t step)
{
    struct member *member = &solo->self;
    member_init(member);
    member->world_size = solo->world_size;
    member->step = step;
    member->missed = solo->missed;
    size_t length = strlen(solo->adopt);
    size_t cut = length < sizeof member->adopt ? 0 : length - sizeof member->adopt + 1;
    text_copy(member->adopt, sizeof member->adopt, solo->adopt + cut);
}

int solo_begin(struct solo *solo, int64_t step, const char *adopt, char folder[PATH_MAX],
               struct fault *fault)
{
    solo_abort(solo, "it began another save");
    if (step < 0)
        return fault_set(fault, EINVAL, "step %" PRId64 " is negative; count from 0", step);
    if (text_copy(solo->adopt, sizeof solo->adopt, adopt ? adopt : "") < 0)
        return fault_errno(fault, "cannot adopt %s", adopt);
    describe_self(solo, step);
    if (folder_make(&solo->folder, solo->dir, fault) < 0)
        return -1;
    if (solo->witness < 0 && !adopt)
        solo->witness = durable_witness(solo->dir);
    solo->saving =
        (solo->rank == 0 ? solo_lead_begin(solo, fault) : solo_follow_begin(solo, fault)) == 0;
    if (!solo->saving && solo->rank == 0)
        meeting_leave(solo);
    close_folders(solo);
    if (!solo->saving)
        return -1;
    meeting_save_path(solo, folder);
    return 0;
}

int solo_commit(struct solo *solo, char path[PATH_MAX], struct fault *fault)
{
    if (!solo->saving)
        return fault_set(fault, EINVAL, "there is no save to commit; begin one first");
    int result = folder_make(&solo->folder, solo->dir, fault);
    if (result == 0)
        result = solo->rank == 0 ? solo_lead_commit(solo, fault) : solo_follow_commit(solo, fault);
    if (result < 0)
        meeting_leave(solo);
    else
        files_join(path, solo->dir, name_of_step(solo->self.step).text);
    close_folders(solo);
    solo->saving = false;
    return result;
}

void solo_abort(struct solo *solo, const char *why)
{
    if (!solo->saving)
        return;
    solo->saving = false;
    int error = errno;
    struct fault fault;
    if (folder_read(&solo->folder, solo->dir, &fault) > 0 && meeting_look(solo) != PHASE_GONE) {
        fault_set(&fault, ECANCELED, "rank %d abandoned the save of step %" PRId64 ": %s",
                  solo->rank, solo->self.step, why && *why ? why : "it gave no reason");
        meeting_fail(solo, PHASE_SAVING, &fault);
        meeting_leave(solo);
    }
    close_folders(solo);
    errno = error;
}
