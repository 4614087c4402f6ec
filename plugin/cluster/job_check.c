/* Gathers the health probe's findings from a job's nodes. Runs as the job's user. */
#include "cluster/job_check.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/gpu_step.h"
#include "util/say.h"
#include "util/text.h"

#define NODE_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

struct node {
    char name[256];
    uint32_t owed; /* answers */
    bool faulty;
    bool untested;
};

struct findings {
    const struct job_check *check;
    const struct gpu_share *share; /* of the step under way */
    uint32_t owed;                 /* by that step */
    struct node *nodes;            /* in the order in which they first answered */
    uint32_t node_count;
    char first_fault[GPU_TEXT_MAX];
    bool faults_differ;
    char excuse[GPU_TEXT_MAX];    /* of the first node that could not be tested */
    char complaint[GPU_TEXT_MAX]; /* the last line that was not the probe's */
};

/* Returns the node's name, or NULL for a line of srun's or of a site's prolog. */
static const char *parse_line(char *line, struct gpu_result *found)
{
    if (!text_starts_with(line, GPU_LINE_MARK))
        return NULL;
    char *name = line + strlen(GPU_LINE_MARK);
    char *end = name + strspn(name, NODE_LETTERS);
    if (end == name || *end != ' ' || gpu_result_parse(found, end + 1) < 0)
        return NULL;
    *end = '\0';
    return name;
}

static struct node *find_node(struct findings *findings, const char *name)
{
    for (struct node *node = findings->nodes; node < findings->nodes + findings->node_count;
         node++) {
        if (!*node->name) {
            text_copy(node->name, sizeof node->name, name);
            node->owed = findings->share->tasks;
        }
        if (!strcmp(node->name, name))
            return node;
    }
    return NULL;
}

static void take_fault(struct findings *findings, struct node *node, const char *text)
{
    if (node->faulty)
        return;
    node->faulty = true;
    findings->check->tell("%s failed the GPU probe: %s", node->name, text);
    if (!*findings->first_fault)
        text_copy(findings->first_fault, sizeof findings->first_fault, text);
    findings->faults_differ |= strcmp(findings->first_fault, text) != 0;
}

static bool read_line(void *context, char *line)
{
    struct findings *findings = context;
    struct gpu_result found;
    const char *name = parse_line(line, &found);
    struct node *node = name ? find_node(findings, name) : NULL;
    if (!node || node->owed == 0) {
        text_copy(findings->complaint, sizeof findings->complaint, line);
        return false;
    }
    if (found.health == GPU_FAULTY) {
        take_fault(findings, node, found.text);
    } else if (found.health != GPU_HEALTHY) {
        node->untested = true;
        if (!*findings->excuse)
            text_format(findings->excuse, sizeof findings->excuse, "%s: %s", name, found.text);
    }
    node->owed--;
    return --findings->owed == 0;
}

static void sum_up(const struct findings *findings, char *failed, size_t size)
{
    uint32_t count = findings->node_count;
    uint32_t faulty = 0;
    uint32_t silent = 0;
    uint32_t untested = 0;
    for (const struct node *node = findings->nodes; node < findings->nodes + count; node++) {
        if (node->faulty)
            faulty++;
        else if (!*node->name || node->owed > 0)
            silent++;
        else
            untested += node->untested;
        if (node->faulty && strlen(failed) + strlen(node->name) + 2 <= size)
            text_append(failed, size, "%s%s", *failed ? "," : "", node->name);
    }
    char line[SAY_MAX];
    text_format(line, sizeof line, "the GPU probe passed on %" PRIu32 " of %" PRIu32 " node%s",
                count - faulty - silent - untested, count, text_plural(count));
    if (untested > 0)
        text_append(line, sizeof line, "; %" PRIu32 " could not be tested (%s)", untested,
                    findings->excuse);
    if (silent > 0)
        text_append(line, sizeof line, "; %" PRIu32 " did not answer (%s)", silent,
                    *findings->complaint ? findings->complaint : "there was no more time to wait");
    /* Excluding them all would only send the job on to fail on the next. */
    if (count > 1 && faulty == count && !findings->faults_differ) {
        text_append(line, sizeof line,
                    "; as all fail alike, the cause is more likely the driver or LD_LIBRARY_PATH, "
                    "and no node is blamed");
        *failed = '\0';
    }
    findings->check->tell("%s", line);
}

static int visit(struct findings *findings, const struct gpu_shares *shares, msec_t end,
                 struct fault *fault)
{
    for (size_t i = 0; i < shares->count; i++)
        findings->node_count += shares->at[i].node_count;
    findings->nodes = calloc(findings->node_count + 1, sizeof *findings->nodes);
    if (!findings->nodes)
        return fault_errno(fault, "cannot list the nodes");
    for (size_t i = 0; i < shares->count && clock_now() < end; i++) {
        const struct gpu_share *share = findings->share = &shares->at[i];
        findings->owed = share->node_count * share->tasks;
        if (gpu_step_run(findings->check->job, share, end - clock_now(), read_line, findings,
                         fault) < 0)
            text_copy(findings->complaint, sizeof findings->complaint, fault->text);
    }
    return 0;
}

void job_check_run(const struct job_check *check, char *failed, size_t size)
{
    msec_t end = clock_now() + check->patience;
    struct findings findings = { .check = check };
    struct gpu_shares shares;
    struct fault fault;
    *failed = '\0';
    if (check->gpus == 0)
        return;
    if (gpu_shares_load(&shares, check->job, check->skip, &fault) == 0 &&
        visit(&findings, &shares, end, &fault) == 0)
        sum_up(&findings, failed, size);
    else
        check->tell("not probing the job's GPUs: %s", fault.text);
    free(findings.nodes);
    gpu_shares_free(&shares);
}
