/* `autoresume checkpoint`, `requeue` and `stop`: ask running jobs to save, and wait. */
#include <stdlib.h>
#include <string.h>

#include "cli/base/arguments.h"
#include "cli/base/command.h"
#include "cli/base/interrupt.h"
#include "cli/base/vector.h"
#include "cli/lookup/by_owner.h"
#include "cli/lookup/gather.h"
#include "cli/lookup/node.h"
#include "cli/request/request.h"
#include "slurmtools/tool.h"

/* Most answers come at once, and some take hours. So the gaps grow with the wait. */
#define LOOK_GAP_MIN (SECOND / 10)
#define LOOK_GAP_MAX (2 * SECOND)
#define SLURM_GAP_MIN SECOND
#define SLURM_GAP_MAX (30 * SECOND)

/* For the jobs that Slurm is ending already: KillWait, and an epilog. */
#define LEAVING_PATIENCE (5 * MINUTE)

/* Each of the three commands is named after its verb. */
static enum request_verb verb_of(const char *command)
{
    enum request_verb verb = 0;
    while (strcmp(request_verb_name(verb), command) != 0)
        verb++;
    return verb;
}

static msec_t gap_after(msec_t waited, msec_t least, msec_t most)
{
    return clock_earlier(least + waited / 10, most);
}

/* Returns whether any has yet to be answered. */
static bool advance(struct runs *runs, struct tracked_request *requests, bool *for_slurm)
{
    bool open = false;
    *for_slurm = false;
    for (size_t i = 0; i < runs->count && !interrupt_count(); i++) {
        if (!requests[i].over)
            request_advance(&requests[i], &runs->all[i]);
        open |= !requests[i].over;
        *for_slurm |= !requests[i].over && request_waits_for_slurm(&requests[i], &runs->all[i]);
    }
    return open;
}

/* One at a time, since each scancel may load the whole queue. Of very many jobs, most will have
 * looked by themselves before their turn. */
static void ring_next(const struct runs *runs, struct tracked_request *requests)
{
    for (size_t i = 0; i < runs->count && !interrupt_count(); i++)
        if (request_ring(&requests[i], &runs->all[i]))
            return;
}

/* A folder that cannot be read just now leaves the run as it was last seen. */
static void look_again(struct runs *runs, const struct tracked_request *requests)
{
    for (size_t i = 0; i < runs->count; i++) {
        struct fault ignored;
        struct run run = runs->all[i];
        if (requests[i].over || run_read(&run, &ignored) < 0)
            continue;
        run_judge(&run, gather_queue(runs));
        runs->all[i] = run;
    }
}

static void follow(struct runs *runs, struct tracked_request *requests, msec_t timeout)
{
    msec_t began = clock_now();
    msec_t asked = began;
    msec_t calm = began; /* when it last waited for nothing from Slurm */
    for (bool for_slurm; advance(runs, requests, &for_slurm);) {
        msec_t now = clock_now();
        if (timeout && now - began >= timeout)
            return;
        ring_next(runs, requests);
        interrupt_sleep(gap_after(now - began, LOOK_GAP_MIN, LOOK_GAP_MAX));
        calm = for_slurm ? calm : now;
        if (now - asked >=
            gap_after(now - (for_slurm ? calm : began), SLURM_GAP_MIN, SLURM_GAP_MAX)) {
            gather_ask_slurm(runs);
            asked = clock_now();
        }
        look_again(runs, requests);
    }
}

static int ask_runs(struct runs *runs, const struct arguments *arguments)
{
    int status = STATUS_OK;
    struct tracked_request *requests = vector_make(runs->count, sizeof *requests);
    for (size_t i = 0; i < runs->count; i++)
        requests[i] = (struct tracked_request){ .request.verb = verb_of(arguments->command),
                                                .no_wait = arguments->no_wait };
    follow(runs, requests, arguments->timeout);
    bool any_done = false;
    for (size_t i = 0; i < runs->count; i++) {
        if (!requests[i].over)
            request_abandon(&requests[i], &runs->all[i],
                            interrupt_count() ? "interrupted" : "--timeout");
        any_done |= requests[i].status == STATUS_OK;
        status = status_worse(status, requests[i].status);
    }
    free(requests);
    /* In an array, some tasks have often ended. */
    return status == STATUS_NO && any_done ? STATUS_OK : status;
}

static bool has_waiting_tasks(const struct runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        if (strchr(runs->all[i].where.label, '['))
            return true;
    return false;
}

