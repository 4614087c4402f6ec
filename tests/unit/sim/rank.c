/* A stand-in for a trainer that uses lib/client: the loop of contrib/examples/trainer.c, with the
 * library's side of the vote and the save. */
#include "autoresume.h"
#include "sim/world.h"

static void end_step(void *subject);
static void answer_request(void *subject);

static void call(struct task *task, struct message request)
{
    task_enter(task, TASK_CALLING);
    task->asked = request.type;
    socket_send(task->socket, request);
}

/* Returns true if `then` is put off until the writer in the background has ended. */
static bool await_writer(struct task *task, agenda_call *then)
{
    if (task->writing) {
        task_enter(task, TASK_AWAITING_WRITER);
        task->after_writer = then;
    }
    return task->writing;
}

static void end_busy_stretch(void *subject)
{
    struct task *task = subject;
    task->socket->page.busy = false;
    if (!task->alone)
        socket_send(task->socket, (struct message){ .type = MSG_BUSY,
                                                    .step = task->step,
                                                    .a = world.scenario.busy_time });
    task_work(task, task->step_time, end_step);
}

static void train_on(void *subject)
{
    struct task *task = subject;
    int64_t every = world.scenario.busy_every;
    bool has_polled = task->socket->page.step == task->step;
    if (task->step < world.scenario.steps && has_polled && every && task->step % every == 0) {
        task->socket->page.busy = true;
        WITNESS_TASK("busy", task);
        task_work(task, world.scenario.busy_time, end_busy_stretch);
    } else if (task->step < world.scenario.steps) {
        task_work(task, task->step_time, end_step);
    } else if (!await_writer(task, train_on)) {
        disk_shelf()->trained = true;
        task_work(task, delay(SECOND), task_leave);
    }
}

static void end_save(struct task *task)
{
    if (!task->writing)
        train_on(task);
    else if (task->state == TASK_AWAITING_WRITER)
        task_work(task, 0, task->after_writer);
    task->writing = false;
}

static void call_for_save(struct task *task, enum message_type type)
{
    task->asked = type;
    task->since = now;
    if (!task->writing)
        task_enter(task, TASK_CALLING);
    socket_send(task->socket, (struct message){ .type = type });
}

static void work_on_save(struct task *task, msec_t length, agenda_call *then)
{
    if (task->writing)
        agenda_inside(&task->writer, now + length, then, task);
    else
        task_work(task, length, then);
}

static void end_write(void *subject)
{
    struct task *task = subject;
    if (task->alone) {
        end_save(task);
        return;
    }
    struct draft *draft = disk_draft(disk_shelf(), task->save);
    if (task->fails_to_write || !draft->exists) {
        struct message abort = { .type = MSG_ABORT };
        message_set_text(&abort, "cannot write");
        task->fails_to_write = false;
        socket_send(task->socket, abort);
        end_save(task);
        return;
    }
    /* -1 stands for a mixture of steps. */
    draft->step = !draft->whole || draft->step == task->entered ? task->entered : -1;
    draft->whole |= 1U << task->rank;
    draft->keep |= task->keep;
    call_for_save(task, MSG_COMMIT);
}

static void write_files(void *subject)
{
    struct task *task = subject;
    task->writing = task->hands_off;
    WITNESS_TASK("write", task);
    work_on_save(task, between(world.scenario.write_time / 2, world.scenario.write_time),
                 end_write);
    if (task->writing)
        train_on(task);
}

static bool has_entered(const struct task *other, const struct task *task)
{
    if (task->state == TASK_IN_STEP_COLLECTIVE)
        return other->reduced > task->step;
    return other->entered >= task->step;
}

void rank_miss_others(struct task *task)
{
    EACH_TASK(other)
    {
        if (other->state != TASK_GONE || has_entered(other, task))
            continue;
        world.script.broken = true;
        if (!world.scenario.waits_for_dead && !task->timer.ticket)
            agenda_inside(&task->timer, now + delay(5 * SECOND), task_kill, task);
    }
}

static void join_collective(struct task *task, enum task_state state, agenda_call *then)
{
    task_enter(task, state);
    EACH_TASK(other)
    {
        if (!has_entered(other, task)) {
            rank_miss_others(task);
            return;
        }
    }
    EACH_TASK(other)
    {
        if (other->state == state && other->step == task->step)
            task_work(other, delay(40), then);
    }
}

static void enter_save(struct task *task)
{
    task->entered = task->step;
    if (world.scenario.collective_save)
        join_collective(task, TASK_IN_SAVE_COLLECTIVE, write_files);
    else
        write_files(task);
}

static void begin(void *subject)
{
    struct task *task = subject;
    int64_t every = world.scenario.keep_every;
    if (await_writer(task, begin))
        return;
    /* It is enough that one rank asks. */
    task->keep = every && task->step % every == 0 && task->rank == world.scenario.tasks - 1;
    task->hands_off = false;
    unsigned flags = (task->keep ? AUTORESUME_KEEP : 0) |
                     (world.scenario.background ? AUTORESUME_BACKGROUND : 0);
    if (task->alone)
        enter_save(task);
    else
        call(task, (struct message){ .type = MSG_BEGIN, .step = task->step, .a = flags });
}

