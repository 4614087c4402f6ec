/* `autoresume status`: shows how runs stand, and which of them make no progress. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/arguments.h"
#include "cli/base/command.h"
#include "cli/base/output.h"
#include "cli/base/vector.h"
#include "cli/lookup/by_owner.h"
#include "cli/lookup/gather.h"
#include "cli/lookup/node.h"
#include "cli/status/show.h"
#include "config/folder.h"
#include "process/caller.h"
#include "slurmtools/tool.h"
#include "util/duration.h"
#include "util/say.h"
#include "util/text.h"

#define RECENT (24 * HOUR)
#define ENDED_ROWS 10
#define OWNER_PATIENCE (4 * TOOL_PATIENCE)

/* Or'ed into a look's status while there is more to watch; it never leaves the command. */
#define ALIVE 16

static int in_order(const void *left, const void *right)
{
    const struct run *a = left;
    const struct run *b = right;
    if (run_needs_attention(a) != run_needs_attention(b))
        return run_needs_attention(a) ? -1 : 1;
    if (a->state != b->state)
        return a->state < b->state ? -1 : 1;
    if (a->state == RUN_ENDED && a->last.time != b->last.time)
        return a->last.time > b->last.time ? -1 : 1;
    return strverscmp(a->where.label, b->where.label);
}

static void print_json(const struct runs *runs, bool on_one_line)
{
    json_object *root = output_object();
    json_object *all = output_put(root, "runs", output_array());
    for (size_t i = 0; i < runs->count; i++)
        output_put(all, NULL, show_json(&runs->all[i]));
    (on_one_line ? output_json_line : output_json)(root);
}

static size_t count_alive(const struct runs *runs)
{
    size_t alive = 0;
    for (size_t i = 0; i < runs->count; i++)
        alive += runs->all[i].state != RUN_ENDED;
    return alive;
}

/* What needs attention is at the top, and must not scroll away. */
static size_t count_rows(const struct runs *runs, const struct arguments *arguments)
{
    if (arguments->all)
        return runs->count;
    size_t rows = arguments->typed ? runs->count : count_alive(runs) + ENDED_ROWS;
    size_t fitting = arguments->watch ? show_rows_that_fit(runs->all, runs->count) : rows;
    return rows < fitting ? rows : fitting;
}

static void begin_frame(const struct arguments *arguments)
{
    if (!arguments->watch || arguments->json)
        return;
    fputs(isatty(STDOUT_FILENO) ? "\033[H\033[2J" : "\n", stdout);
    printf("%s, every %s\n\n", output_local(clock_wall()).text,
           duration_show(arguments->watch).text);
    fflush(stdout);
}

static int show(struct runs *runs, const struct arguments *arguments)
{
    vector_sort(runs->all, runs->count, sizeof *runs->all, in_order);
    if (arguments->json)
        print_json(runs, arguments->watch > 0);
    else if (runs->count == 1 && arguments->typed == 1)
        show_one(&runs->all[0]);
    else if (runs->count > 0)
        show_table(runs->all, runs->count, count_rows(runs, arguments));
    fflush(stdout);
    return runs->count > 0 && run_needs_attention(&runs->all[0]) ? STATUS_STUCK : STATUS_OK;
}

static void print_owner(void)
{
    struct folder_job names = { 0 };
    folder_find_user(&names);
    output_line("Runs of %s:", names.user);
}

static int show_named(const struct arguments *arguments)
{
    struct runs runs;
    int status = gather_named(arguments->paths, arguments->count, &runs);
    if (arguments->node && status == STATUS_NO) /* a job that does not use autoresume */
        status = STATUS_OK;
    if (arguments->node && !arguments->json && runs.count > 0)
        print_owner();
    status = status_worse(status, show(&runs, arguments));
    status |= arguments->watch && count_alive(&runs) > 0 ? ALIVE : 0;
    gather_free(&runs);
    return status;
}

static int show_mine(const struct arguments *arguments)
{
    struct runs runs;
    int status = gather_mine(arguments->all ? 0 : clock_wall() - RECENT, &runs);
    status = status_worse(status, show(&runs, arguments));
    if (runs.count == 0 && runs.others == 0 && !arguments->json)
        say("you have no runs%s",
            arguments->all ? "" : " from the last day; --all lists older ones");
    if (runs.count == 0 && caller_is_root() && !arguments->json)
        say("--node=LIST shows every user's runs on those nodes");
    if (runs.others > 0 && !arguments->json)
        say("not listed: %zu job%s of yours, not yet started or without autoresume; see squeue "
            "--me",
            runs.others, text_plural((int64_t)runs.others));
    gather_free(&runs);
    return status | ALIVE;
}

static const struct user_task SHOWING = { show_named, .patience = OWNER_PATIENCE };

static int show_node(const struct arguments *arguments)
{
    struct queue queue;
    int status = node_jobs(arguments->node, &queue);
    bool any = false;
    for (size_t i = 0; i < queue.count; i++)
        any |= by_owner_reaches(&queue.jobs[i]);
    if (any) {
        status = by_owner_run_queue(&queue, arguments, &SHOWING);
    } else if (status == STATUS_OK) {
        show_named(arguments);
        say("no job%s runs on %s", caller_is_root() ? "" : " of yours", arguments->node);
    }
    queue_free(&queue);
    return status == STATUS_USAGE ? status : status | ALIVE;
}

static int look(const struct arguments *arguments)
{
    begin_frame(arguments);
    if (arguments->node)
        return show_node(arguments);
    return arguments->count > 0 ? by_owner_run(arguments, &SHOWING) : show_mine(arguments);
}

static int run_status(int argc, char **argv)
{
    struct arguments arguments;
    if (arguments_read(argc, argv, "job id or folder",
                       TAKES_MANY | TAKES_JSON | TAKES_WATCH | TAKES_ALL | TAKES_NODE,
                       &arguments) < 0)
        return STATUS_USAGE;
    if (arguments.node && arguments.count > 0)
        return COMPLAIN(STATUS_USAGE, "status takes --node or runs, not both; leave one out");
    for (;; clock_sleep(arguments.watch)) {
        int status = look(&arguments);
        if (!arguments.watch || !(status & ALIVE) || ferror(stdout))
            return status & ~ALIVE;
    }
}

const struct command command_status = {
    "status",
    "[JOB|DIR]... [--json] [--watch[=TIME]] [--all] [--node=LIST]",
    run_status,
    "Show how runs stand, and which make no progress",
    JSON_HELP
    "  --watch[=TIME]       look again every 10s or TIME, until the named runs have ended\n"
    "  --all                also list the runs that ended more than a day ago\n"
    "  --node=LIST          the runs on these nodes; for root, every user's\n"
    "\nWith no JOB or DIR it lists your runs. Exits 4 if one is stuck, silent or lost.\n",
};
