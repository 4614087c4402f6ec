/* Asks Slurm about nodes. May run as root, and reads nothing that users wrote. */
#include "cli/lookup/node.h"

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/command.h"
#include "cli/base/interrupt.h"
#include "cli/base/output.h"
#include "process/caller.h"
#include "slurmtools/tool.h"
#include "util/say.h"
#include "util/text.h"

#define NODES_MAX 4096

static int make_filter(const char *option, const char *nodes, char filter[NODES_MAX])
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.,[]";
    if (!nodes[strspn(nodes, allowed)] &&
        text_format(filter, NODES_MAX, "%s=%s", option, nodes) == 0)
        return 0;
    return COMPLAIN(-1, "--node=%.80s is not a list of nodes; write it as gpu7 or gpu[1-4],gpu9",
                    nodes);
}

int node_jobs(const char *nodes, struct queue *queue)
{
    char filter[NODES_MAX];
    struct fault fault;
    *queue = (struct queue){ 0 };
    if (make_filter("--nodelist", nodes, filter) < 0)
        return STATUS_USAGE;
    if (queue_ask(filter, queue, &fault) == 0)
        return STATUS_OK;
    bool unknown = errno == EIO && strcasestr(fault.text, "invalid");
    return COMPLAIN(unknown ? STATUS_USAGE : STATUS_TROUBLE, "cannot list the jobs on %s: %s",
                    nodes, fault.text);
}

static bool is_closed(const char *state)
{
    /* The last is a node in a maintenance reservation that still has jobs. */
    static const char *const marks[] = { "drain", "down", "fail", "maint", "$" };
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(state, marks[i]))
            return true;
    return false;
}

int node_check_closed(const char *nodes)
{
    char filter[NODES_MAX];
    struct fault fault;
    if (make_filter("--nodes", nodes, filter) < 0)
        return STATUS_USAGE;
    const char *const argv[] = { "sinfo",          "--noheader", "--all", "--Node",
                                 "--format=%T %N", filter,       NULL };
    char *text = tool_run(argv, NULL, TOOL_PATIENCE, &fault);
    if (!text)
        return COMPLAIN(STATUS_TROUBLE, "cannot tell whether %s is drained: %s", nodes, fault.text);
    int status = STATUS_OK;
    for (char *rest = text, *line; status == STATUS_OK && (line = strsep(&rest, "\n"));) {
        const char *state = strsep(&line, " ");
        if (!line || strchr(state, ':') || is_closed(state))
            continue;
        say("%s is not drained, so the jobs could start there again and none was asked; first run "
            "`scontrol update NodeName=%s State=DRAIN Reason=WHY`, or add --force",
            line, nodes);
        status = STATUS_REFUSED;
    }
    free(text);
    return status;
}

static const struct queue_job *find_leaving(const struct queue *queue)
{
    for (size_t i = 0; i < queue->count; i++)
        if (queue->jobs[i].phase == QUEUE_COMPLETING)
            return &queue->jobs[i];
    return NULL;
}

/* A job that Slurm is ending may still be saving. */
static int await_leavers(const char *nodes, msec_t patience, struct queue *queue)
{
    msec_t began = clock_now();
    for (bool said = false;; queue_free(queue)) {
        int status = node_jobs(nodes, queue);
        const struct queue_job *leaving = find_leaving(queue);
        msec_t waited = clock_now() - began;
        if (!leaving || waited >= patience || interrupt_count())
            return status;
        if (!said)
            say("waiting for job %s to leave %s", leaving->label, nodes);
        said = true;
        interrupt_sleep(SECOND + waited / 10);
    }
}

int node_check_empty(const char *nodes, msec_t patience)
{
    struct queue queue;
    int status = await_leavers(nodes, patience, &queue);
    for (size_t i = 0; i < queue.count; i++) {
        const struct queue_job *job = &queue.jobs[i];
        if (!queue_holds_nodes(job) && job->phase != QUEUE_COMPLETING)
            continue;
        const struct passwd *user = getpwuid((uid_t)job->uid);
        struct cell number = cell_of("user %" PRId64, job->uid);
        bool anothers = !caller_is_root() && job->uid != caller_uid();
        say("job %s of %s is still on %s%s", job->label, user ? user->pw_name : number.text, nodes,
            anothers ? "; only its owner or root can ask it" : "");
        status = STATUS_REFUSED;
    }
    queue_free(&queue);
    if (status == STATUS_OK)
        output_line("no job runs on %s", nodes);
    return status;
}
