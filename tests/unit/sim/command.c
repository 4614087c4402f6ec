/* A stand-in for srun or a local launcher, and for what all of its tasks have in common. */
#include <inttypes.h>

#include "sim/world.h"

void command_start(int64_t offered)
{
    const struct scenario *s = &world.scenario;
    struct script *script = &world.script;
    REQUIRE(!script->command_runs,
            "one interruption, one continuation: a command runs twice at once");
    TRACE("the command starts, and is offered step %" PRId64, offered);
    world.truth.attempt.commands++;
    script->command_runs = true;
    script->command_status = 0;
    script->command_offered = offered;
    script->tasks_left = s->tasks;
    script->broken = script->has_died = false;
    slurm_limit_step();
    if (scenario_has_bare_srun() && world.slurm.killing) /* its allocation has gone */
        agenda_inside(NULL, now + 1, command_kill, NULL);
    for (int rank = 0; rank < s->tasks; rank++) {
        struct task *task = &world.tasks[rank];
        int node = rank % s->nodes;
        *task = (struct task){ .rank = rank,
                               .host = s->srun ? &world.hosts[1 + rank] : LEAD,
                               .step_time = s->step_time + between(0, s->step_time / 5) };
        script->broken |= world.slurm.dead[node];
        if (world.slurm.dead[node])
            continue;
        if (s->srun)
            edge_start(task->host, node, task);
        WITNESS_TASK("launch", task);
        task_work(task, s->start_time + delay(SECOND),
                  s->program == PROGRAM_HANDSHAKE ? rank_start : foreign_start);
    }
}

static void exit_command(struct socket *socket, const struct message *reply)
{
    struct script *script = &world.script;
    /* Only a coordinator can tell that srun's 0 is false. */
    world.truth.attempt.misled |= script->hides_loss && reply && reply->type == MSG_ALONE;
    socket_hang_up(socket);
    TRACE("the command ends with status %#x", script->command_status);
    check_command_end(script->command_status);
    script->command_runs = script->broken = script->hides_loss = false;
    script->command_timer = (struct timer){ 0 };
    script_command_ended(script->command_status);
}

static void end_command(void *unused)
{
    struct script *script = &world.script;
    bool was_waiting = socket_is_open(script->srun); /* and has been killed */
    (void)unused;
    script->step_timer = (struct timer){ 0 };
    if (was_waiting || !world.scenario.srun || scenario_has_bare_srun() || !LEAD->alive) {
        exit_command(script->srun, NULL);
        return;
    }
    script->srun = socket_connect(LEAD, PID_COMMAND, NULL, exit_command);
    socket_send(script->srun,
                (struct message){ .type = MSG_STEP_ENDED, .a = script->command_status != 0 });
}

/* Whatever it then makes of its tasks' fate. */
void command_lose_node(void)
{
    struct script *script = &world.script;
    if (!script->command_runs || socket_is_open(script->srun))
        return;
    command_kill(NULL);
    script->hides_loss = world.scenario.entry != ENTRY_SRUN && chance(30);
    if (script->hides_loss)
        script->command_status = 0;
}

void command_kill(void *unused)
{
    struct script *script = &world.script;
    if (!script->command_runs)
        return;
    EACH_TASK(task)
    {
        if (task->host == LEAD)
            task_exit(task, SIGKILL);
        else
            edge_end(task->host, SIGKILL);
    }
    script->command_status = (int)later(script->command_status, EXITED(128 + SIGKILL));
    agenda_inside(&script->command_timer, now + delay(50), end_command, unused);
}

void command_task_ended(int status)
{
    struct script *script = &world.script;
    bool first_bad = status != 0 && script->command_status == 0;
    if (first_bad)
        script->command_status = status;
    if (--script->tasks_left == 0)
        agenda_inside(&script->command_timer, now + delay(200), end_command, NULL);
    else if (first_bad && world.scenario.kills_on_bad_exit)
        agenda_inside(&script->command_timer, now + delay(SECOND), command_kill, NULL);
}

void task_enter(struct task *task, enum task_state state)
{
    task->state = state;
    task->since = now;
    task->timer = (struct timer){ 0 };
}

void task_work(struct task *task, msec_t length, agenda_call *then)
{
    task_enter(task, TASK_WORKING);
    agenda_inside(&task->timer, later(now + length, task->slow_until), then, task);
}

static void stop_writer(struct task *task)
{
    task->writing = false;
    task->writer = (struct timer){ 0 };
}

/* Counts once for each run of the command. */
static void note_death(void)
{
    struct shelf *shelf = disk_shelf();
    world.script.broken = true;
    shelf->deaths += !world.script.has_died;
    world.script.has_died = true;
    if (world.scenario.stages &&
        (shelf->deaths >= STALLS_MAX || world.truth.attempt.commands > world.plan.settings.max))
        world.truth.lasting_excuse = "a stage failed too often";
}

void task_hang(struct task *task)
{
    stop_writer(task);
    task_enter(task, TASK_HUNG);
    note_death();
}

void task_vanish(struct task *task)
{
    stop_writer(task);
    task_enter(task, TASK_GONE);
    note_death();
}

static void follow(struct task *task, const struct task *gone, int status)
{
    if (task->state == TASK_FOLLOWING && gone->rank == 0)
        task_work(task, delay(SECOND), status ? task_kill : task_leave);
    else if (task->state >= TASK_IN_STEP_COLLECTIVE)
        rank_miss_others(task);
}

void task_exit(struct task *task, int status)
{
    if (task->state == TASK_GONE)
        return;
    TRACE("task %d ends at step %" PRId64 " with status %#x", task->rank, task->step, status);
    WITNESS_TASK("exit", task);
    stop_writer(task);
    task_enter(task, TASK_GONE);
    if (task->rank == 0)
        disk_shelf()->writing = false;
    if (status != 0) {
        note_death();
        if (!(world.plan.settings.on & 1U << REASON_FAILURE) && !world.slurm.killing &&
            task->host->agent.pause.state != PAUSE_ENDED)
            excuse("the program crashed, and failure is not listed");
    }
    socket_hang_up(task->socket);
    EACH_TASK(other)
    follow(other, task, status);
    if (task->host == LEAD)
        command_task_ended(status);
    else
        edge_lose_child(task->host, status);
}

void task_leave(void *task)
{
    task_exit(task, 0);
}

void task_kill(void *task)
{
    task_exit(task, SIGKILL);
}

bool task_handles(const struct task *task, int signal)
{
    return task->handles && signal == world.plan.settings.signal.number;
}

void task_signal(struct task *task, int signal)
{
    if (task->state == TASK_GONE)
        return;
    if (!task_handles(task, signal)) {
        task_exit(task, signal);
        return;
    }
    WITNESS_TASK("signalled", task);
    task->signalled = world.scenario.handler == HANDLER_SAVES;
    if (world.scenario.handler == HANDLER_CRASHES)
        task_exit(task, EXITED(1));
}

bool task_meets_bug(struct task *task, bool loading)
{
    const struct scenario *s = &world.scenario;
    bool meets =
        loading ? s->poison_step && task->step >= s->poison_step : task->step == s->bug_step;
    WITNESS("%s rank=%d step=%" PRId64, loading ? "load" : "step", task->rank, task->step);
    if (!meets || task->rank != 0)
        return false;
    world.truth.attempt.troubled = world.truth.attempt.harmed = true;
    task_exit(task, EXITED(3));
    return true;
}
