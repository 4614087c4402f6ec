/* A stand-in for the batch script, and for the `autoresume stage` and `sbatch` that it runs:
 *
 *     set -e
 *     trap clean_up EXIT
 *     [autoresume stage a --] [srun] program
 *     [autoresume stage b -- [srun] program]
 *     publish_results
 *
 * With B:, a trap passes the signal on, waits, may submit the script again, and exits 0. */
#include "sim/world.h"

static void run(void *unused);

const char *script_stage_name(void)
{
    return !world.scenario.stages ? "" : world.script.line == 0 ? "a" : "b";
}

static void enter_state(enum shell_state state, int status, msec_t after)
{
    struct script *script = &world.script;
    script->state = state;
    script->status = status;
    script->stalled = false;
    agenda_inside(&script->timer, now + after, run, NULL);
}

static void exit_through_trap(int status)
{
    enter_state(SHELL_TRAP, status, world.scenario.trap_time);
}

static void line_ended(int status)
{
    if (world.script.state == SHELL_WAITING)
        enter_state(SHELL_REAPING, status, delay(5));
}

static void hear_stage(struct socket *socket, const struct message *reply)
{
    bool has_run = socket->asked == MSG_STAGE_ENDED || world.script.stage_alone;
    if (reply->type == MSG_STAGE_RUN) {
        command_start(disk_step_of(message_field(reply, 1)));
        return;
    }
    socket_hang_up(socket);
    world.script.stage_alone = reply->type == MSG_ALONE && !has_run;
    if (world.script.stage_alone)
        command_start(disk_newest(disk_shelf()));
    else
        line_ended(reply->type == MSG_REFUSED ? EXITED(1)
                   : has_run                  ? world.script.command_status
                                              : 0);
}

static void hear_sbatch(struct socket *socket, const struct message *reply)
{
    world.truth.attempt.resubmitted = reply->type != MSG_REFUSED;
    world.script.submitted_alone = reply->type == MSG_ALONE;
    TRACE("the script's own sbatch %s",
          reply->type == MSG_REFUSED ? "is dropped" : "submits a job");
    socket_hang_up(socket);
    if (world.script.state == SHELL_WAITING)
        exit_through_trap(0);
}

void script_command_ended(int status)
{
    struct message ended = { .type = MSG_STAGE_ENDED, .a = status };
    if (socket_is_open(world.script.stage))
        socket_send(world.script.stage, ended);
    else
        line_ended(status);
}

static void start_line(void)
{
    struct script *script = &world.script;
    struct message open = { .type = MSG_STAGE_OPEN, .a = 1 + script->line, .b = 1 };
    script->state = SHELL_WAITING;
    if (!world.scenario.stages) {
        command_start(script->offered);
        return;
    }
    script->stage_alone = false;
    message_set_text(&open, script_stage_name());
    script->stage = socket_connect(LEAD, PID_STAGE, NULL, hear_stage);
    socket_send(script->stage, open);
}

static void reap(void)
{
    struct script *script = &world.script;
    if (script->trapped && world.scenario.resubmits) {
        script->state = SHELL_WAITING;
        script->sbatch = socket_connect(LEAD, PID_SBATCH, NULL, hear_sbatch);
        socket_send(script->sbatch, (struct message){ .type = MSG_RESUBMIT });
    } else if (script->trapped || script->status != 0) {
        exit_through_trap(script->trapped ? 0 : script->status);
    } else if (scenario_has_bare_srun()) {
        world.truth.finished = disk_shelf()->trained;
        exit_through_trap(0);
    } else if (check_next_line(), script->line + 1 < world.scenario.stages) {
        script->line++;
        world.tasks[0].step = 0;
        enter_state(SHELL_READY, 0, delay(2 * SECOND));
    } else {
        TRACE("the script publishes its results");
        WITNESS("last_line");
        world.truth.finished = true;
        exit_through_trap(0);
    }
}

static void end(int status)
{
    TRACE("the script ends with status %#x", status);
    world.script.state = SHELL_GONE;
    edge_lose_child(LEAD, status);
}

static void run(void *unused)
{
    struct script *script = &world.script;
    (void)unused;
    script->stalled = script->paused;
    if (script->paused)
        return;
    if (script->state == SHELL_READY) {
        start_line();
    } else if (script->state == SHELL_REAPING) {
        reap();
    } else if (script->state == SHELL_TRAP) {
        WITNESS("trap_done");
        end(script->status);
    }
}

void script_start(const char *checkpoint)
{
    if (world.script.state != SHELL_UNBORN)
        return;
    check_script_start();
    WITNESS("script");
    world.script.offered = disk_step_of(checkpoint);
    enter_state(SHELL_READY, 0, delay(2 * SECOND));
}

static void terminate(void)
{
    struct script *script = &world.script;
    script->term_pending = script->paused;
    if (script->paused)
        return;
    if (script->state == SHELL_TRAP)
        enter_state(SHELL_TRAP, SIGTERM, 0);
    else
        exit_through_trap(SIGTERM);
}

static void go_on(void)
{
    struct script *script = &world.script;
    script->paused = false;
    if (script->term_pending)
        terminate();
    else if (script->stalled)
        enter_state(script->state, script->status, 0);
}

static void trap(void)
{
    struct script *script = &world.script;
    script->trapped = true;
    if (script->state == SHELL_READY)
        enter_state(SHELL_REAPING, 0, 0);
    EACH_TASK(task)
    task_signal(task, SIGUSR1);
}

void script_signal(int signal)
{
    if (world.script.state == SHELL_GONE)
        return;
    if (signal == SIGSTOP) {
        world.script.paused = true;
    } else if (signal == SIGCONT) {
        go_on();
    } else if (world.script.state == SHELL_UNBORN) {
        excuse("a signal came before the script began, which would end it without us too");
        end(signal);
    } else if (signal == SIGTERM || signal == SIGINT) {
        terminate();
    } else if (signal == SIGUSR1 && world.plan.settings.signal.script) {
        trap();
    } else {
        end(signal);
    }
}
