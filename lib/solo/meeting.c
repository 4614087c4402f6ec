/* The folder through which the ranks agree on one save. Runs in the user's program. */
#include "solo/meeting.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "store/base/tree.h"
#include "util/duration.h"
#include "util/files.h"
#include "util/text.h"

#define WHY "why"
#define LONGEST_PAUSE 100

static const char *const phase_names[] = {
    [PHASE_GATHERING] = "gathering",   [PHASE_REFUSED] = "refused", [PHASE_SAVING] = "saving",
    [PHASE_PUBLISHING] = "publishing", [PHASE_ABORTED] = "aborted", [PHASE_COMMITTED] = "committed",
};

/* Looking in the order of succession cannot miss a file that is being renamed. */
static enum phase phase_of(int room)
{
    enum phase phase = PHASE_GATHERING;
    while (phase < PHASE_GONE && !tree_has(room, phase_names[phase]))
        phase++;
    return phase;
}

enum phase meeting_look(struct solo *solo)
{
    files_close(solo->room);
    solo->room = folder_open_in(&solo->folder, PART_MEETINGS, solo->meeting.text);
    return solo->room < 0 ? PHASE_GONE : phase_of(solo->room);
}

static int make_in_part(const struct solo *solo, const char *part)
{
    int dir = folder_make_part(&solo->folder, part);
    int result = dir < 0 ? -1 : mkdirat(dir, solo->meeting.text, 0777);
    files_close(dir);
    return result;
}

static int fill_room(const struct solo *solo)
{
    if (tree_write(solo->room, MEETING_LEADER, &solo->self, sizeof solo->self, false) < 0 ||
        tree_write(solo->room, meeting_member(MEMBER_IN, 0).text, "", 0, false) < 0)
        return -1;
    return tree_write(solo->room, phase_names[PHASE_GATHERING], "", 0, false);
}

int meeting_create(struct solo *solo)
{
    solo->meeting = name_unique(MEETING_STEM);
    if (make_in_part(solo, PART_MEETINGS) < 0)
        return -1;
    meeting_look(solo);
    if (solo->room < 0 || fill_room(solo) < 0)
        return -1;
    if (!solo->adopt[0] && make_in_part(solo, PART_SAVING) < 0)
        return -1;
    if (solo->world_size == 1)
        return 0;
    return meeting_post(solo->folder.own, MEETING_POINTER, solo->meeting.text,
                        strlen(solo->meeting.text));
}

void meeting_save_path(const struct solo *solo, char path[PATH_MAX])
{
    if (solo->adopt[0])
        text_copy(path, PATH_MAX, solo->adopt);
    else
        folder_path(solo->dir, PART_SAVING, solo->meeting.text, path);
}

int meeting_advance(const struct solo *solo, enum phase from, enum phase to)
{
    /* Any rank may call a save off, and only the first must succeed. */
    if (to == PHASE_ABORTED || to == PHASE_REFUSED)
        return renameat(solo->room, phase_names[from], solo->room, phase_names[to]);
    return tree_rename(solo->room, phase_names[from], solo->room, phase_names[to]);
}

int meeting_post(int dir, const char *name, const void *data, size_t size)
{
    struct name draft = name_unique("draft");
    if (tree_write(dir, draft.text, data, size, false) < 0)
        return -1;
    return tree_put_in_place(dir, draft.text, name);
}

void meeting_read(int dir, const char *name, char *text, size_t size)
{
    int fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, text, size - 1);
    files_close(fd);
    text[got < 0 ? 0 : got] = '\0';
}

struct name meeting_member(const char *state, int rank)
{
    struct name name;
    text_format(name.text, sizeof name.text, "%s-%d", state, rank);
    return name;
}

bool meeting_has(const struct solo *solo, const char *state, int rank)
{
    return tree_has(solo->room, meeting_member(state, rank).text);
}

int meeting_move(const struct solo *solo, int rank, const char *from, const char *to)
{
    return tree_rename(solo->room, meeting_member(from, rank).text, solo->room,
                       meeting_member(to, rank).text);
}

static void delete_save(const struct solo *solo)
{
    int saving = folder_part(&solo->folder, PART_SAVING);
    if (saving >= 0 && folder_trash(&solo->folder, saving, solo->meeting.text) == 0)
        folder_empty_trash(&solo->folder);
    files_close(saving);
}

static int post_why(const struct solo *solo, const struct fault *fault)
{
    if (tree_has(solo->room, WHY))
        return 0;
    return meeting_post(solo->room, WHY, fault->text, strlen(fault->text));
}

int meeting_fail(struct solo *solo, enum phase from, const struct fault *fault)
{
    int error = errno;
    bool no_room = post_why(solo, fault) < 0 && folder_is_full(errno);
    int result =
        meeting_advance(solo, from, from == PHASE_GATHERING ? PHASE_REFUSED : PHASE_ABORTED);
    /* Only now is it certain that nobody will publish the save. */
    if (result == 0 && no_room) {
        delete_save(solo);
        post_why(solo, fault);
    }
    errno = error;
    return result;
}

