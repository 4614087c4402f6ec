/* What we ask of Slurm about nodes and partitions. Runs as the job's user. */
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "cluster/backend.h"
#include "cluster/libslurm.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

#define KNOCK_SECONDS 2

static bool knock(const char *host, uint16_t port)
{
    char service[8];
    struct addrinfo *addresses;
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    text_format(service, sizeof service, "%u", port);
    if (getaddrinfo(host, service, &hints, &addresses) != 0)
        return true;
    bool answered = false;
    for (const struct addrinfo *to = addresses; to && !answered; to = to->ai_next) {
        struct timeval patience = { .tv_sec = KNOCK_SECONDS };
        int fd = socket(to->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        answered = fd >= 0 &&
                   setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
                   connect(fd, to->ai_addr, to->ai_addrlen) == 0;
        files_close(fd);
    }
    freeaddrinfo(addresses);
    return answered;
}

static bool is_known_to_have_died(const node_info_t *node, msec_t since)
{
    return (node->node_state & NODE_STATE_BASE) == NODE_STATE_DOWN ||
           node->boot_time * SECOND > since;
}

void nodes_list_died(const char *nodes, msec_t since, char *list, size_t size)
{
    node_info_msg_t *reply;
    if (slurm_load_node(0, &reply, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return;
    for (uint32_t i = 0; i < reply->record_count; i++) {
        const node_info_t *node = &reply->node_array[i];
        if (node->name && is_known_to_have_died(node, since) && nodes_is_in(node->name, nodes))
            text_append(list, size, "%s,", node->name);
    }
    slurm_free_node_info_msg(reply);
}

/* The controller takes minutes to notice a dead node; by then the job would have failed. */
int nodes_has_died(const char *node, msec_t since)
{
    node_info_msg_t *reply;
    if (slurm_load_node_single(&reply, (char *)node, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return -1;
    const node_info_t *info = reply->node_array;
    int died = -1;
    if (reply->record_count > 0 && info->node_addr)
        died = is_known_to_have_died(info, since) || !knock(info->node_addr, info->port);
    slurm_free_node_info_msg(reply);
    return died;
}

/* `name` may be a list such as "a,b". */
static bool is_named(const partition_info_t *partition, const char *name)
{
    for (const char *at = name; partition->name && *at; at += strcspn(at, ","), at += *at == ',') {
        if (strcspn(at, ",") == strlen(partition->name) && text_starts_with(at, partition->name))
            return true;
    }
    return false;
}

struct partition nodes_partition(const char *name)
{
    struct partition found = { .grace = NEVER };
    partition_info_msg_t *reply;
    if (slurm_load_partitions(0, &reply, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return found;
    for (uint32_t i = 0; i < reply->record_count; i++) {
        const partition_info_t *info = &reply->partition_array[i];
        if (!is_named(info, name))
            continue;
        found.default_limit =
            (info->default_time != NO_VAL ? info->default_time : info->max_time) * MINUTE;
        if (info->preempt_mode != PREEMPT_MODE_OFF && info->preempt_mode != PREEMPT_MODE_SUSPEND)
            found.grace = info->grace_time * SECOND;
    }
    slurm_free_partition_info_msg(reply);
    return found;
}

/* How many nodes of `list` are not in `others`. */
static uint32_t count_without(const char *list, const char *others)
{
    uint32_t count = 0;
    void *hosts = slurm_hostlist_create(list);
    void *left_out = slurm_hostlist_create(others);
    for (char *host; hosts && left_out && (host = slurm_hostlist_shift(hosts)); free(host))
        count += slurm_hostlist_find(left_out, host) < 0;
    if (hosts)
        slurm_hostlist_destroy(hosts);
    if (left_out)
        slurm_hostlist_destroy(left_out);
    return count;
}

bool nodes_is_in(const char *node, const char *list)
{
    return count_without(node, list) == 0;
}

static char *text_or_null(const char *text)
{
    return *text ? (char *)text : NULL;
}

/* As sbatch --test-only does it: nothing is queued, and nothing is recorded. */
static int try_submission(const struct job_record *record, const char *excluded,
                          struct fault *fault)
{
    job_desc_msg_t job;
    will_run_response_msg_t *reply = NULL;
    slurm_init_job_desc_msg(&job);
    job.user_id = getuid();
    job.group_id = getgid();
    job.name = text_or_null(record->name);
    job.work_dir = text_or_null(record->work_dir);
    job.account = text_or_null(record->account);
    job.qos = text_or_null(record->qos);
    job.partition = text_or_null(record->partition);
    job.reservation = text_or_null(record->reservation);
    job.features = text_or_null(record->features);
    job.tres_per_node = text_or_null(record->per_node);
    job.min_nodes = job.min_cpus = record->node_count;
    job.exc_nodes = (char *)excluded;
    if (record->view.length != NEVER)
        job.time_limit = (uint32_t)(record->view.length / MINUTE);
    if (slurm_job_will_run2(&job, &reply) != SLURM_SUCCESS)
        return fault_set(fault, ENOSPC, "Slurm would not start such a job without it (%s)",
                         slurm_strerror(errno));
    slurm_free_will_run_response_msg(reply);
    return 0;
}

/* A waiting job may start in any of its partitions. PrivateData can hide them all. */
static int check_room(const struct job_record *record, const char *excluded, struct fault *fault)
{
    partition_info_msg_t *reply;
    if (slurm_load_partitions(0, &reply, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return try_submission(record, excluded, fault);
    bool seen = false;
    bool fits = false;
    for (uint32_t i = 0; i < reply->record_count; i++) {
        const partition_info_t *info = &reply->partition_array[i];
        if (!is_named(info, record->partition))
            continue;
        seen = true;
        fits |= info->nodes && count_without(info->nodes, excluded) >= record->node_count;
    }
    slurm_free_partition_info_msg(reply);
    if (!seen)
        return try_submission(record, excluded, fault);
    return fits ? 0
                : fault_set(fault, ENOSPC,
                            "the partition would have too few nodes left for the job");
}

/* Leaves `excluded` as Slurm has it afterwards. */
static int exclude(uint32_t id, const struct job_record *record, char excluded[NODE_LIST_MAX],
                   const char *node, struct fault *fault)
{
    char longer[NODE_LIST_MAX];
    if (nodes_is_in(node, record->required))
        return fault_set(fault, EINVAL, "the job requires it");
    if (nodes_is_in(node, excluded))
        return 0;
    if (!record->lists_are_whole ||
        text_format(longer, sizeof longer, "%s%s%s", excluded, *excluded ? "," : "", node) < 0)
        return fault_set(fault, E2BIG, "the job's list of nodes is too long");
    if (check_room(record, longer, fault) < 0 || nodes_set_excluded(id, longer, fault) < 0)
        return -1;
    return text_copy(excluded, NODE_LIST_MAX, longer);
}

void nodes_exclude(uint32_t id, const struct job_record *record, const char *nodes,
                   cluster_note *note)
{
    char excluded[NODE_LIST_MAX];
    char names[NODE_LIST_MAX];
    char line[SAY_MAX];
    text_copy(excluded, sizeof excluded, record->excluded);
    text_copy(names, sizeof names, nodes);
    for (char *rest = names, *node; (node = strtok_r(rest, ",", &rest));) {
        struct fault fault;
        if (exclude(id, record, excluded, node, &fault) < 0)
            text_format(line, sizeof line, "not excluding %s from the next attempt: %s", node,
                        fault.text);
        else
            text_format(line, sizeof line, "excluded %s from the next attempt", node);
        note(line);
    }
}
