/* What befalls an attempt. Half of it strikes at a random time, and half just as the coordinator
 * acts, since votes and stops last only moments. */
#include "sim/world.h"

#define MISHAPS_MAX 5
#define TROUBLED_ATTEMPTS 5
#define USER_PATIENCE (12 * MINUTE)

struct plot {
    enum mishap mishap;
    int64_t actions_left; /* 0 if it goes by the clock */
    struct timer timer;
};

static struct plot plots[MISHAPS_MAX];
static struct timer user;

/* Notes that something is wrong for a while, and returns until when. */
static msec_t spell(msec_t longest)
{
    msec_t until = now + between(SECOND / 2, chance(70) ? longest / 6 : longest);
    world.truth.calm_since = later(world.truth.calm_since, until);
    return until;
}

static bool controller_can_act(void)
{
    return world.slurm.state == SLURM_RUNNING && now >= world.slurm.down_until;
}

static struct task *pick_task(void)
{
    struct task *task = &world.tasks[between(0, world.scenario.tasks - 1)];
    return task->state == TASK_GONE ? NULL : task;
}

static void press_ctrl_c(void)
{
    edge_signal(LEAD, SIGINT);
    script_signal(SIGINT);
    socket_hang_up(world.script.stage);
    EACH_TASK(task)
    task_signal(task, SIGINT);
}

static void cancel(void *unused)
{
    (void)unused;
    if (world.plan.local && (world.plan.settings.signal.number == SIGTERM || chance(50)))
        press_ctrl_c();
    else if (world.plan.local)
        slurm_signal(false, true, SIGTERM);
    else if (world.slurm.state == SLURM_RUNNING || world.slurm.state == SLURM_PENDING)
        slurm_end_job(SLURM_CANCELLED);
}

static void give_up_on_broken_job(void *unused)
{
    if (world.script.broken)
        cancel(unused);
    agenda_inside(&user, now + USER_PATIENCE, give_up_on_broken_job, NULL);
}

static void kill_again(void *unused)
{
    coordinator_kill();
    if (LEAD->agent.uplink.state != UPLINK_GONE)
        agenda_inside(NULL, now + delay(3 * SECOND) + 1, kill_again, unused);
}

static bool strike_through_slurm(enum mishap mishap)
{
    if (!controller_can_act() || (world.slurm.in_grace && mishap <= MISHAP_PREEMPT))
        return false;
    bool needs_batch = mishap == MISHAP_REQUEUE || mishap == MISHAP_REQUEUE_FORBIDDEN;
    bool needs_slurm = mishap != MISHAP_SCANCEL && mishap < MISHAP_STRAY_TERM;
    if ((needs_batch && !scenario_is_batch()) || (needs_slurm && world.plan.local))
        return false;
    bool cancels = chance(30);
    switch (mishap) {
    case MISHAP_LIMIT_MOVED:
        slurm_move_limit(chance(10) ? NEVER : now + between(0, 90 * SECOND));
        break;
    case MISHAP_SUSPEND:
        slurm_suspend(spell(5 * MINUTE) - now);
        break;
    case MISHAP_PREEMPT_WITH_GRACE:
        slurm_preempt(between(5 * SECOND, 40 * SECOND), cancels);
        break;
    case MISHAP_PREEMPT:
        slurm_preempt(0, cancels);
        break;
    case MISHAP_SCANCEL:
        cancel(NULL);
        break;
    case MISHAP_REQUEUE:
        slurm_end_job(SLURM_PENDING);
        break;
    case MISHAP_REQUEUE_FORBIDDEN:
        world.slurm.refuses = true;
        world.truth.lasting_excuse = "Slurm refuses to requeue";
        break;
    case MISHAP_CONTROLLER_DOWN:
        world.slurm.down_until = spell(90 * SECOND);
        break;
    case MISHAP_CONTROLLER_SLOW:
        world.slurm.slow_until = spell(90 * SECOND);
        break;
    case MISHAP_STRAY_TERM:
        excuse("somebody sent SIGTERM");
        world.truth.attempt.stray_term = true;
        slurm_signal(!cancels, cancels, SIGTERM);
        break;
    default:
        /* Without a shield, it is a signal between the user and the program. */
        if (world.plan.signals_reach_all || world.plan.settings.signal.number != SIGUSR1)
            return false;
        world.truth.attempt.outside_signal = true;
        slurm_signal(!cancels, cancels, SIGUSR1);
    }
    return true;
}

static bool strike_task(enum mishap mishap)
{
    struct task *task = pick_task();
    if (!task)
        return false;
    TRACE("it is task %d", task->rank);
    if (mishap == MISHAP_TASK_KILLED)
        task_exit(task, SIGKILL);
    else if (mishap == MISHAP_TASK_HUNG)
        task_hang(task);
    else if (mishap == MISHAP_TASK_SLOW)
        task->slow_until = spell(5 * MINUTE);
    else if (mishap == MISHAP_WRITE_FAILS)
        task->fails_to_write = true;
    else
        edge_end(task->host, SIGKILL);
    if (mishap == MISHAP_AGENT_KILLED)
        excuse("an agent was killed");
    return true;
}

static bool strike_machinery(enum mishap mishap)
{
    int node = (int)between(0, world.scenario.nodes - 1);
    if (mishap == MISHAP_COORDINATOR_KILLED)
        coordinator_kill();
    else if (mishap == MISHAP_COORDINATOR_DOOMED)
        kill_again(NULL);
    else if (mishap == MISHAP_NODE_DEAD)
        slurm_lose_node(node);
    else if (mishap == MISHAP_LINK_CUT && node > 0)
        world.slurm.cut_until[node] = spell(90 * SECOND);
    else if (mishap == MISHAP_DISK_STUCK)
        world.disk.stuck_until = spell(2 * MINUTE);
    else if (mishap == MISHAP_DISK_FULL)
        world.disk.full_until = spell(MINUTE);
    else
        return false;
    return true;
}

