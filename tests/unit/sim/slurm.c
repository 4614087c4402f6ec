/* A stand-in for Slurm, and for the coordinator's calls to it. */
#include <string.h>

#include "sim/world.h"

const char *const slurm_state_names[] = { "PENDING",   "RUNNING",   "TIMEOUT", "PREEMPTED",
                                          "CANCELLED", "COMPLETED", "FAILED",  "NODE_FAIL" };

static void set_state(enum slurm_state state)
{
    TRACE("slurm: the job is %s", slurm_state_names[state]);
    WITNESS("job state=%s", slurm_state_names[state]);
    world.slurm.state = state;
    if (state == SLURM_CANCELLED)
        world.truth.cancelled_at = now;
}

static void free_nodes(void *unused)
{
    struct slurm *slurm = &world.slurm;
    TRACE("slurm: nothing of the attempt is left");
    check_attempt_end();
    attempt_destroy(world.coordinator.attempt);
    world.coordinator.attempt = NULL;
    memset(world.tasks, 0, sizeof world.tasks);
    EACH_HOST(host)
    edge_clear(host);
    agenda_drop_inside();
    slurm->allocated = false;
    slurm->limit_timer = slurm->kill_timer = slurm->node_timer = (struct timer){ 0 };
    world.over = slurm->state != SLURM_PENDING;
    slurm->restarts++;
    agenda_outside(NULL, later(now, slurm->down_until) + 5 * SECOND, slurm_launch, unused);
}

static void enforce_limit(void *unused)
{
    struct slurm *slurm = &world.slurm;
    if (now < slurm->down_until)
        agenda_outside(&slurm->limit_timer, slurm->down_until + delay(5 * SECOND), enforce_limit,
                       unused);
    else if (slurm->in_grace)
        slurm_end_job(slurm->cancels_on_preempt || slurm->refuses ? SLURM_PREEMPTED
                                                                  : SLURM_PENDING);
    else
        slurm_end_job(SLURM_TIMEOUT);
}

/* The controller looks at limits only every half minute. */
static void set_end(msec_t end)
{
    world.slurm.end = end;
    TRACE("slurm: the job's end is at %.3f", end == NEVER ? 0 : (double)(end - DAWN) / SECOND);
    bool is_late = end != NEVER && !world.plan.local;
    agenda_outside(&world.slurm.limit_timer, is_late ? end + delay(30 * SECOND) : end,
                   enforce_limit, NULL);
}

void slurm_move_limit(msec_t end)
{
    world.slurm.length = end == NEVER ? NEVER : end - world.slurm.start;
    set_end(end);
}

void slurm_launch(void *unused)
{
    struct slurm *slurm = &world.slurm;
    (void)unused;
    *slurm = (struct slurm){
        .allocated = true, .restarts = slurm->restarts, .start = now, .refuses = slurm->refuses
    };
    TRACE("===== attempt %u =====", slurm->restarts);
    set_state(SLURM_RUNNING);
    slurm_move_limit(backfill_grant() == NEVER ? NEVER : now + world.backfill.granted);
    tally.attempts++;
    memset(&world.truth.attempt, 0, sizeof world.truth.attempt);
    world.truth.attempt.troubled = world.truth.attempt.harmed = now < world.truth.calm_since;
    memset(&world.posted, 0, sizeof world.posted);
    memset(&world.script, 0, sizeof world.script);
    for (size_t i = 0; i < COUNT_OF(world.disk.shelves); i++) {
        memset(world.disk.shelves[i].drafts, 0, sizeof world.disk.shelves[i].drafts);
        world.disk.shelves[i].writing = false;
        world.disk.shelves[i].last_save = 0;
    }
    network_reset();
    sockets_reset();
    mishaps_plan();
    edge_start(LEAD, 0, NULL);
}

/* A script with no agent dies of Slurm's SIGTERM, and the rest of its step is killed. */
static void end_bare_script(void *unused)
{
    (void)unused;
    excuse("SIGTERM ended the script above autoresume run");
    world.truth.attempt.harmed = true;
    slurm_batch_ended(SIGTERM);
}

/* Under linuxproc a signal reaches every process of the step. */
static void deliver(struct host *host, int signal)
{
    if (!host->alive)
        return;
    edge_signal(host, signal);
    if (host == LEAD && signal == SIGTERM && world.plan.below_script)
        agenda_inside(NULL, now + delay(SECOND), end_bare_script, NULL);
    if (!world.plan.signals_reach_all || signal != SIGTERM)
        return;
    if (host == LEAD) {
        script_signal(SIGTERM);
        if (!world.script.command_runs) /* otherwise it waits for its command */
            socket_hang_up(world.script.stage);
        if (world.scenario.srun) /* srun answers it by killing its step */
            agenda_inside(NULL, now + delay(100), command_kill, NULL);
    }
    EACH_TASK(task)
    {
        if (task->host == host)
            task_signal(task, signal);
    }
}

static void deliver_cont(void *host)
{
    deliver(host, SIGCONT);
}

static void deliver_term(void *host)
{
    deliver(host, SIGCONT);
    deliver(host, SIGTERM);
}

