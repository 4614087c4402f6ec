/* From the job or folder that the user named to its history. Runs as whoever asks. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/command.h"
#include "cli/base/output.h"
#include "cli/history/history.h"
#include "cli/lookup/locate.h"
#include "store/base/folder.h"
#include "util/fresh.h"
#include "util/say.h"
#include "util/text.h"

static void keep_job(struct history *history, const struct located *run)
{
    size_t kept = 0;
    for (size_t i = 0; i < history->attempts.count; i++) {
        const struct attempt *attempt = &history->attempts.at[i];
        if (attempt->job == run->job && (!*run->cluster || !strcmp(attempt->cluster, run->cluster)))
            history->attempts.at[kept++] = *attempt;
    }
    size_t others = history->attempts.count - kept;
    if (others > 0 && kept > 0)
        journal_note(&history->journal,
                     "left out %zu attempt%s of other jobs; name the folder to see the whole run",
                     others, text_plural((int64_t)others));
    history->attempts.count = kept;
}

static void add_up(struct history *history)
{
    size_t old = 0;
    size_t headless = 0;
    for (size_t i = 0; i < history->attempts.count; i++) {
        struct attempt *attempt = &history->attempts.at[i];
        timeline_lay_out(history, attempt);
        sums_add(&history->sums, &attempt->sums);
        old += attempt->start && attempt->start->began < 0;
        headless += !attempt->start && attempt->damaged;
    }
    if (old > 0)
        journal_note(&history->journal,
                     "%zu attempt%s ran under release 0.1, which did not record nodes, the wait in "
                     "the queue, the last step, or how long starting and saving took",
                     old, text_plural((int64_t)old));
    if (headless > 0)
        journal_note(&history->journal,
                     "the start of %zu attempt%s is not recorded, so some time is missing",
                     headless, text_plural((int64_t)headless));
}

static int say_none(const struct history *history, const struct located *run)
{
    const char *dir = history->journal.dir;
    for (size_t i = 0; i < history->journal.notes.count; i++)
        say("%s", history->journal.notes.at[i]);
    if (run->job >= 0)
        say("job %s has made no attempt in %s yet", run->label, dir);
    else
        say("no job has made an attempt in %s; name the folder that was the job's --ckpt-dir, or "
            "for an array, one task's folder below it",
            dir);
    return STATUS_NO;
}

static int read_folder(const char *dir, struct history *history)
{
    struct journal *journal = &history->journal;
    struct fault fault;
    fresh_path(dir);
    if (!realpath(dir, journal->dir)) {
        bool missing = errno == ENOENT;
        folder_fault(&fault, "cannot read %s", dir);
        return COMPLAIN(missing ? STATUS_NO : STATUS_TROUBLE, "%s%s", fault.text,
                        missing ? "; give a job id or a run's --ckpt-dir" : "");
    }
    if (journal_read(journal, &fault) < 0)
        return COMPLAIN(STATUS_TROUBLE, "%s", fault.text);
    if (status_read(journal->dir, &history->status, &fault) < 0)
        journal_note(journal, "%s", fault.text);
    history->now = clock_wall();
    return STATUS_OK;
}

static int load(const char *target, struct history *history)
{
    struct located run;
    struct fault fault;
    if (locate_run(target, &run, &fault) < 0)
        return locate_complain(&fault);
    int status = read_folder(run.dir, history);
    if (status != STATUS_OK)
        return status;
    attempts_find(history);
    work_trace(history); /* of all jobs, since a later one may undo an earlier one's work */
    if (run.job >= 0)
        keep_job(history, &run);
    add_up(history);
    return history->attempts.count > 0 ? STATUS_OK : say_none(history, &run);
}

int history_show(const struct arguments *arguments, void (*print)(struct history *history),
                 bool with_timeline)
{
    struct history history = { 0 };
    int status = load(arguments->path, &history);
    if (status == STATUS_OK && arguments->json)
        output_json(history_json(&history, with_timeline));
    else if (status == STATUS_OK)
        print(&history);
    journal_free(&history.journal);
    free(history.attempts.at);
    free(history.stretches.at);
    free(history.drafts.at);
    free(history.timeline.at);
    return status;
}