/* An array's task may start between our look at the queue and its cancelling. */
static int stop_latecomers(const struct arguments *arguments)
{
    struct runs runs;
    size_t kept = 0;
    int status = gather_named(arguments->paths, arguments->count, &runs);
    for (size_t i = 0; i < runs.count; i++)
        if (runs.all[i].state != RUN_ENDED)
            runs.all[kept++] = runs.all[i];
    runs.count = kept;
    status = status_worse(status, ask_runs(&runs, arguments));
    gather_free(&runs);
    return status;
}

static int ask_named(const struct arguments *arguments)
{
    struct runs runs;
    int status = gather_named(arguments->paths, arguments->count, &runs);
    bool again = verb_of(arguments->command) == REQUEST_STOP && has_waiting_tasks(&runs);
    status = status_worse(status, ask_runs(&runs, arguments));
    if (again && status == STATUS_OK && !arguments->no_wait)
        status = stop_latecomers(arguments);
    gather_free(&runs);
    return arguments->node && status == STATUS_NO ? STATUS_REFUSED : status;
}

static int ask_node(const struct arguments *arguments, const struct user_task *task)
{
    struct queue queue;
    enum request_verb verb = verb_of(arguments->command);
    msec_t began = clock_now();
    int status = node_jobs(arguments->node, &queue);
    bool any = false;
    for (size_t i = 0; i < queue.count; i++)
        any |= queue_holds_nodes(&queue.jobs[i]);
    if (any && verb == REQUEST_REQUEUE && !arguments->force)
        status = node_check_closed(arguments->node);
    bool ask = status == STATUS_OK;
    if (ask)
        status = by_owner_run_queue(&queue, arguments, task);
    queue_free(&queue);
    bool empties = verb != REQUEST_CHECKPOINT && !arguments->no_wait;
    msec_t left = arguments->timeout ? began + arguments->timeout - clock_now() : LEAVING_PATIENCE;
    bool should_be_empty = empties || !any;
    if (ask && should_be_empty && !interrupt_count())
        status = status_worse(status, node_check_empty(arguments->node, empties ? left : 0));
    return status;
}

static int run_request(int argc, char **argv)
{
    struct arguments arguments;
    unsigned takes = TAKES_MANY | TAKES_WAITING | TAKES_NODE;
    if (verb_of(argv[0]) == REQUEST_REQUEUE)
        takes |= TAKES_FORCE;
    if (arguments_read(argc, argv, "job id or folder", takes, &arguments) < 0)
        return STATUS_USAGE;
    if (!arguments.node == !arguments.count)
        return COMPLAIN(STATUS_USAGE,
                        "%s needs job ids or folders, or else --node; see autoresume %s --help",
                        argv[0], argv[0]);
    msec_t patience = arguments.timeout ? arguments.timeout + 4 * TOOL_PATIENCE : 0;
    struct user_task task = { ask_named, .together = true, .patience = patience };
    interrupt_catch();
    int status = arguments.node ? ask_node(&arguments, &task) : by_owner_run(&arguments, &task);
    interrupt_obey();
    return status;
}

#define ARGUMENTS "JOB|DIR... | --node=LIST  [--timeout=TIME] [--no-wait]"
#define OPTIONS_HELP                                                                               \
    "  --node=LIST          the jobs on these nodes; for root, every user's\n"                     \
    "  --timeout=TIME       wait no longer than this\n"                                            \
    "  --no-wait            wait only until the job has taken the request\n"
#define EXIT_HELP                                                                                  \
    "\nExits 0 once it is done, 1 if there is no such running job, 5 if a job did not do it,\n"    \
    "and 6 after --timeout. A job that cannot save is left running.\n"

const struct command command_checkpoint = {
    "checkpoint", ARGUMENTS, run_request, "Have jobs save now, and go on", OPTIONS_HELP EXIT_HELP,
};

const struct command command_requeue = {
    "requeue",
    ARGUMENTS " [--force]",
    run_request,
    "Have jobs save, and go back in the queue",
    OPTIONS_HELP
    "  --force              with --node, even if the nodes are not drained\n" EXIT_HELP,
};

const struct command command_stop = {
    "stop",
    ARGUMENTS,
    run_request,
    "Have jobs save, and end",
    OPTIONS_HELP EXIT_HELP
    "A stopped job has exit code 75. One that waits in the queue is cancelled.\n",
};
