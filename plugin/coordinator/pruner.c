/* Prunes the job's folders, and tells the log. Runs as the job's user. */
#include "coordinator/pruner.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "coordinator/coordinator.h"
#include "coordinator/files/room.h"
#include "coordinator/in_use.h"
#include "launch/quote.h"
#include "store/prune.h"
#include "store/questions.h"
#include "util/text.h"

/* What the attempt knows of one folder. Once made, it is the pruning worker's. */
struct pruned {
    char dir[PATH_MAX];
    char token[TOKEN_SIZE];
    char stage[PATH_MAX]; /* " in NAME", or empty */
    atomic_bool queued;
    atomic_bool cramped; /* a save has not fitted, or the next will not */
    bool makes_room;     /* the last pruning, for that reason */
    bool spares_offered; /* the last pruning */
    int64_t save_bytes;  /* of the largest that it kept as one of the newest */
    bool surveyed;       /* for other jobs' checkpoints */
    int64_t *told;       /* the steps that the log has a reason for */
    size_t told_count;
    int64_t due_count;
    int64_t due_bytes;
};

struct pruning {
    struct pruned *pruned;
    bool job_is_over;
};

static struct pruned *all_pruned[FOLDERS_MAX];

static void find_readers(void *context, struct readers *readers)
{
    (void)context;
    in_use_ask(readers);
}

static bool tell_once(struct pruned *pruned, int64_t step)
{
    for (size_t i = 0; i < pruned->told_count; i++) {
        if (pruned->told[i] == step)
            return false;
    }
    int64_t *told = reallocarray(pruned->told, pruned->told_count + 1, sizeof *told);
    if (told) {
        pruned->told = told;
        told[pruned->told_count++] = step;
    }
    return true;
}

static void tell_result(void *context, const struct prune_result *result)
{
    struct pruned *pruned = context;
    struct name name = name_of_step(result->step);
    bool spared = result->fate == PRUNE_SPARED || result->fate == PRUNE_UNSURE;
    bool for_room = result->was_offered && pruned->makes_room;
    pruned->spares_offered |= spared && result->was_offered;
    if (result->fate == PRUNE_RECENT && result->bytes > pruned->save_bytes)
        pruned->save_bytes = result->bytes;
    if (result->fate == PRUNE_DELETED)
        actions_tell("deleted %s%s, since --ckpt-keep=%" PRId64 " and there are newer ones%s",
                     name.text, pruned->stage, coordinator.plan.settings.keep,
                     for_room ? "; this attempt resumed from it, but nothing has it open, and the "
                                "next save needs its room"
                              : "");
    else if (spared && tell_once(pruned, result->step))
        actions_tell("keeping %s%s: %s", name.text, pruned->stage, result->why);
}

static void count_due(void *context, const struct prune_result *result)
{
    struct pruned *pruned = context;
    if (result->fate != PRUNE_DELETED || result->bytes < 0)
        return;
    pruned->due_count++;
    pruned->due_bytes += result->bytes < INT64_MAX - pruned->due_bytes ? result->bytes : 0;
}

/* Just after the job's own pruning, whatever the command would delete is another job's. */
static void tell_if_due(struct pruned *pruned, struct prune_plan plan)
{
    struct fault ignored;
    struct words dir = { 0 };
    char keep[32] = "";
    plan.token = NULL;
    plan.dry_run = true;
    plan.report = count_due;
    if (prune_folder(&plan, &ignored) < 0 || pruned->due_count == 0)
        return;
    words_add(&dir, pruned->dir);
    if (plan.keep != PRUNE_KEEP_DEFAULT)
        text_format(keep, sizeof keep, " --keep %" PRId64, plan.keep);
    actions_tell("a job deletes only its own checkpoints, and earlier jobs have left %" PRId64
                 " (%s) that %s no longer needed; to delete: autoresume prune %s%s",
                 pruned->due_count, text_size(pruned->due_bytes).text,
                 pruned->due_count == 1 ? "is" : "are", dir.text, keep);
}

static void prune_once(struct pruned *pruned, struct prune_plan plan)
{
    struct fault fault;
    plan.is_cramped = pruned->makes_room = pruned->cramped && !plan.job_is_over;
    pruned->spares_offered = false;
    pruned->save_bytes = 0;
    if (prune_folder(&plan, &fault) < 0)
        actions_tell("cannot prune: %s", fault.text);
}

static bool lacks_room(const struct pruned *pruned)
{
    struct fault ignored; /* the trash's worker tells of it */
    store_empty_trash(pruned->dir, &ignored);
    return room_on_disk(pruned->dir) < pruned->save_bytes ||
           room_in_quota(pruned->dir) < pruned->save_bytes;
}

static void prune(void *data)
{
    const struct pruning *pruning = data;
    struct pruned *pruned = pruning->pruned;
    struct prune_plan plan = { .dir = pruned->dir,
                               .keep = coordinator.plan.settings.keep,
                               .job = &coordinator.folders.job,
                               .job_is_over = pruning->job_is_over,
                               .token = pruned->token,
                               .find_readers = find_readers,
                               .report = tell_result,
                               .context = pruned };
    pruned->queued = false;
    prune_once(pruned, plan);
    if (pruned->spares_offered && !pruned->cramped && lacks_room(pruned)) {
        pruned->cramped = true;
        prune_once(pruned, plan);
    }
    actions_empty_trash(pruned->dir);
    if (pruned->due_count == 0 && (!pruned->surveyed || pruning->job_is_over))
        tell_if_due(pruned, plan);
    pruned->surveyed = true;
}

static struct pruned *make_pruned(const struct kept_folder *kept, unsigned folder)
{
    struct pruned *pruned = calloc(1, sizeof *pruned);
    if (!pruned)
        return NULL;
    text_copy(pruned->dir, sizeof pruned->dir, kept->dir);
    text_copy(pruned->token, sizeof pruned->token, store_token(kept->store));
    if (folder > 0)
        text_format(pruned->stage, sizeof pruned->stage, " in %s", name_last(kept->dir));
    return pruned;
}

void pruner_start(unsigned folder, bool job_is_over)
{
    const struct store *store = folders_store(&coordinator.folders, folder);
    if (coordinator.plan.settings.keep <= STORE_KEEP_ALL || !store || !*store_latest(store)->path)
        return;
    if (!all_pruned[folder])
        all_pruned[folder] = make_pruned(coordinator.folders.kept[folder], folder);
    struct pruned *pruned = all_pruned[folder];
    /* A pruning that has yet to begin will see this commit too. */
    if (!pruned || (pruned->queued && !job_is_over))
        return;
    struct pruning *pruning = malloc(sizeof *pruning);
    if (!pruning)
        return;
    *pruning = (struct pruning){ pruned, job_is_over };
    pruned->queued = true;
    worker_submit(WORKER_PRUNE, prune, NULL, pruning);
}

void pruner_make_room(unsigned folder)
{
    if (!all_pruned[folder]) /* there has been no commit, so what was offered is not due */
        return;
    all_pruned[folder]->cramped = true;
    pruner_start(folder, false);
}

static void answer_questions(void *unused)
{
    (void)unused;
    struct name question;
    while (question_find(coordinator.plan.dir, &question)) {
        struct readers readers = { 0 };
        in_use_ask(&readers);
        if (question_answer(coordinator.plan.dir, &question, &readers) < 0)
            return;
    }
}

void pruner_look_for_questions(void)
{
    struct name question;
    if (question_find(coordinator.plan.dir, &question))
        worker_submit(WORKER_PRUNE, answer_questions, NULL, NULL);
}
