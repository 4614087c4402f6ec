/* `autoresume prune JOB|DIR`: deletes a folder's older checkpoints, whichever job committed them.
 */
#include <stdio.h>
#include <string.h>

#include "cli/base/command.h"
#include "cli/base/output.h"
#include "cli/checkpoints/target.h"
#include "cli/lookup/below.h"
#include "cli/lookup/by_owner.h"
#include "cli/lookup/gather.h"
#include "cli/lookup/scancel.h"
#include "launch/quote.h"
#include "store/base/folder.h"
#include "store/digests.h"
#include "store/prune.h"
#include "store/questions.h"
#include "util/say.h"
#include "util/text.h"

/* A job looks for questions every 30 s by itself, and gives its nodes 20 s. */
#define ANSWER_PATIENCE MINUTE

struct pruning {
    bool dry_run;
    struct runs runs;
    const struct run *live; /* the job that is at work in the folder, or NULL */
    int status;
    int64_t seen;
};

/* The status of a stage's job is in the folder above. */
static int read_run(const char *dir, struct run *run, struct fault *fault)
{
    char path[PATH_MAX];
    text_copy(path, sizeof path, dir);
    do {
        *run = (struct run){ .where.job = -1 };
        text_copy(run->where.dir, sizeof run->where.dir, path);
        if (run_read(run, fault) < 0)
            return -1;
        *strrchr(path, '/') = '\0';
    } while (!run->has_status && folder_has_own(path, NULL));
    return 0;
}

static int find_live_job(const char *dir, struct pruning *pruning, struct fault *fault)
{
    struct run last;
    if (read_run(dir, &last, fault) < 0)
        return -1;
    const char *name = last.where.dir;
    if (last.where.job >= 0)
        gather_named(&name, 1, &pruning->runs);
    const struct run *run = pruning->runs.count > 0 ? pruning->runs.all : NULL;
    pruning->live = run && !run->is_copy && run_is_at_work(run) ? run : NULL;
    return 0;
}

static bool await_answer(const struct run *run, const struct name *question,
                         struct readers *readers)
{
    msec_t give_up = clock_now() + ANSWER_PATIENCE;
    scancel_ring(run);
    while (clock_now() < give_up) {
        if (question_collect(run->where.dir, question, readers))
            return true;
        struct run now = *run;
        struct fault ignored;
        bool was_read = run_is_current(run) && run_read(&now, &ignored) == 0;
        if (was_read && strcmp(now.status.progress.state, "ended") == 0)
            return true;
        clock_sleep(SECOND / 5);
    }
    return false;
}

/* Returns whether the job has told all that it is reading. */
static bool ask_job(const struct run *run, struct readers *readers)
{
    struct name question;
    struct fault fault;
    if (question_post(run->where.dir, &question, &fault) < 0)
        return COMPLAIN(false, "%s", fault.text);
    bool answered = await_answer(run, &question, readers);
    if (!answered)
        say("job %lld does not say which checkpoints it is reading; try again later, or once "
            "it has ended",
            (long long)run->where.job);
    question_withdraw(run->where.dir, &question);
    return answered;
}

static void find_readers(void *context, struct readers *readers)
{
    const struct pruning *pruning = context;
    if (pruning->live && !ask_job(pruning->live, readers))
        readers->incomplete = true;
    readers_scan(readers, 0);
}

static int check(void *context, const char *checkpoint, char reason[REASON_SIZE])
{
    (void)context;
    struct digests_tally tally;
    return digests_check(checkpoint, clock_now() + DIGESTS_CHECK_BUDGET, &tally, reason);
}

static void print_result(void *context, const struct prune_result *result)
{
    struct pruning *pruning = context;
    struct name name = name_of_step(result->step);
    if (result->fate == PRUNE_DELETED)
        output_line("%s %s (%s)", pruning->dry_run ? "would delete" : "deleted", name.text,
                    text_size(result->bytes).text);
    else
        output_line("keeping %s: %s", name.text, result->why);
    if (result->fate == PRUNE_UNSURE)
        pruning->status = STATUS_TROUBLE;
    pruning->seen++;
}

static int prune_dir(const char *dir, int64_t keep, struct pruning *pruning, struct fault *fault)
{
    struct store_job job = { 0 };
    if (find_live_job(dir, pruning, fault) < 0)
        return -1;
    if (pruning->live) {
        job.id = (uint32_t)pruning->live->where.job;
        text_copy(job.cluster, sizeof job.cluster, pruning->live->where.cluster);
    }
    struct prune_plan plan = { .dir = dir,
                               .keep = keep,
                               .dry_run = pruning->dry_run,
                               .job = pruning->live ? &job : NULL,
                               .find_readers = find_readers,
                               .check = check,
                               .report = print_result,
                               .context = pruning };
    int result = prune_folder(&plan, fault);
    (void)fflush(stdout);
    return result < 0 || pruning->dry_run ? result : store_empty_trash(dir, fault);
}

static int say_left_out(void *context, const char *dir)
{
    (void)context;
    struct words word = { 0 };
    words_add(&word, dir);
    say("a stage or run with a folder of its own is left out; for that: autoresume prune %s",
        word.text);
    return STATUS_OK;
}

static int prune(const struct arguments *arguments)
{
    struct pruning pruning = { .dry_run = arguments->dry_run };
    char dir[PATH_MAX];
    struct fault fault;
    int status = target_find(arguments->path, dir);
    if (status != STATUS_OK)
        return status;
    int64_t keep = arguments->keep ? arguments->keep : PRUNE_KEEP_DEFAULT;
    if (prune_dir(dir, keep, &pruning, &fault) < 0)
        pruning.status = COMPLAIN(STATUS_TROUBLE, "%s", fault.text);
    else if (pruning.seen == 0)
        say("%s has no checkpoint of autoresume's, and other programs' are never deleted", dir);
    below_each(dir, say_left_out, NULL);
    gather_free(&pruning.runs);
    return pruning.status;
}

static int run_prune(int argc, char **argv)
{
    return by_owner_run_command(argc, argv, "folder or job id", TAKES_PRUNING, prune);
}

const struct command command_prune = {
    "prune",
    "JOB|DIR [--keep=N] [--dry-run]",
    run_prune,
    "Delete a folder's older checkpoints, whichever job committed them",
    "  --keep=N             how many of the newest to keep (default 2)\n"
    "  --dry-run            only say what would be deleted\n"
    "\nIt spares the run's furthest, those that are kept, linked to or in use, and all that\n"
    "autoresume did not commit. It is safe beside a running job.\n",
};
