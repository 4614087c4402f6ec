#include "coordinator/core/machines/group.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define DEVICE_BYTES_MAX ((int64_t)1 << 42) /* for one rank */

struct ranks_text group_name(const struct group *group, bool (*chosen)(const struct rank *))
{
    struct ranks_text out;
    char list[sizeof out.text - 8] = "";
    int count = 0;
    for (int first = 0; first < group->size && !text_ends_with(list, "..."); first++) {
        if (!chosen(&group->ranks[first]))
            continue;
        int last = first;
        while (last + 1 < group->size && chosen(&group->ranks[last + 1]))
            last++;
        if (strlen(list) > sizeof list - 24)
            text_append(list, sizeof list, ", ...");
        else
            text_append(list, sizeof list, "%s%d", count ? ", " : "", first);
        if (last > first && !text_ends_with(list, "..."))
            text_append(list, sizeof list, "-%d", last);
        count += last - first + 1;
        first = last;
    }
    text_format(out.text, sizeof out.text, "rank%s %s", text_plural(count), list);
    return out;
}

bool rank_is_absent(const struct rank *rank)
{
    return !rank->client;
}

const char *rank_node(const struct rank *rank)
{
    return rank->client->agent->node;
}

bool group_is_gone(const struct group *group)
{
    return group->size > 0 && group->present == 0;
}

bool group_is_partial(const struct group *group)
{
    return group->present > 0 && group->present < group->size;
}

bool group_can_vote(const struct group *group)
{
    bool whole = group->present > 0 && group->present == group->size;
    return whole && !group->stopped && !group->recover_by;
}

void group_send(const struct group *group, struct out *out, struct message message)
{
    EACH_RANK (group, rank) {
        if (rank->client)
            client_tell(rank->client, out, message);
    }
}

/* The same program may start again, as torchrun's restarts do; what it was is kept to compare. */
int group_form(struct group *group, int size, msec_t now)
{
    struct rank *ranks = calloc((size_t)size, sizeof *ranks);
    if (!ranks)
        return -1;
    for (int i = 0; i < size; i++) {
        const struct rank *before = size == group->size ? &group->ranks[i] : &ranks[i];
        ranks[i] = (struct rank){ .fingerprint = before->fingerprint,
                                  .dir = before->dir,
                                  .step = -1,
                                  .share.refused_step = -1 };
    }
    free(group->ranks);
    *group = (struct group){ .ranks = ranks,
                             .size = size,
                             .recover_by = group->recover_by,
                             .formed_at = now,
                             .left_at = group->left_at };
    return 0;
}

static struct last_order read_last_order(const struct message *rejoin)
{
    return (struct last_order){ .standing = (enum standing)message_number(rejoin, 1),
                                .save = rejoin->id,
                                .step = message_number(rejoin, 2),
                                .reason = (enum reason)message_number(rejoin, 3),
                                .flags = message_number(rejoin, 4),
                                .begun = message_number(rejoin, 5) - 1 };
}

struct rank *group_seat(struct group *group, struct client *client, const struct message *request)
{
    struct rank *rank = &group->ranks[request->a];
    bool rejoins = request->type == MSG_REJOIN;
    if (group->present++ == 0)
        text_copy(group->first_node, sizeof group->first_node, client->agent->node);
    group->spans_nodes |= strcmp(group->first_node, client->agent->node) != 0;
    group->left -= rank->left;
    group->device_bytes -= rank->device_bytes;
    /* The others may have given up a save meanwhile, which one that rejoins has yet to come to. */
    *rank = (struct rank){ .client = client,
                           .fingerprint = request->step,
                           .dir = rank->dir,
                           .step = -1,
                           .share.part = rank->share.part,
                           .share.refused_step = rejoins ? rank->share.refused_step : -1 };
    if (rejoins)
        rank->last_order = read_last_order(request);
    return rank;
}

void group_unseat(struct group *group, struct rank *rank, int64_t last_step, msec_t now)
{
    if (group->left == 0)
        group->first_left = rank->client->rank;
    if (group->left == 0 && !*group->first_out)
        group_suspect(group, rank);
    if (last_step >= 0)
        rank->step = last_step;
    group->left++;
    group->present--;
    group->left_at = now;
    rank->client = NULL;
    rank->left = true;
}

bool group_take_report(struct group *group, struct rank *rank, const struct message *report)
{
    int64_t bytes = clock_earlier(message_number(report, 0), DEVICE_BYTES_MAX);
    int64_t growth = bytes > rank->device_bytes ? bytes - rank->device_bytes : 0;
    rank->step = report->step;
    rank->busy = report->a != 0;
    rank->unanswered = 0;
    if (report->id == 0 && report->b != SIGN_NONE)
        rank->sign = report->b;
    rank->device_bytes += growth;
    group->device_bytes += growth;
    return growth > 0;
}

void group_glance(struct group *group, struct out *out)
{
    EACH_RANK (group, rank)
        rank->unanswered += rank->unanswered < UINT8_MAX;
    group_send(group, out, (struct message){ .type = MSG_GLANCE });
}

void group_await_rejoins(struct group *group, msec_t until)
{
    group->recover_by = until;
}

void group_set_stopped(struct group *group, bool stopped)
{
    group->stopped = stopped;
}

void group_suspect(struct group *group, const struct rank *rank)
{
    if (group->size > 1)
        text_copy(group->first_out, sizeof group->first_out, rank_node(rank));
}

void group_say_missing(struct group *group, struct out *out)
{
    group->said_missing = true;
    tell(out,
         "no checkpoint can be asked for while %s of %d has not attached. Every rank must "
         "attach; if only one is to, it must pass rank=0 and world_size=1",
         group_name(group, rank_is_absent).text, group->size);
}

void rank_forget_program(struct rank *rank)
{
    rank->fingerprint = 0;
}

void rank_set_dir(struct rank *rank, int64_t dir)
{
    rank->dir = dir;
}