static void deliver_usr1(void *host)
{
    deliver(host, SIGUSR1);
}

void slurm_signal(bool steps, bool batch, int signal)
{
    agenda_call *call = signal == SIGTERM   ? deliver_term
                        : signal == SIGCONT ? deliver_cont
                                            : deliver_usr1;
    bool lead_is_inside = scenario_is_batch() || world.plan.local;
    EACH_HOST(host)
    {
        if (host->alive && (host == LEAD ? batch && lead_is_inside : steps))
            agenda_inside(NULL, now + delay(world.scenario.net_time), call, host);
    }
}

void slurm_end_job(enum slurm_state state)
{
    struct slurm *slurm = &world.slurm;
    set_state(state);
    if (slurm->killing)
        return;
    slurm->killing = true;
    slurm->limit_timer = (struct timer){ 0 };
    if (world.plan.local) /* the lead agent does the rest */
        return;
    slurm_signal(true, true, SIGTERM);
    /* Outside a batch job, the lead agent outlives the job. */
    agenda_outside(&slurm->kill_timer, now + world.plan.kill_wait,
                   scenario_is_batch() ? free_nodes : command_kill, NULL);
}

static void end_step(void *unused)
{
    TRACE("slurm: the step has passed its limit");
    excuse("the step ran into its own limit");
    world.truth.attempt.stray_term = world.truth.attempt.troubled = true;
    slurm_signal(true, false, SIGTERM);
    agenda_inside(&world.script.step_timer, now + world.plan.kill_wait, command_kill, unused);
}

void slurm_limit_step(void)
{
    if (world.scenario.step_limit == NEVER)
        return;
    world.script.step_end = now + world.scenario.step_limit;
    agenda_inside(&world.script.step_timer, world.script.step_end + delay(30 * SECOND), end_step,
                  NULL);
}

/* The next attempt is another job, which a cancel of this one does not reach. */
void slurm_rerun(void)
{
    tally.reruns++;
    world.truth.cancelled_at = 0;
    set_state(SLURM_PENDING);
}

void slurm_suspend(msec_t length)
{
    struct slurm *slurm = &world.slurm;
    slurm->start += length;
    world.truth.attempt.harmed |= world.script.step_end != 0; /* that limit is not seen to move */
    set_end(slurm->end == NEVER ? NEVER : later(slurm->end, now) + length);
    agenda_suspend_inside(now + length);
    slurm_signal(true, true, SIGCONT);
}

void slurm_preempt(msec_t grace, bool cancel)
{
    struct slurm *slurm = &world.slurm;
    slurm->cancels_on_preempt = cancel;
    if (!(world.plan.settings.on & 1U << REASON_PREEMPT))
        excuse("preempt is not listed");
    if (grace == 0) {
        slurm_end_job(cancel || slurm->refuses ? SLURM_PREEMPTED : SLURM_PENDING);
        return;
    }
    slurm->in_grace = true;
    /* With no step running, nothing tells of it before the next poll. */
    world.truth.attempt.harmed |= !world.scenario.srun || !world.script.command_runs;
    world.truth.attempt.harmed |= grace < world.plan.settings.lead;
    set_end(clock_earlier(slurm->end, now + grace));
    slurm_signal(true, false, SIGTERM);
}

static void tell_srun(void *unused)
{
    (void)unused;
    command_lose_node();
}

static void notice_dead_node(void *unused)
{
    struct slurm *slurm = &world.slurm;
    if (slurm->state == SLURM_RUNNING)
        slurm_end_job(slurm->refuses ? SLURM_NODE_FAIL : SLURM_PENDING);
    if (slurm->dead[0])
        free_nodes(unused);
    else if (world.scenario.srun)
        agenda_inside(NULL, now, tell_srun, NULL);
}

/* Slurm ends the step that it finds missing there, and lets the job run on. */
static void restart_node(void *dead)
{
    int node = (int)((bool *)dead - world.slurm.dead);
    TRACE("slurm: %s is back", node_names[node]);
    world.slurm.dead[node] = false;
    world.slurm.restarted[node] = true;
    network_drop_links(node);
    agenda_inside(NULL, now, tell_srun, NULL);
}

void slurm_lose_node(int node)
{
    struct slurm *slurm = &world.slurm;
    TRACE("it is %s", node_names[node]);
    slurm->dead[node] = world.script.broken = true;
    if (node == 0) {
        excuse("the batch host died");
        attempt_destroy(world.coordinator.attempt);
        world.coordinator.attempt = NULL;
        agenda_drop_inside();
    }
    EACH_HOST(host)
    host->alive &= host->node != node;
    bool had_task = false;
    EACH_TASK(task)
    {
        if (task->state == TASK_GONE || task->host->alive)
            continue;
        had_task = true;
        task_vanish(task);
    }
    bool others_are_dead = slurm->dead[0] + slurm->dead[1] + slurm->dead[2] > 1;
    bool comes_back = node > 0 && had_task && !others_are_dead && chance(50);
    agenda_outside(&slurm->node_timer, now + between(5 * SECOND, MINUTE),
                   comes_back ? restart_node : notice_dead_node, &slurm->dead[node]);
}

