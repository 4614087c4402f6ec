/* The file work for the job's folder and its stages' folders. Runs as the job's user. */
#include "coordinator/files/folders.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "coordinator/files/end_file.h"
#include "coordinator/files/room.h"
#include "launch/launch.h"
#include "store/base/durable.h"
#include "store/registry.h"
#include "util/files.h"
#include "util/fresh.h"
#include "util/text.h"

#define STOP_FILE "STOP"
#define MEGABYTE 1e6

struct store *folders_store(const struct folders *folders, unsigned folder)
{
    return folders->kept[folder] ? folders->kept[folder]->store : NULL;
}

static bool has_stop(const char *dir, char path[PATH_MAX])
{
    struct stat status;
    return *dir && files_join(path, dir, STOP_FILE) == 0 &&
           fresh_stat(AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool find_stop(const struct folders *folders)
{
    char path[PATH_MAX];
    bool found = has_stop(folders->common, path);
    for (unsigned i = 0; i < FOLDERS_MAX && !found; i++)
        found = folders->kept[i] && has_stop(folders->kept[i]->dir, path);
    return found;
}

static void find_markers(const struct folders *folders, struct look_result *found)
{
    found->stop_file = find_stop(folders);
    if (*folders->until)
        found->end_file |= end_file_find(folders->until, &found->finished_stamp);
}

void folders_obey_stop(struct folders *folders)
{
    char path[PATH_MAX];
    for (unsigned i = 0; i < FOLDERS_MAX; i++) {
        if (folders->kept[i] && has_stop(folders->kept[i]->dir, path) && remove(path) < 0)
            folders->tell("cannot remove %s: %s; remove it before you go on", path,
                          strerror(errno));
    }
    if (has_stop(folders->common, path))
        folders->tell("%s stays, for the array's other tasks; remove it before you go on", path);
}

static void check_space(const struct folders *folders, struct kept_folder *kept, int64_t bytes)
{
    double room = (double)room_on_disk(kept->dir);
    if (room < (double)bytes && !kept->short_of_space)
        folders->tell(
            "WARNING: %s has %.1f MB free, and the last checkpoint took %.1f MB; free some space, "
            "or the next save will fail",
            kept->dir, room / MEGABYTE, (double)bytes / MEGABYTE);
    kept->short_of_space = room < (double)bytes;
}

static void check_lightning_in(struct folders *folders, const char *shared)
{
    bool may_warn = !folders->warned_of_lightning && !files_are_same(shared, folders->plan->dir);
    DIR *dir = may_warn ? opendir(shared) : NULL;
    if (!dir)
        return;
    const struct dirent *entry;
    while ((entry = readdir(dir)) && fnmatch("hpc_ckpt_*.ckpt", entry->d_name, 0) != 0)
        continue;
    if (entry)
        folders->tell(
            "WARNING: %s is in %s, outside this run's folder. Without our callback, Lightning "
            "loads any such file, whichever job wrote it, so other jobs there may start from each "
            "other's weights; set the Trainer's default_root_dir to $AUTORESUME_CKPT_DIR",
            entry->d_name, shared);
    folders->warned_of_lightning |= entry != NULL;
    closedir(dir);
}

static void check_lightning(struct folders *folders)
{
    check_lightning_in(folders, folders->work_dir);
    check_lightning_in(folders, folders->common);
}

/* The job's folder, or that of the stage in which a further dir= has its run. */
static const struct kept_folder *find_parent(const struct folders *folders,
                                             const struct kept_folder *kept)
{
    size_t length = (size_t)(strrchr(kept->dir, '/') - kept->dir);
    for (unsigned i = 1; i < FOLDERS_MAX; i++) {
        const struct kept_folder *other = folders->kept[i];
        if (other && strlen(other->dir) == length && !strncmp(other->dir, kept->dir, length))
            return other;
    }
    return folders->kept[0];
}

/* What an earlier run of the folder left below it is no part of this one. */
static int renew_stage(const struct folders *folders, struct kept_folder *kept, bool *renewed,
                       struct fault *fault)
{
    const struct kept_folder *root = folders->kept[0];
    const struct store *above = find_parent(folders, kept)->store;
    if (!above)
        return fault_set(fault, EBADF, "cannot open the folder above %s", kept->dir);
    const char *run = store_run_id(above);
    const char *parent = kept->selection.parent_run;
    *renewed = *parent ? strcmp(parent, run) != 0 : root->selection.afresh;
    if (*renewed && (store_start_afresh(kept->store, fault) < 0 ||
                     store_recall(kept->store, &kept->memory, &kept->selection, fault) < 0))
        return -1;
    return text_copy(kept->selection.parent_run, sizeof kept->selection.parent_run, run);
}

/* The index shows that this job has run here before, and the folder does not. */
static bool has_lost_folder(const struct folders *folders, const struct kept_folder *kept)
{
    const struct plan *plan = folders->plan;
    return plan->attempt > 0 && plan->dir_given && store_is_first_visit(kept->store) &&
           registry_has(launch_value(LAUNCH_HOME), folders->job.cluster, plan->job, plan->dir);
}

/* Sets `fresh` if other programs' checkpoints that are there now are to be passed over. */
static int take_over(struct folders *folders, struct kept_folder *kept, const char *stage,
                     bool *fresh, struct fault *fault)
{
    const char *from = *stage ? "latest" : folders->from;
    text_format(kept->dir, sizeof kept->dir, "%s%s%s", folders->plan->dir, *stage ? "/" : "",
                stage);
    kept->store = store_open(kept->dir, from, &folders->job, &folders->hooks, fault);
    if (!kept->store)
        return -1;
    submission_record(kept->store, &folders->submission);
    int known = store_recall(kept->store, &kept->memory, &kept->selection, fault);
    if (known < 0)
        return -1;
    if (*stage)
        return renew_stage(folders, kept, fresh, fault);
    /* Slurm also counts a start that failed before the script, as in a node's prolog. */
    bool first = folders->plan->attempt == 0 || store_is_first_visit(kept->store);
    kept->memory.has_had |= has_lost_folder(folders, kept);
    *fresh = !known && first && strcmp(from, "latest") != 0;
    kept->selection.afresh |= *fresh && !strcmp(from, "none");
    return 0;
}

/* It forgets all but its place among the run's stages. */
static int start_stage_afresh(struct kept_folder *kept, struct fault *fault)
{
    if (store_start_afresh(kept->store, fault) < 0)
        return -1;
    struct selection selection = { 0 };
    text_copy(selection.parent_run, sizeof selection.parent_run, kept->selection.parent_run);
    kept->selection = selection;
    kept->memory = (struct memory){ .revision = kept->memory.revision };
    return 0;
}

static bool has_own(const struct kept_folder *kept)
{
    return *store_latest(kept->store)->path && !store_offers_start(kept->store);
}

static int fall_back(const struct folders *folders, struct kept_folder *kept, struct fault *fault)
{
    const struct survey_checkpoint *bad = watcher_choose(&kept->watcher, &kept->selection, NULL);
    kept->memory.reject = false;
    kept->memory.fell_back = true;
    kept->memory.load_crashes = 0;
    if (bad && !has_own(kept)) {
        kept->selection.rejected = bad->mtime_ns;
        folders->tell(
            "the program has twice died soon after it was offered %s; that stays where it "
            "is, and the one before it is offered",
            bad->name);
    }
    /* First, or a kill in between would have the next attempt reject a second one. */
    if (store_remember(kept->store, &kept->memory, &kept->selection, fault) < 0)
        return -1;
    return has_own(kept) ? store_reject_latest(kept->store, fault) : 0;
}

/* Our own commits outrank all others; --ckpt-from=PATH holds until the program has saved. */
static void choose(struct folders *folders, struct kept_folder *kept, struct opening *opening)
{
    const struct store_checkpoint *own = store_latest(kept->store);
    struct watcher *watcher = &kept->watcher;
    const struct survey_checkpoint *other =
        has_own(kept) ? NULL : watcher_choose(watcher, &kept->selection, NULL);
    bool explain = !has_own(kept) && !folders->plan->taking_over &&
                   watcher_newest_stamp(watcher) > kept->selection.since;
    for (size_t i = 0; explain && i < survey_note_count(watcher->survey); i++)
        folders->tell("%s", survey_note(watcher->survey, i));
    watcher_offer(watcher, other);
    if (!has_own(kept))
        foreign_begin(folders, kept, other);
    if (other)
        text_copy(kept->selection.family, sizeof kept->selection.family, other->family);

    *opening = (struct opening){
        .dir = kept->dir,
        .run_id = store_run_id(kept->store),
        .staging = store_staging(kept->store),
        .latest = own->path,
        .latest_step = own->step,
        .last_save = store_last_save(kept->store),
        .checkpoint = other ? other->path : own->path,
        .step = other ? other->step : own->step,
        .ours = !other && *own->path,
        .is_start = !other && store_offers_start(kept->store),
        .has_older = other ? watcher_choose(watcher, &kept->selection, other) != NULL
                           : store_has_older(kept->store),
        .is_unseen = other && kept->foreign.has_progress,
        .stalls = store_stalls(kept->store),
        .memory = kept->memory,
    };
    watcher_describe(watcher, &kept->selection, &opening->found);
    find_markers(folders, &opening->found);
}

int folders_open(struct folders *folders, unsigned folder, const char *stage,
                 struct opening *opening, struct fault *fault)
{
    if (!folders->kept[folder] && !(folders->kept[folder] = calloc(1, sizeof(struct kept_folder))))
        return fault_errno(fault, "cannot open a folder");
    struct kept_folder *kept = folders->kept[folder];
    bool fresh = false;
    if (!kept->store && take_over(folders, kept, stage, &fresh, fault) < 0)
        return -1;

    fresh |= kept->memory.renew;
    if (kept->memory.renew && start_stage_afresh(kept, fault) < 0)
        return -1;
    if (claim_read(kept->dir, store_run_id(kept->store), &kept->memory.claim) < 0)
        return fault_errno(fault, "cannot read whose folder %s is", kept->dir);
    kept->claim = kept->memory.claim;

    msec_t began = clock_now();
    if (fresh)
        *kept->selection.seen = '\0';
    /* With a checkpoint of our own to offer, what else is in the folder does not matter. */
    if (foreign_open(folders, kept, has_own(kept), fault) < 0 &&
        (!kept->watcher.survey || !has_own(kept)))
        return -1;
    msec_t took = clock_now() - began;
    if (fresh && (kept->selection.since = watcher_newest_stamp(&kept->watcher)))
        folders->tell(
            "starting afresh: the other checkpoints in %s stay where they are, and will not be "
            "offered",
            kept->dir);
    if (kept->memory.reject && fall_back(folders, kept, fault) < 0)
        return -1;
    choose(folders, kept, opening);
    opening->found.took = took;
    opening->found.fails_quietly = durable_fails_late(kept->dir);
    if (!has_own(kept))
        check_lightning(folders);
    check_space(folders, kept, kept->memory.save_bytes);
    return 0;
}

int folders_look(struct folders *folders, unsigned folder, enum look look,
                 struct look_result *found, struct fault *fault)
{
    struct kept_folder *kept = folders->kept[folder];
    if (look == LOOK_BRIEF) {
        find_markers(folders, found);
        check_space(folders, kept, kept->memory.save_bytes);
        return 0;
    }
    int result = foreign_look(folders, kept, look, found, fault);
    find_markers(folders, found);
    if (look != LOOK_FULL)
        check_lightning(folders);
    return result;
}

static int record_claim(struct kept_folder *kept, struct fault *fault)
{
    if (kept->claim.path == kept->memory.claim.path)
        return 0;
    if (claim_write(kept->dir, store_run_id(kept->store), &kept->memory.claim) < 0)
        return fault_errno(fault, "cannot write to %s", kept->dir);
    kept->claim = kept->memory.claim;
    return 0;
}

void folders_remember(struct folders *folders, unsigned folder, const struct memory *memory,
                      int stalls)
{
    struct kept_folder *kept = folders->kept[folder];
    struct fault fault;
    if (memory->succeeded && !kept->memory.succeeded)
        foreign_close(folders, kept, true);
    kept->memory = *memory;
    bool stalls_changed = folder == 0 && stalls != store_stalls(kept->store);
    bool failed = record_claim(kept, &fault) < 0 ||
                  (stalls_changed && store_set_stalls(kept->store, stalls, &fault) < 0) ||
                  store_remember(kept->store, memory, &kept->selection, &fault) < 0;
    if (failed && !kept->forgetful)
        folders->tell("what this attempt has learned is not recorded: %s", fault.text);
    kept->forgetful = failed;
}

void folders_close(struct folders *folders, bool has_finished)
{
    for (unsigned i = 0; i < FOLDERS_MAX; i++) {
        if (folders_store(folders, i))
            foreign_close(folders, folders->kept[i], has_finished);
        store_close(folders_store(folders, i));
        if (folders->kept[i])
            folders->kept[i]->store = NULL;
    }
}
