/* Joins the store's listing and the survey of other programs' checkpoints. */
#include "cli/lookup/inventory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/base/output.h"
#include "cli/base/vector.h"
#include "cli/lookup/below.h"
#include "cli/lookup/locate.h"
#include "config/values.h"
#include "store/memory.h"
#include "store/submission.h"
#include "util/files.h"
#include "util/fresh.h"
#include "util/say.h"
#include "util/text.h"

/* An absolute folder keeps the name that it was given, links and all, as it does in a job. */
static int make_absolute(const char *dir, bool exists, char out[PATH_MAX])
{
    char here[PATH_MAX];
    if (dir[0] == '/')
        return text_copy(out, PATH_MAX, dir);
    if (exists)
        return realpath(dir, out) ? 0 : -1;
    return getcwd(here, sizeof(here)) ? files_join(out, here, dir) : -1;
}

static int locate(const char *dir, struct inventory *inventory, struct fault *fault)
{
    struct stat status;
    fresh_path(dir);
    inventory->exists = stat(dir, &status) == 0;
    if (!inventory->exists && errno != ENOENT)
        return fault_errno(fault, "cannot read %s", dir);
    if (inventory->exists && !S_ISDIR(status.st_mode))
        return fault_set(fault, ENOTDIR, "%s is not a folder; give the run's --ckpt-dir", dir);
    if (make_absolute(dir, inventory->exists, inventory->dir) < 0)
        return fault_errno(fault, "cannot read %s", dir);
    return 0;
}

static void add_ours(struct inventory *inventory, const struct store_entry *entry)
{
    struct item *item = &inventory->items[inventory->count++];
    item->kept = entry->kept;
    item->checkpoint = (struct survey_checkpoint){
        .path = entry->path,
        .name = basename(entry->path),
        .family = "step-#",
        .layout = "autoresume",
        .step = entry->step,
        .bytes = entry->bytes,
        .verdict = entry->whole ? SURVEY_WHOLE : SURVEY_TORN,
        .usable = entry->whole,
        .reason = entry->reason,
    };
    if (__builtin_mul_overflow(entry->time, NANOSECONDS_PER_MSEC, &item->checkpoint.mtime_ns))
        item->checkpoint.mtime_ns = INT64_MAX;
    if (!inventory->latest && entry->whole)
        inventory->latest = item;
    if (!inventory->latest) {
        char line[SAY_MAX];
        text_format(line, sizeof(line), "skipping %s: %s", item->checkpoint.name, entry->reason);
        json_object_array_add(inventory->notes, output_string(line));
    }
}

static void add_others(struct inventory *inventory, const struct survey *survey)
{
    for (size_t i = 0; !inventory->latest && i < survey_note_count(survey); i++)
        json_object_array_add(inventory->notes, output_string(survey_note(survey, i)));
    for (size_t i = 0; i < survey_count(survey); i++) {
        struct item *item = &inventory->items[inventory->count++];
        item->checkpoint = *survey_at(survey, i);
        if (!inventory->latest && survey_at(survey, i) == survey_offer(survey))
            inventory->latest = item;
    }
}

static bool any_whole(const struct store_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        if (listing->entries[i].whole)
            return true;
    return false;
}

int inventory_take(const char *dir, int64_t job, const char *pattern, bool all,
                   struct inventory *inventory, struct fault *fault)
{
    *inventory = (struct inventory){ 0 };
    if (locate(dir, inventory, fault) < 0 ||
        store_list(inventory->dir, &inventory->ours, fault) < 0)
        return -1;
    if (all || !any_whole(&inventory->ours)) {
        char jobs_own[VALUE_MAX];
        submission_pattern(inventory->dir, job, jobs_own, sizeof jobs_own);
        struct selection selection;
        store_peek_selection(inventory->dir, &selection);
        inventory->survey = survey_create(*selection.home ? selection.home : inventory->dir,
                                          pattern ? pattern : jobs_own, NULL, fault);
        if (inventory->survey && !pattern)
            survey_prefer(inventory->survey, selection.seen);
        if (!inventory->survey || survey_scan(inventory->survey, fault) < 0)
            return -1;
    }
    size_t others = inventory->survey ? survey_count(inventory->survey) : 0;
    inventory->items = vector_make(inventory->ours.count + others, sizeof(struct item));
    inventory->notes = output_array();
    for (size_t i = 0; i < inventory->ours.count; i++)
        add_ours(inventory, &inventory->ours.entries[i]);
    if (inventory->survey)
        add_others(inventory, inventory->survey);
    return 0;
}