static void after_poll(struct task *task)
{
    int64_t every = world.scenario.save_every;
    task->asked_to_stop = false;
    if (every && task->step % every == 0)
        begin(task);
    else
        train_on(task);
}

static void miss_vote(void *subject)
{
    struct task *task = subject;
    task->vote = PAGE_VOTE(task->socket->page.request);
    socket_send(task->socket, (struct message){ .type = MSG_MISSED, .id = task->vote });
    after_poll(task);
}

static void answer_request(void *subject)
{
    struct task *task = subject;
    const struct page *page = &task->socket->page;
    uint32_t vote = PAGE_VOTE(page->request);
    if (page->request && await_writer(task, answer_request))
        return;
    bool is_new = !task->alone && vote != task->vote;
    if (is_new && PAGE_STATE(page->request) == PAGE_HOLD) {
        task_enter(task, TASK_HELD);
        agenda_inside(&task->timer, now + page->patience, miss_vote, task);
    } else if (is_new && PAGE_STATE(page->request) == PAGE_TARGET && task->step >= page->target) {
        task->vote = vote;
        call(task, (struct message){ .type = MSG_ARRIVE, .id = task->vote, .step = task->step });
    } else {
        after_poll(task);
    }
}

void rank_wake(struct task *task)
{
    if (task->state == TASK_HELD)
        agenda_inside(&task->timer, now + delay(8), answer_request, task);
}

static void poll_step(void *subject)
{
    struct task *task = subject;
    task->step++;
    if (task_meets_bug(task, false))
        return;
    task->socket->page.step = task->step;
    answer_request(task);
}

static void end_step(void *subject)
{
    struct task *task = subject;
    task->reduced = task->step + 1;
    if (world.scenario.coupled && world.scenario.tasks > 1)
        join_collective(task, TASK_IN_STEP_COLLECTIVE, poll_step);
    else
        poll_step(task);
}

static void load(struct task *task, int64_t step)
{
    task->step = later(step, 0);
    if (!task_meets_bug(task, true))
        train_on(task);
}

static void flushed(void *task)
{
    call_for_save(task, MSG_FLUSHED);
}

static void hear_of_commit(struct task *task, const struct message *reply)
{
    if (reply->type == MSG_COMMITTED) {
        check_committed(task, reply);
        WITNESS("saved rank=%d step=%" PRId64 " stops=%" PRId64, task->rank, reply->step, reply->a);
    } else if (reply->type == MSG_REFUSED) {
        WITNESS("save_failed rank=%d step=%" PRId64 " detail=%s", task->rank, task->entered,
                message_field(reply, 0));
    }
    if (reply->type == MSG_FLUSH)
        work_on_save(task, delay(world.scenario.disk_time), flushed);
    else if (reply->type == MSG_COMMITTED && reply->a)
        task_work(task, delay(2 * SECOND), task_leave);
    else
        end_save(task);
}

static void hear(struct socket *socket, const struct message *reply)
{
    struct task *task = socket->task;
    int asked = task->asked;
    task->alone = reply->type == MSG_ALONE;
    if (task->alone)
        socket_hang_up(socket);
    if (asked == MSG_ATTACH && reply->type == MSG_REFUSED) {
        check_refusal(reply);
        task_exit(task, EXITED(1));
    } else if (asked == MSG_ATTACH) {
        if (!task->alone)
            check_offer(reply->step);
        load(task, disk_newest(disk_shelf()));
    } else if (asked == MSG_ARRIVE && reply->type == MSG_GO) {
        check_go(task, reply);
        WITNESS("told rank=%d step=%" PRId64 " reason=%s", task->rank, task->step,
                reason_name((enum reason)reply->a));
        task->asked_to_stop = reply->a > REASON_INTERVAL;
        begin(task);
    } else if (asked == MSG_ARRIVE) {
        after_poll(task);
    } else if (asked == MSG_BEGIN && reply->type != MSG_REFUSED) {
        task->save = reply->id;
        task->hands_off = reply->b & AUTORESUME_BACKGROUND && !task->asked_to_stop;
        enter_save(task);
    } else {
        hear_of_commit(task, reply);
    }
}

void rank_start(void *subject)
{
    struct task *task = subject;
    struct message attach = { .type = MSG_ATTACH, .a = task->rank, .b = world.scenario.tasks };
    static struct fields room;
    message_add(&attach, &room, "%s", script_stage_name());
    message_add(&attach, &room, "%s", world.scenario.names_dir ? "/own" : "");
    task->socket = socket_connect(task->host, PID_TASKS + task->rank, task, hear);
    task->socket->page.device_bytes = world.plan.gpus ? 4000000000 : 0;
    task->socket->page.total = world.scenario.total;
    call(task, attach);
}
