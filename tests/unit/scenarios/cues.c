/* Strikes a scenario's mishaps, and tells the promises of them as the random ones do. */
#include "scenarios/cues.h"

#include "sim/world.h"

#define CUES_MAX 8
#define NANOS_PER_MSEC 1000000
#define BLOW(name, ...) [name] = { #name, __VA_ARGS__ }

static const struct {
    const char *name;
    enum mishap mishap; /* MISHAP_COUNT if it is none */
    bool at_once;       /* it only marks the task, before that goes on from the fact */
} blows[] = {
    BLOW(CRASH, MISHAP_TASK_KILLED, false),
    BLOW(HANG, MISHAP_TASK_HUNG, false),
    BLOW(DAWDLE, MISHAP_TASK_SLOW, true),
    BLOW(SET_PACE, MISHAP_TASK_SLOW, true),
    BLOW(FAIL_WRITE, MISHAP_WRITE_FAILS, true),
    BLOW(LAST_STEP, MISHAP_COUNT, true),
    BLOW(SILENCE_LINK, MISHAP_LINK_CUT, false),
    BLOW(RESET_LINK, MISHAP_LINK_CUT, false),
    BLOW(SET_LIMIT, MISHAP_LIMIT_MOVED, false),
    BLOW(SUSPEND, MISHAP_SUSPEND, false),
    BLOW(SCANCEL, MISHAP_SCANCEL, false),
    BLOW(SCONTROL_REQUEUE, MISHAP_REQUEUE, false),
    BLOW(SIGNAL_BATCH, MISHAP_OUTSIDE_SIGNAL, false),
    BLOW(SIGNAL_FULL, MISHAP_OUTSIDE_SIGNAL, false),
    BLOW(SIGNAL_STEPS, MISHAP_OUTSIDE_SIGNAL, false),
    BLOW(STOP_CONTROLLER, MISHAP_CONTROLLER_DOWN, false),
    BLOW(KILL_COORDINATOR, MISHAP_COORDINATOR_KILLED, false),
    BLOW(STOP_DISK, MISHAP_DISK_STUCK, false),
    BLOW(MAKE_STOP_FILE, MISHAP_STOP_FILE, false),
    BLOW(REMOVE_STOP_FILE, MISHAP_COUNT, false),
    BLOW(MAKE_FINISHED_FILE, MISHAP_COUNT, false),
    BLOW(ASK_CHECKPOINT, MISHAP_COMMAND, false),
    BLOW(ASK_REQUEUE, MISHAP_COMMAND, false),
    BLOW(ASK_STOP, MISHAP_COMMAND, false),
};

static struct waiting {
    struct cue cue;
    struct pattern pattern;
    int seen;
    bool struck;
    struct task *task;
} cues[CUES_MAX], *end = cues;

static msec_t spell(const struct cue *cue)
{
    world.truth.calm_since = later(world.truth.calm_since, now + cue->length);
    return now + cue->length;
}

static void strike_task(const struct cue *cue, struct task *task)
{
    switch (cue->blow) {
    case CRASH:
        task_exit(task, cue->code ? EXITED(cue->code) : SIGKILL);
        break;
    case HANG:
        task_hang(task);
        break;
    case DAWDLE:
        task->slow_until = spell(cue);
        break;
    case SET_PACE:
        task->step_time = cue->length;
        break;
    case FAIL_WRITE:
        task->fails_to_write = true;
        break;
    case LAST_STEP:
        task->step = world.scenario.steps - 1;
        break;
    case SILENCE_LINK:
        world.slurm.cut_until[task->host->node] = spell(cue);
        break;
    default:
        world.slurm.reset_until[task->host->node] = spell(cue);
        edge_hear(task->host, NULL);
    }
}

static void strike_job(const struct cue *cue)
{
    switch (cue->blow) {
    case SET_LIMIT:
        slurm_move_limit(cue->length == NEVER ? NEVER : world.slurm.start + cue->length);
        break;
    case SUSPEND:
        slurm_suspend(spell(cue) - now);
        break;
    case SCANCEL:
        slurm_end_job(SLURM_CANCELLED);
        break;
    case SCONTROL_REQUEUE:
        slurm_end_job(SLURM_PENDING);
        break;
    case SIGNAL_BATCH:
    case SIGNAL_FULL:
    case SIGNAL_STEPS:
        world.truth.attempt.outside_signal = true;
        slurm_signal(cue->blow != SIGNAL_BATCH, cue->blow != SIGNAL_STEPS,
                     cue->code ? cue->code : SIGUSR1);
        break;
    case STOP_CONTROLLER:
        world.slurm.down_until = spell(cue);
        break;
    case KILL_COORDINATOR:
        coordinator_kill();
        break;
    case STOP_DISK:
        world.disk.stuck_until = spell(cue);
        break;
    case MAKE_STOP_FILE:
        world.disk.stop_file = true;
        world.truth.lasting_excuse = "there was a STOP file";
        break;
    case REMOVE_STOP_FILE:
        world.disk.stop_file = false;
        break;
    case MAKE_FINISHED_FILE:
        disk_shelf()->finished_stamp = now * NANOS_PER_MSEC;
        break;
    default:
        REQUIRE(status_file_post(cue->blow == ASK_STOP      ? REQUEST_STOP
                                 : cue->blow == ASK_REQUEUE ? REQUEST_REQUEUE
                                                            : REQUEST_CHECKPOINT),
                "the job takes no request");
    }
}

static void strike(void *subject)
{
    struct waiting *waiting = subject;
    enum blow blow = waiting->cue.blow;
    waiting->struck = true;
    if (blows[blow].mishap != MISHAP_COUNT)
        mishaps_note(blows[blow].mishap);
    WITNESS("struck mishap=%s", blows[blow].name);
    if (blow <= RESET_LINK)
        strike_task(&waiting->cue, waiting->task);
    else
        strike_job(&waiting->cue);
}

void cues_add(struct cue cue)
{
    REQUIRE(end < cues + CUES_MAX, "a scenario has too many cues");
    *end = (struct waiting){ .cue = cue };
    pattern_parse(&end->pattern, cue.pattern);
    end++;
}

void cues_clear(void)
{
    end = cues;
}

void cues_hear(const struct fact *fact)
{
    for (struct waiting *waiting = cues; waiting < end; waiting++) {
        const struct cue *cue = &waiting->cue;
        bool is_spent = waiting->seen > cue->skip && !cue->always;
        if (is_spent || !pattern_picks(&waiting->pattern, fact) || waiting->seen++ < cue->skip)
            continue;
        waiting->task = &world.tasks[fact_number(fact, "rank")];
        if (blows[cue->blow].at_once)
            strike(waiting);
        else
            agenda_outside(NULL, now + cue->after, strike, waiting);
    }
}

void cues_check_all_struck(void)
{
    for (const struct waiting *waiting = cues; waiting < end; waiting++)
        REQUIRE(waiting->struck, "the cue '%s' never came", waiting->cue.pattern);
}