/* Whatever exists under the name is meant, and so is a name that no job has: a script may ask about
 * a folder called 3 before it is made. */
static int choose_folder(const char *name, struct located *run, struct fault *fault)
{
    bool exists = access(name, F_OK) == 0;
    if (!exists && locate_run(name, run, fault) == 0)
        return 0;
    if (!exists && errno != ESRCH)
        return -1;
    return text_copy(run->dir, sizeof run->dir, name) < 0
               ? fault_errno(fault, "cannot read %s", name)
               : 0;
}

int inventory_show(const struct arguments *arguments, bool all, inventory_printer *print)
{
    struct located run = { .job = -1 };
    struct inventory inventory;
    struct fault fault;
    /* Never STATUS_NO: a job whose folder is not found may well have a checkpoint. */
    if (choose_folder(arguments->path, &run, &fault) < 0)
        return COMPLAIN(errno == EINVAL ? STATUS_USAGE : STATUS_TROUBLE, "%s", fault.text);
    int result = inventory_take(run.dir, run.job, arguments->pattern, all, &inventory, &fault);
    inventory.may_be_job = run.job < 0 && locate_is_job(arguments->path);
    int status = result < 0 ? COMPLAIN(STATUS_TROUBLE, "%s", fault.text)
                            : print(&inventory, arguments->json);
    inventory_free(&inventory);
    return status;
}

void inventory_free(struct inventory *inventory)
{
    json_object_put(inventory->notes);
    free(inventory->items);
    survey_destroy(inventory->survey);
    store_list_free(&inventory->ours);
}

static int keep_first(void *first, const char *dir)
{
    if (!*(char *)first)
        text_copy(first, PATH_MAX, dir);
    return STATUS_OK;
}

static void explain_emptiness(const char *dir)
{
    char first[PATH_MAX] = "";
    below_each(dir, keep_first, first);
    if (*first)
        say("found no checkpoint in %s itself; name the folder of a stage, task or run below it, "
            "such as %s",
            dir, first);
    else
        say("found no checkpoint in %s; for other names, give --ckpt-pattern", dir);
}

void inventory_explain(const struct inventory *inventory)
{
    for (size_t i = 0; i < json_object_array_length(inventory->notes); i++)
        say("%s", json_object_get_string(json_object_array_get_idx(inventory->notes, i)));
    if (inventory->latest)
        return;
    if (!inventory->exists)
        say("%s does not exist%s", inventory->dir,
            inventory->may_be_job ? ", and no job with that id is known" : "");
    else if (inventory->count > 0)
        say("%s has no checkpoint to resume from", inventory->dir);
    else
        explain_emptiness(inventory->dir);
}

json_object *inventory_item_json(const struct item *item)
{
    const struct survey_checkpoint *checkpoint = &item->checkpoint;
    json_object *object = output_object();
    output_put(object, "path", output_string(checkpoint->path));
    output_put(object, "name", output_string(checkpoint->name));
    output_put(object, "family", output_string(checkpoint->family));
    output_put(object, "layout", output_string(checkpoint->layout));
    output_put(object, "step", output_count(checkpoint->step));
    output_put(object, "time",
               output_string(output_utc(checkpoint->mtime_ns / NANOSECONDS_PER_MSEC).text));
    output_put(object, "bytes", json_object_new_int64(checkpoint->bytes));
    output_put(object, "verdict", output_string(survey_verdict_name(checkpoint->verdict)));
    output_put(object, "usable", json_object_new_boolean(checkpoint->usable));
    output_put(object, "kept", json_object_new_boolean(item->kept));
    output_put(object, "reason", output_text(checkpoint->reason));
    return object;
}
