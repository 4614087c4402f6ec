/* `autoresume resume JOB|DIR [SBATCH OPTION]...`: submits an ended run again. Runs as whoever calls
 * it, and only with what that same user has recorded. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/lookup/gather.h"
#include "cli/resume/resume.h"
#include "store/private.h"
#include "util/files.h"
#include "util/text.h"

#define BY_HAND "; submit your own script with --ckpt-dir=%s, and without --ckpt-from"

static bool take_own(struct wishes *wishes, const char *word)
{
    bool *flag = !strcmp(word, "--force")            ? &wishes->force
                 : !strcmp(word, "--dry-run")        ? &wishes->dry_run
                 : !strcmp(word, "--current-script") ? &wishes->current_script
                                                     : NULL;
    if (flag)
        *flag = true;
    return flag != NULL;
}

/* Ours may stand anywhere, since sbatch has none of those names. */
static int read_wishes(struct wishes *wishes, int argc, char **argv)
{
    int count = 0;
    for (int i = 1; i < argc; i++) {
        if (!take_own(wishes, argv[i]))
            argv[count++] = argv[i];
    }
    argv[count] = NULL;
    if (count == 0 || *argv[0] == '-' || !*argv[0])
        return COMPLAIN(-1, "write: autoresume resume JOB|DIR [SBATCH OPTION]...");
    if (count > 1 && *argv[1] != '-')
        return COMPLAIN(-1,
                        "resume takes one run, and then only options for sbatch, which %.80s is "
                        "not; the script and its arguments are the run's own",
                        argv[1]);
    for (int i = 1; i < count; i++) {
        if (!strcmp(argv[i], "--quiet") || !strcmp(argv[i], "-Q"))
            return COMPLAIN(-1, "resume must learn the new job's id, so leave out %s", argv[i]);
    }
    wishes->name = argv[0];
    wishes->further = argv + 1;
    return 0;
}

static bool has_finished(const struct run *run)
{
    return run->state == RUN_ENDED && !strcmp(run_state_word(run), "finished");
}

static int check_state(const struct run *run, const struct wishes *wishes)
{
    const char *label = run->where.label;
    if (run->state == RUN_QUEUED)
        return COMPLAIN(STATUS_REFUSED,
                        "job %s waits in the queue, and goes on by itself; to submit the run with "
                        "other options, first: autoresume stop %s",
                        label, label);
    if (run->state == RUN_LEAVING)
        return COMPLAIN(STATUS_REFUSED, "job %s has yet to leave its nodes; try again in a moment",
                        label);
    if (run->state == RUN_LOST)
        return COMPLAIN(STATUS_REFUSED,
                        "job %s has left no ending, and its Slurm cannot be asked, so it may still "
                        "be running; try again on its cluster, once Slurm answers",
                        label);
    if (run->state != RUN_ENDED)
        return COMPLAIN(STATUS_REFUSED,
                        "job %s is still running; to submit the run with other options, first: "
                        "autoresume stop %s",
                        label, label);
    if (has_finished(run) && !wishes->force)
        return COMPLAIN(STATUS_REFUSED,
                        "job %s has finished the run; if there is more to do now, as after raising "
                        "the number of steps, give --force",
                        label);
    return STATUS_OK;
}

/* The job that was named may not be the last to have used its folder. */
static int check_later_job(const struct run *run, const struct wishes *wishes)
{
    struct fault fault;
    struct run *last = vector_make(1, sizeof *last);
    struct runs runs = { .all = last, .count = 1 };
    last->where.job = -1;
    text_copy(last->where.dir, sizeof last->where.dir, run->where.dir);
    int status =
        run_read(last, &fault) < 0 ? COMPLAIN(STATUS_TROUBLE, "%s", fault.text) : STATUS_OK;
    if (status == STATUS_OK && last->where.job >= 0 && last->where.job != run->where.job) {
        gather_ask_slurm(&runs);
        say("job %s has used the folder since job %s", last->where.label, run->where.label);
        status = check_state(last, wishes);
    }
    gather_free(&runs);
    return status;
}

static int explain_no_record(const struct run *run, const char *why)
{
    const char *label = run->where.label;
    const char *dir = run->where.dir;
    if (errno == ENOENT)
        return COMPLAIN(STATUS_REFUSED,
                        "%s has no record of yours of how job %s was submitted, as when it was "
                        "another user's, or ran under release 0.2" BY_HAND,
                        dir, label, dir);
    if (errno == EPERM)
        return COMPLAIN(STATUS_REFUSED,
                        "another user could have written the record of job %s (%s), so it is not "
                        "run" BY_HAND,
                        label, why ? why : "its owner or its mode is not as we left it", dir);
    why = why                ? why
          : errno == EBADMSG ? "it is damaged"
          : errno == ENOTSUP ? "it is from a later release of autoresume"
                             : strerror(errno);
    return COMPLAIN(STATUS_TROUBLE, "cannot read the record of job %s: %s" BY_HAND, label, why,
                    dir);
}