static const struct {
    const char *name;
    int weight;
    bool mild; /* it leaves time to save */
} kinds[MISHAP_COUNT] = {
    [MISHAP_LIMIT_MOVED] = { "limit moved", 8 },
    [MISHAP_SUSPEND] = { "suspension", 5, true },
    [MISHAP_PREEMPT_WITH_GRACE] = { "preemption with grace", 7, true },
    [MISHAP_PREEMPT] = { "preemption without grace", 6, true },
    [MISHAP_SCANCEL] = { "scancel", 4, true },
    [MISHAP_REQUEUE] = { "requeue from outside", 5, true },
    [MISHAP_REQUEUE_FORBIDDEN] = { "requeue forbidden", 1 },
    [MISHAP_CONTROLLER_DOWN] = { "controller down", 5 },
    [MISHAP_CONTROLLER_SLOW] = { "controller slow", 4 },
    [MISHAP_STRAY_TERM] = { "stray SIGTERM", 3 },
    [MISHAP_OUTSIDE_SIGNAL] = { "checkpoint signal from outside", 4, true },
    [MISHAP_STOP_FILE] = { "STOP file", 2, true },
    [MISHAP_COMMAND] = { "autoresume checkpoint, requeue or stop", 10, true },
    [MISHAP_TASK_KILLED] = { "task killed", 7 },
    [MISHAP_TASK_HUNG] = { "task hung", 4 },
    [MISHAP_TASK_SLOW] = { "task slow", 5 },
    [MISHAP_WRITE_FAILS] = { "a rank's write fails", 3 },
    [MISHAP_AGENT_KILLED] = { "agent killed", 2 },
    [MISHAP_COORDINATOR_KILLED] = { "coordinator killed", 18, true },
    [MISHAP_COORDINATOR_DOOMED] = { "coordinator killed for good", 1 },
    [MISHAP_NODE_DEAD] = { "node dead", 3 },
    [MISHAP_LINK_CUT] = { "link cut", 3 },
    [MISHAP_DISK_STUCK] = { "disk stuck", 3 },
    [MISHAP_DISK_FULL] = { "disk full", 2 },
};

const char *mishap_name(enum mishap mishap)
{
    return kinds[mishap].name;
}

void mishaps_note(enum mishap mishap)
{
    TRACE("MISHAP: %s", mishap_name(mishap));
    world.truth.attempt.troubled = true;
    world.truth.attempt.harmed |= !kinds[mishap].mild || world.tasks[0].step == 0 ||
                                  (mishap == MISHAP_SUSPEND && LEAD->generation > 1);
    world.truth.calm_since = later(world.truth.calm_since, now);
}

static void strike(void *subject)
{
    enum mishap mishap = ((struct plot *)subject)->mishap;
    bool struck = true;
    mishaps_note(mishap);
    if (mishap < MISHAP_STOP_FILE) {
        struck = strike_through_slurm(mishap);
    } else if (mishap == MISHAP_STOP_FILE) {
        world.disk.stop_file = true;
        world.truth.lasting_excuse = "there was a STOP file";
    } else if (mishap == MISHAP_COMMAND) {
        struck = status_file_post(chance(15)   ? REQUEST_STOP
                                  : chance(50) ? REQUEST_REQUEUE
                                               : REQUEST_CHECKPOINT);
    } else {
        struck = mishap <= MISHAP_AGENT_KILLED ? strike_task(mishap) : strike_machinery(mishap);
    }
    if (LEAD->generation > 1 && LEAD->agent.uplink.state != UPLINK_UP && struck &&
        (mishap == MISHAP_DISK_STUCK || mishap == MISHAP_CONTROLLER_DOWN))
        excuse("a further coordinator needs Slurm and the folder to start");
    if (!struck)
        TRACE("it does not apply");
    tally.mishaps[mishap] += struck;
}

static enum mishap pick_mishap(void)
{
    int total = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        total += kinds[i].weight;
    int64_t ticket = between(0, total - 1);
    enum mishap mishap = 0;
    while (mishap + 1 < MISHAP_COUNT && (ticket -= kinds[mishap].weight) >= 0)
        mishap++;
    return mishap;
}

void mishaps_plan(void)
{
    const struct scenario *s = &world.scenario;
    if (witness) /* a scenario has its cues */
        return;
    bool calm = world.slurm.restarts >= TROUBLED_ATTEMPTS || chance(20);
    int64_t count = calm ? 0 : between(1, MISHAPS_MAX);
    msec_t span = clock_earlier(s->limit, s->steps * s->step_time + 5 * SECOND);
    /* Often they come together. */
    int64_t focus = between(1, 25 + 20 * s->tasks);
    for (int i = 0; i < MISHAPS_MAX; i++) {
        plots[i] = (struct plot){ .mishap = pick_mishap() };
        if (i < count && chance(45))
            agenda_inside(&plots[i].timer, now + between(0, span), strike, &plots[i]);
        else if (i < count)
            plots[i].actions_left = focus + delay(60);
    }
    agenda_inside(&user, now + USER_PATIENCE, give_up_on_broken_job, NULL);
}

void mishaps_count_action(void)
{
    for (struct plot *plot = plots; plot < plots + MISHAPS_MAX; plot++) {
        if (plot->actions_left == 0 || --plot->actions_left > 0)
            continue;
        /* It dies between two actions that were meant to go together. */
        world.coordinator.dying |= plot->mishap == MISHAP_COORDINATOR_KILLED;
        agenda_inside(&plot->timer, now + (world.coordinator.dying ? 0 : delay(200)), strike, plot);
    }
}