void slurm_batch_ended(int status)
{
    struct slurm *slurm = &world.slurm;
    slurm->exit_status = status;
    if (slurm->state == SLURM_RUNNING && slurm->in_grace && world.scenario.requeues_in_grace &&
        !slurm->cancels_on_preempt && !slurm->refuses)
        set_state(SLURM_PENDING);
    else if (slurm->state == SLURM_RUNNING)
        set_state(status == 0 ? SLURM_COMPLETED : SLURM_FAILED);
    slurm->limit_timer = slurm->node_timer = (struct timer){ 0 };
    agenda_suspend_inside(NEVER);
    agenda_outside(&slurm->kill_timer, now, free_nodes, NULL);
}

struct job_view slurm_view(void)
{
    static const enum job_state states[] = {
        [SLURM_PENDING] = JOB_IS_REQUEUED,    [SLURM_RUNNING] = JOB_IS_RUNNING,
        [SLURM_TIMEOUT] = JOB_IS_TIMED_OUT,   [SLURM_PREEMPTED] = JOB_IS_PREEMPTED,
        [SLURM_CANCELLED] = JOB_IS_CANCELLED, [SLURM_COMPLETED] = JOB_IS_CANCELLED,
        [SLURM_FAILED] = JOB_IS_CANCELLED,    [SLURM_NODE_FAIL] = JOB_IS_NODE_FAILED,
    };
    const struct slurm *slurm = &world.slurm;
    /* A free-standing srun gives its job back just before it exits. */
    bool has_ended = world.truth.attempt.commands > 0 && !world.script.command_runs;
    bool given_back = world.scenario.entry == ENTRY_SRUN && has_ended && !slurm->killing;
    return (struct job_view){ .state = states[given_back ? SLURM_FAILED : slurm->state],
                              .given_back = given_back,
                              .in_grace = slurm->in_grace,
                              .end = slurm->end,
                              .length = slurm->length };
}

static msec_t travel(void)
{
    return now + 1 + delay(world.scenario.slurm_time) +
           (now < world.slurm.slow_until ? between(SECOND, 4 * SECOND) : 0);
}

static void answer(void *subject)
{
    const struct pending *pending = subject;
    if (pending->life != world.coordinator.life)
        return;
    if (pending->event.error)
        TRACE("  Slurm's answer: %s", pending->event.error);
    else if (pending->event.type != EVENT_NODES)
        TRACE("  Slurm's answer: state %d, in grace %d", pending->event.job.state,
              pending->event.job.in_grace);
    coordinator_feed(&pending->event);
}

static void requeue(struct event *event)
{
    enum slurm_state state = world.slurm.state;
    if (state == SLURM_PENDING || (state >= SLURM_CANCELLED && state <= SLURM_FAILED))
        return;
    event->final = world.slurm.refuses;
    if (event->final) {
        event->error = "Requested operation is presently disabled";
        return;
    }
    world.truth.attempt.requeued_by_us = true;
    tally.requeues++;
    slurm_end_job(SLURM_PENDING);
    if (!witness && chance(3))
        event->error = "Socket timed out";
}

static void check_nodes(struct pending *pending)
{
    char silent[sizeof pending->text] = "";
    for (int node = 0; node < NODES; node++) {
        bool is_suspect = strstr(pending->text, node_names[node]) != NULL;
        if ((world.slurm.dead[node] && is_suspect) ||
            (world.slurm.restarted[node] && (is_suspect || pending->action.nodes.of_all)))
            text_append(silent, sizeof silent, "%s%s", *silent ? "," : "", node_names[node]);
    }
    text_copy(pending->text, sizeof pending->text, silent);
    pending->event = (struct event){ .type = EVENT_NODES, .failed_nodes = pending->text };
}

static void serve(void *subject)
{
    struct pending *pending = subject;
    struct event *event = &pending->event;
    msec_t back = travel();
    event->type = pending->action.type == ACTION_REQUEUE ? EVENT_REQUEUED : EVENT_JOB;
    if (pending->action.type == ACTION_CHECK_NODES) {
        check_nodes(pending);
    } else if (now < world.slurm.down_until) {
        event->error = "Unable to contact slurm controller";
        back = clock_earlier(world.slurm.down_until, now + 9 * SECOND);
    } else if (event->type == EVENT_REQUEUED) {
        requeue(event);
    }
    if (!event->error && event->type != EVENT_NODES)
        event->job = slurm_view();
    agenda_inside(NULL, back, answer, pending);
}

void slurm_ask(const struct action *action)
{
    msec_t arrives = travel();
    if (action->type == ACTION_REQUEUE)
        backfill_take_wish(action->requeue.next);
    /* Below a script, the folder is written first, for two seconds at the most. */
    if (action->type == ACTION_REQUEUE && world.plan.below_script)
        arrives = later(arrives, clock_earlier(world.coordinator.disk_until + 1, now + 2 * SECOND));
    agenda_inside(NULL, arrives, serve, pending_create(action));
}