static int take_apart(struct resumption *resumption)
{
    const struct origin *origin = &resumption->origin;
    bool is_whole = split_text(&resumption->start, origin->start) == 0 &&
                    split_text(&resumption->options, origin->options) == 0 &&
                    split_text(&resumption->arguments, origin->arguments) == 0 &&
                    split_text(&resumption->variables, origin->variables) == 0;
    errno = EBADMSG;
    if (!is_whole || resumption->start.count < 2)
        return explain_no_record(resumption->run, NULL);
    if (access(resumption_dir(resumption), X_OK) == 0)
        return STATUS_OK;
    return COMPLAIN(STATUS_REFUSED,
                    "job %s was submitted from %s (%s), and its paths start there; put that back, "
                    "or link it to its new place",
                    resumption->run->where.label, resumption_dir(resumption), strerror(errno));
}

static int read_record(struct resumption *resumption)
{
    struct fault fault;
    const struct run *run = resumption->run;
    const struct origin *origin = &resumption->origin;
    resumption->part = private_open(run->where.dir, &fault);
    if (resumption->part < 0)
        return explain_no_record(run, fault.text);
    if (origin_read_job(resumption->part, run->where.job, &resumption->origin) < 0)
        return explain_no_record(run, NULL);
    if (!*origin->start)
        return COMPLAIN(STATUS_REFUSED,
                        "how job %s was submitted is not known, as when our options are inside its "
                        "script; to go on: %s",
                        run->where.label, origin->go_on);
    if (!origin->by_sbatch)
        return COMPLAIN(STATUS_REFUSED,
                        "run %s was no batch job, so it needs your terminal; to go on: %s",
                        run->where.label, origin->go_on);
    return take_apart(resumption);
}

static int print_command(struct resumption *resumption)
{
    struct words command = command_show(resumption, resumption->script_path);
    if (command.cut)
        return COMPLAIN(STATUS_TROUBLE, "the command is too long to show");
    puts(command.text);
    return STATUS_OK;
}

static int resume_ended(const struct run *run, const struct wishes *wishes,
                        struct submitted *submitted)
{
    int (*const steps[])(struct resumption *) = {
        read_record,
        once_check,
        script_read,
        variables_compare,
        command_prepare,
        script_place,
        wishes->dry_run ? print_command : submit_run,
    };
    struct resumption *resumption = vector_make(1, sizeof *resumption);
    resumption->wishes = wishes;
    resumption->submitted = submitted;
    resumption->run = run;
    resumption->part = resumption->note = -1;
    int status = STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(steps) && status == STATUS_OK; i++)
        status = steps[i](resumption);
    script_clear(resumption);
    files_close(resumption->part);
    files_close(resumption->note);
    split_free(&resumption->start);
    split_free(&resumption->options);
    split_free(&resumption->arguments);
    split_free(&resumption->variables);
    free(resumption->script);
    free(resumption);
    return status;
}

static int resume(const struct run *run, const struct wishes *wishes, struct submitted *submitted)
{
    int status = check_state(run, wishes);
    if (status == STATUS_OK && !*run->where.dir)
        return COMPLAIN(STATUS_REFUSED, "job %s never started, so it has no run; submit it anew",
                        run->where.label);
    if (status == STATUS_OK && access(run->where.dir, F_OK) < 0 && errno == ENOENT)
        return COMPLAIN(STATUS_REFUSED,
                        "job %s's folder, %s, is gone; if it was moved, name its new place",
                        run->where.label, run->where.dir);
    if (status == STATUS_OK)
        status = check_later_job(run, wishes);
    return status == STATUS_OK ? resume_ended(run, wishes, submitted) : status;
}

/* Of an array's tasks, those that need no resume are passed over, unless all are. */
static int resume_all(const struct runs *runs, const struct wishes *wishes)
{
    int status = STATUS_OK;
    size_t passed = 0;
    struct submitted submitted = { 0 };
    for (const struct run *run = runs->all; run < runs->all + runs->count; run++) {
        bool goes_on =
            run->state != RUN_ENDED && run->state != RUN_LOST && run->state != RUN_LEAVING;
        if (runs->count > 1 && (goes_on || (has_finished(run) && !wishes->force)))
            passed++;
        else
            status = status_worse(status, resume(run, wishes, &submitted));
    }
    free(submitted.at);
    if (passed > 0)
        say("%zu of the %zu tasks have finished, are running or wait in the queue, and are left as "
            "they are",
            passed, runs->count);
    return passed == runs->count ? STATUS_REFUSED : status;
}

static int run_resume(int argc, char **argv)
{
    struct wishes wishes = { 0 };
    struct runs runs;
    if (read_wishes(&wishes, argc, argv) < 0)
        return STATUS_USAGE;
    int status = gather_named(&wishes.name, 1, &runs);
    if (runs.count > 0)
        status = status_worse(status, resume_all(&runs, &wishes));
    gather_free(&runs);
    return status;
}

const struct command command_resume = {
    "resume",
    "JOB|DIR [OPTION]... [SBATCH OPTION]...",
    run_resume,
    "Submit an ended run again as it was submitted, on its own folder",
    "Options for sbatch replace the run's own. The new job gets the present environment.\n"
    "Of an array, each task that has ended unfinished is submitted.\n\n"
    "  --current-script     use the script's file as it is now\n"
    "  --dry-run            only print the command\n"
    "  --force              though the run has finished, or a variable of its script differs\n",
};