int meeting_failure(struct solo *solo, struct fault *fault)
{
    char why[FAULT_MAX] = "";
    struct patience patience = patience_start(solo);
    msec_t give_up = clock_now() + 2 * SECOND;
    /* On a full disk the reason follows the verdict. */
    do {
        if (meeting_look(solo) == PHASE_GONE)
            return fault_set(fault, ECANCELED,
                             "the save of step %" PRId64 " was cleared away; if another program "
                             "uses %s, give each a folder of its own",
                             solo->self.step, solo->dir);
        meeting_read(solo->room, WHY, why, sizeof why);
    } while (!why[0] && clock_now() < give_up && patience_wait(&patience, solo));
    if (why[0])
        return fault_set(fault, ECANCELED, "%s", why);
    return fault_set(fault, ECANCELED,
                     "another rank abandoned the save of step %" PRId64 " and could not write "
                     "why; check that there is free space in %s",
                     solo->self.step, solo->dir);
}

int meeting_blame_absent(const struct solo *solo, int rank, struct fault *fault)
{
    return fault_set(fault, ETIMEDOUT,
                     "rank %d of %d did not come to the save of step %" PRId64 " within %s; every "
                     "rank must enter each checkpoint, and see the same folder %s",
                     rank, solo->world_size, solo->self.step, duration_show(solo->timeout).text,
                     solo->dir);
}

int meeting_blame_late(const struct solo *solo, struct fault *fault)
{
    return fault_set(fault, ETIMEDOUT,
                     "rank %d came to the save of step %" PRId64 " after the others had given up; "
                     "every rank must enter each checkpoint at about the same time",
                     solo->rank, solo->self.step);
}

int meeting_blame_slow(const struct solo *solo, int rank, struct fault *fault)
{
    return fault_set(fault, ETIMEDOUT,
                     "rank %d did not finish the save of step %" PRId64 " within %s; see whether "
                     "it died or hangs, and that every rank commits or aborts",
                     rank, solo->self.step, duration_show(solo->timeout).text);
}

int meeting_blame_dead(const struct solo *solo, int rank, struct fault *fault)
{
    return fault_set(fault, ECANCELED,
                     "rank %d died during the save of step %" PRId64 "; see its output for the "
                     "cause, and start again from the last checkpoint",
                     rank, solo->self.step);
}

void meeting_leave(struct solo *solo)
{
    int error = errno;
    enum phase phase = meeting_look(solo);
    meeting_move(solo, solo->rank, MEMBER_IN, MEMBER_DONE);
    bool last = phase == PHASE_ABORTED || phase == PHASE_REFUSED;
    for (int rank = 0; last && phase == PHASE_ABORTED && rank < solo->world_size; rank++)
        last = !meeting_has(solo, MEMBER_IN, rank);
    if (last)
        delete_save(solo);
    errno = error;
}

/* Neither the meeting under way, nor one of another living program. */
static bool is_left_over(const struct solo *solo, const char *name)
{
    if (strcmp(name, solo->meeting.text) == 0)
        return false;
    struct member leader;
    int room = folder_open_in(&solo->folder, PART_MEETINGS, name);
    bool has_leader = room >= 0 && member_read(room, MEETING_LEADER, &leader);
    files_close(room);
    return !has_leader || leader.pid == solo->self.pid ||
           member_life(&leader, &solo->self) != LIFE_ALIVE;
}

static void sweep_part(const struct solo *solo, const char *part)
{
    struct tree_list list = tree_list(folder_part(&solo->folder, part));
    while (tree_next(&list)) {
        if (text_starts_with(list.name, MEETING_STEM ".") && is_left_over(solo, list.name))
            folder_trash(&solo->folder, list.dir, list.name);
    }
    tree_end(&list);
}

/* A writer may make its folder again, so the save must be doomed before any of it goes. */
static int doom(int meetings, const char *name)
{
    int room = tree_open(meetings, name);
    int result =
        room < 0 ? -1 : renameat(room, phase_names[PHASE_SAVING], room, phase_names[PHASE_ABORTED]);
    files_close(room);
    return result < 0 && !tree_is_absent(errno) ? -1 : 0;
}

void meeting_sweep(const struct solo *solo, bool meetings_too)
{
    struct tree_list meetings = tree_list(folder_part(&solo->folder, PART_MEETINGS));
    int result = 0;
    while (result == 0 && tree_next(&meetings))
        result = is_left_over(solo, meetings.name) ? doom(meetings.dir, meetings.name) : 0;
    if (tree_end(&meetings) < 0 || result < 0)
        return;
    if (meetings_too)
        sweep_part(solo, PART_MEETINGS);
    sweep_part(solo, PART_SAVING);
    folder_empty_trash(&solo->folder);
}

struct patience patience_start(const struct solo *solo)
{
    return (struct patience){ 1, clock_now() + solo->timeout / 2, -1 };
}

static int64_t measure_save(const struct solo *solo)
{
    struct tree_walk walk = { 0 };
    int save = solo->saving ? folder_open_in(&solo->folder, PART_SAVING, solo->meeting.text) : -1;
    if (save >= 0)
        tree_walk(save, &walk);
    files_close(save);
    return walk.files + walk.bytes;
}

bool patience_wait(struct patience *patience, const struct solo *solo)
{
    if (clock_now() >= patience->next_check) {
        int64_t written = measure_save(solo);
        if (written == patience->written)
            return false;
        patience->written = written;
        patience->next_check = clock_now() + solo->timeout / 2;
    }
    clock_sleep(patience->pause);
    patience->pause = clock_earlier(patience->pause + 1, LONGEST_PAUSE);
    return true;
}
