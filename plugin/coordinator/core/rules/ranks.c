#include "coordinator/core/rules/ranks.h"

#include <inttypes.h>
#include <string.h>

#include "coordinator/core/moves/stopping.h"
#include "coordinator/core/rules/claims.h"
#include "coordinator/core/rules/second.h"

#define MISSING_PATIENCE MINUTE

/* A step's limit counts only while there are ranks in it. */
static void mind_step_limit(struct attempt *a, const struct client *client)
{
    if (client->agent->step_end)
        deadline_outdate(&a->deadline);
}

static bool names_a_rank(const struct message *request)
{
    return request->b <= WORLD_SIZE_MAX && request->a >= 0 && request->a < request->b;
}

static int form(struct attempt *a, struct folder *f, int size)
{
    if (group_form(&f->group, size, a->out.now) < 0)
        return -1;
    pace_reset(&f->pace, a->out.now);
    hang_reset(&f->hang, a->out.now);
    return 0;
}

static bool admit(struct attempt *a, struct folder *f, const struct client *client,
                  const struct message *request)
{
    const struct group *group = &f->group;
    struct agents *agents = &a->agents;
    if (!names_a_rank(request))
        agents_complain(agents, &a->out, client,
                        "there is no rank %" PRId64 " in a world of size %" PRId64, request->a,
                        request->b);
    else if (is_second_program(f, request))
        refuse_second_program(a, f, client, request);
    else if (group->present > 0 && group->ranks[request->a].client)
        agents_complain(
            agents, &a->out, client,
            "two processes say that they are rank %" PRId64 " of %d, on %s and on %s. "
            "Pass rank and world_size to attach; or, if they are two programs, " STAGE_FIX,
            request->a, group->size, rank_node(&group->ranks[request->a]), client->agent->node);
    else if (group->present == 0 && form(a, f, (int)request->b) < 0)
        agents_complain(agents, &a->out, client,
                        "the coordinator is out of memory; give the job more");
    else
        return true;
    return false;
}

static void join(struct attempt *a, struct folder *f, struct client *client,
                 const struct message *request, const char *own_dir)
{
    struct rank *rank = group_seat(&f->group, client, request);
    client_join(client, f->index, (int)request->a);
    forget_refusal(f, request);
    mind_step_limit(a, client);
    claims_take_rank(a, f, rank, own_dir);
}

static void advise_first_rank(struct attempt *a, const struct folder *f, const char *own_dir)
{
    if (f == f->base && *own_dir && strcmp(own_dir, f->dir) != 0)
        tell(&a->out,
             "the program names the folder %s, but in this job its checkpoints go to %s; "
             "--ckpt-dir chooses that",
             own_dir, f->dir);
    if (*f->offer.path && !*f->latest)
        tell(
            &a->out,
            "the program has attached, and has no checkpoint of ours. Unless it loads %s by itself "
            "or through our hook, give that to --ckpt-from",
            f->offer.path);
}

static struct folder *find_for(struct attempt *a, struct client *client,
                               const struct message *request)
{
    const char *stage = message_field(request, 0);
    struct fault fault;
    struct folder *f = folder_list_find(&a->folders, stage);
    /* After a restart, a rank may come before its stage's command has come back. */
    if (!f && a->plan->taking_over && stage_check_name(stage, &fault) == 0)
        f = folder_list_open(&a->folders, &a->out, stage);
    if (!f || f->state == FOLDER_CLOSED) {
        agents_complain(&a->agents, &a->out, client,
                        "stage %.80s is not running; leave AUTORESUME_STAGE to autoresume stage",
                        stage);
        return NULL;
    }
    return folder_is_open(f) && names_a_rank(request) ? claims_choose(a, f, client, request) : f;
}

void on_attach(struct attempt *a, struct client *client, const struct message *request)
{
    struct folder *f = find_for(a, client, request);
    if (!f)
        return;
    bool last_group_saves = f->group.present == 0 && save_is_open(&f->save);
    if (!folder_is_open(f) || f->group.recover_by || last_group_saves) {
        agents_defer(&a->agents, client, f->index);
        return;
    }
    if (!admit(a, f, client, request))
        return;
    join(a, f, client, request, message_field(request, 1));
    if (client->rank == 0)
        advise_first_rank(a, f, message_field(request, 1));
    struct fields room;
    struct message reply = {
        .type = MSG_ATTACHED, .a = request->a, .b = request->b, .step = f->latest_step
    };
    message_add(&reply, &room, "%s", f->dir);
    message_add(&reply, &room, "%s", f->latest);
    message_add(&reply, &room, "%s", f->staging);
    message_add(&reply, &room, "%s", f == f->base ? "" : f->name);
    client_tell(client, &a->out, reply);
}

void on_rejoin(struct attempt *a, struct client *client, const struct message *rejoin)
{
    const struct message resend = { .type = MSG_RESEND };
    struct folder *f = folder_list_need(&a->folders, &a->out, message_field(rejoin, 0));
    if (f)
        f = claims_reopen(a, f, message_field(rejoin, 6));
    if (!f || !admit(a, f, client, rejoin)) {
        client_tell(client, &a->out, resend);
        return;
    }
    if (f->group.present == 0)
        group_await_rejoins(&f->group, a->out.now + REJOIN_PATIENCE);
    join(a, f, client, rejoin, NULL);
    if (folder_is_open(f) && !f->group.recover_by) /* too late to have a say */
        client_tell(client, &a->out, resend);
    else
        agents_defer(&a->agents, client, f->index);
}

void on_left(struct attempt *a, struct client *client, int64_t last_step)
{
    struct folder *f = a->folders.all[client->folder];
    if (client->rank >= 0) {
        struct rank *rank = &f->group.ranks[client->rank];
        group_unseat(&f->group, rank, last_step, a->out.now);
        hang_note_step(&f->hang, last_step >= 0, false);
        mind_step_limit(a, client);
        vote_cancel(&f->vote, &a->out, &f->group);
        save_lose_rank(&f->save, &a->out, rank, client);
    } else if (f->stage.command == client) {
        stage_lose_command(&f->stage);
    }
    client_remove(client);
}

void group_rule(struct attempt *a, struct folder *f)
{
    struct group *group = &f->group;
    if (group->recover_by) {
        if (group->present < group->size && !due_awake(&a->out, group->recover_by, REJOIN_PATIENCE))
            return;
        group_await_rejoins(group, 0);
        bool stopping = a->stop.cause.reason;
        bool was_paused = stopping && a->life.inherited_pause != PAUSE_NONE;
        group_set_stopped(group, save_recover(&f->save, &a->out, group, stopping, was_paused));
        agents_resume(&a->agents, &a->out, f->index, NULL);
    }
    if (!save_is_open(&f->save))
        agents_resume(&a->agents, &a->out, f->index, NULL);

    bool some_never_came = group->present > 0 && group->present + group->left < group->size;
    msec_t patience = a->stop.cause.reason ? 3 * SECOND : MISSING_PATIENCE;
    if (some_never_came && !group->said_missing && due(&a->out, group->formed_at + patience))
        group_say_missing(group, &a->out);
}

/* It waits to be ended with its shells, so that none of them goes on. */
void on_give_up(struct attempt *a, const struct client *client, bool is_srun)
{
    if (a->life.state == LIFE_RUNNING && !is_left_alone(a))
        stopping_give_up(a, is_srun ? "a step's tasks could get no agents"
                                    : "the program cannot tell which run is its own");
    else
        client_tell(client, &a->out, (struct message){ .type = MSG_CONTINUE });
}
