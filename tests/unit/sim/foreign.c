/* A stand-in for a program that does not know us: it saves now and then, or on a signal, and then
 * exits 0 as if all were done. Its first task does the work. */
#include <inttypes.h>

#include "sim/world.h"

#define NANOS_PER_MSEC 1000000

static void end_step(void *subject);

static void go_on(struct task *task)
{
    struct shelf *shelf = disk_shelf();
    if (task->step < world.scenario.steps) {
        task_work(task, task->step_time, end_step);
        return;
    }
    shelf->trained = true;
    if (world.scenario.marks_finish)
        shelf->finished_stamp = now * NANOS_PER_MSEC;
    task_work(task, delay(SECOND), task_leave);
}

static void end_write(void *subject)
{
    struct task *task = subject;
    struct shelf *shelf = disk_shelf();
    TRACE("the program has written step %" PRId64, task->step);
    shelf->writing = false;
    shelf->stamp = now * NANOS_PER_MSEC;
    disk_add(shelf, (struct checkpoint){ .step = task->step });
    bool stops = task->signalled && !world.scenario.carries_on && task->step < world.scenario.steps;
    task->signalled = false;
    WITNESS("saved rank=0 step=%" PRId64 " stops=%d", task->step, stops);
    if (stops)
        task_work(task, delay(SECOND), task_leave);
    else
        go_on(task);
}

static void end_step(void *subject)
{
    struct task *task = subject;
    int64_t every = world.scenario.save_every;
    task->step++;
    if (task_meets_bug(task, false))
        return;
    disk_shelf()->writing = task->signalled || (every && task->step % every == 0);
    if (disk_shelf()->writing)
        task_work(task, world.scenario.write_time, end_write);
    else
        go_on(task);
}

void foreign_start(void *subject)
{
    struct task *task = subject;
    task->handles = world.scenario.program == PROGRAM_SIGNAL;
    if (task->rank > 0 && world.tasks[0].state == TASK_GONE) {
        task_leave(task);
    } else if (task->rank > 0) {
        task_enter(task, TASK_FOLLOWING);
    } else {
        if (world.scenario.saves_elsewhere)
            world.script.command_offered = disk_newest(disk_shelf());
        check_offer(world.script.command_offered);
        task->step = world.scenario.forgets ? 0 : later(world.script.command_offered, 0);
        if (!task_meets_bug(task, true))
            go_on(task);
    }
}
