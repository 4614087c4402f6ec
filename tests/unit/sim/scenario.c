/* Draws the job, its options and the site. */
#include <inttypes.h>

#include "sim/world.h"

#define ON(reason) (1U << (reason))

static void draw_program(struct scenario *s)
{
    s->program = chance(65) ? PROGRAM_HANDSHAKE : chance(55) ? PROGRAM_SIGNAL : PROGRAM_WATCH;
    s->stages = chance(30) ? (int)between(1, STAGES_MAX) : 0;
    s->srun = chance(70);
    s->tasks = (int)between(1, TASKS_MAX);
    s->nodes = s->srun ? (int)between(1, NODES) : 1;
    s->kills_on_bad_exit = !s->srun || chance(50);
    s->coupled = chance(75);
    s->collective_save = chance(50);
    s->background = chance(25);
    s->waits_for_dead = chance(30);
    s->carries_on = chance(10);
    s->marks_finish = chance(40);
    s->forgets = s->program != PROGRAM_HANDSHAKE && chance(4);
    s->steps = between(4, 45) / (s->stages > 1 ? 2 : 1);
    s->save_every = s->program == PROGRAM_WATCH || chance(25) ? between(2, 9) : 0;
    s->keep_every = chance(30) ? 2 * s->save_every : 0;
    s->bug_step = chance(4) ? between(1, s->steps) : 0;
    s->poison_step = chance(3) ? between(1, s->steps) : 0;
    s->start_time = between(10, 4 * SECOND);
    s->step_time = between(SECOND / 2, 4 * SECOND);
    s->write_time = chance(8) ? between(5 * SECOND, 25 * SECOND) : between(1, 2 * SECOND);
    s->trap_time = chance(70) ? 0 : delay(40 * SECOND);
    s->busy_every = s->program == PROGRAM_HANDSHAKE && chance(15) ? between(2, 9) : 0;
    s->busy_time = s->busy_every ? between(SECOND, 15 * SECOND) : 0;
    s->names_dir = chance(20);
    s->differs = chance(10);
}

bool scenario_is_batch(void)
{
    return world.scenario.entry <= ENTRY_RUN;
}

bool scenario_has_bare_srun(void)
{
    return !scenario_is_batch() && !world.plan.local;
}

static void draw_entry(struct plan *plan, struct scenario *s)
{
    s->entry = chance(75) ? ENTRY_SBATCH : (enum entry)between(ENTRY_RUN, ENTRY_LOCAL);
    plan->resume_by = scenario_is_batch()        ? RESUME_BY_REQUEUE
                      : s->entry == ENTRY_SALLOC ? RESUME_NEVER
                                                 : RESUME_BY_RERUN;
    plan->why_never = "it is salloc's";
    plan->ends_with_tasks = s->entry == ENTRY_SRUN;
    plan->below_script = s->entry == ENTRY_RUN;
    plan->local = s->entry == ENTRY_LOCAL;
    plan->dir_given = chance(85);
    s->saves_elsewhere = !plan->dir_given && s->program != PROGRAM_HANDSHAKE && chance(70);
    if (plan->local) {
        s->srun = false;
        s->kills_on_bad_exit = true;
        s->nodes = 1;
    } else if (!scenario_is_batch()) {
        s->srun = true;
        s->stages = 0;
        s->trap_time = 0;
    }
}

static void draw_settings(struct settings *settings, struct scenario *s)
{
    settings->resume = chance(95);
    settings->lead = chance(40) ? TIME_AUTO : between(4 * SECOND, 30 * SECOND);
    settings->interval = chance(50)   ? between(3 * SECOND, 40 * SECOND)
                         : chance(50) ? TIME_AUTO
                                      : TIME_OFF;
    settings->hang = chance(50) ? TIME_AUTO : between(15 * SECOND, 40 * SECOND);
    settings->keep = between(KEEP_ALL, 3);
    settings->max = chance(15) ? between(1, 3) : 12;
    settings->signal.number = chance(80) ? SIGUSR1 : chance(75) ? SIGTERM : 0;
    settings->signal.script = s->program == PROGRAM_SIGNAL && !s->stages &&
                              s->entry == ENTRY_SBATCH && settings->signal.number == SIGUSR1 &&
                              chance(20);
    s->resubmits = settings->signal.script && chance(50);
    settings->on = ON(REASON_TIMEOUT) | ON(REASON_PREEMPT);
    if (chance(55))
        settings->on |= ON(REASON_FAILURE) | ON(REASON_HANG);
    if (chance(6))
        settings->on ^= ON(chance(50) ? REASON_TIMEOUT : REASON_PREEMPT);
}

static void draw_site(struct plan *plan, struct scenario *s)
{
    s->limit = chance(10) ? NEVER : chance(10) ? 10 * MINUTE : between(25 * SECOND, 70 * SECOND);
    s->net_time = chance(75) ? 4 : 400;
    s->disk_time = chance(75) ? 40 : 1500;
    s->slurm_time = chance(75) ? 40 : 1500;
    s->requeues_in_grace = chance(50);
    plan->signals_reach_all = !plan->local && chance(20);
    plan->poll_interval = chance(50) ? 2 * MINUTE : 10 * SECOND;
    plan->kill_wait = chance(50) ? 30 * SECOND : 15 * SECOND;
    plan->grace = chance(90) ? NEVER : 0;
    plan->fast_requeue = chance(20) ? 2 * SECOND : TIME_OFF;
    bool may_limit_step = s->srun && s->entry == ENTRY_SBATCH;
    s->step_limit = may_limit_step && chance(10) ? between(20 * SECOND, 60 * SECOND) : NEVER;
    plan->site_limits.max_is_capped = chance(20);
    plan->site_limits.total_time = chance(5) ? between(30 * SECOND, 2 * MINUTE) : 0;
    if (chance(2))
        text_copy(plan->site_limits.no_resume, sizeof plan->site_limits.no_resume,
                  "the site says so");
    plan->gpus = chance(30);
    plan->nodes = (uint32_t)s->nodes;
    s->bad_gpu = chance(30);
}

/* With no draws of its own, so that other jobs keep their histories. */
static void derive_holes(struct plan *plan, struct scenario *s)
{
    bool resumes = plan->settings.resume && plan->settings.on & ON(REASON_TIMEOUT);
    if (s->limit != 10 * MINUTE || s->entry != ENTRY_SBATCH || !resumes || s->steps % 4 == 0)
        return;
    plan->fill = (struct fill){ .terms.choice = s->steps % 2 ? MINUTE : TIME_AUTO,
                                .stretches = s->tasks % 2,
                                .ranks_by_age = s->steps % 3 == 1,
                                .least = MINUTE };
    s->hole = MINUTE;
    s->total = s->steps % 3 ? s->steps : 0;
}

static void describe(const struct scenario *s, const struct plan *plan)
{
    static const char *const programs[] = { "handshake", "signal", "watch" };
    static const char *const entries[] = { "sbatch", "autoresume run in a job", "srun", "salloc",
                                           "autoresume run" };
    const struct settings *settings = &plan->settings;
    trace_line("a %s-way program in %d stages: %d tasks on %d nodes, srun=%d -K=%d coupled=%d "
               "collective_save=%d waits_for_dead=%d carries_on=%d marks_finish=%d forgets=%d",
               programs[s->program], s->stages, s->tasks, s->nodes, s->srun, s->kills_on_bad_exit,
               s->coupled, s->collective_save, s->waits_for_dead, s->carries_on, s->marks_finish,
               s->forgets);
    trace_line("%" PRId64 " steps of %" PRId64 " ms, saved every %" PRId64 " in %" PRId64
               " ms%s; trap %" PRId64 " ms",
               s->steps, s->step_time, s->save_every, s->write_time,
               s->background ? " in the background" : "", s->trap_time);
    trace_line("started by %s; dir_given=%d saves_elsewhere=%d step limit %" PRId64
               "; busy for %" PRId64 " ms every %" PRId64 " steps",
               entries[s->entry], plan->dir_given, s->saves_elsewhere,
               s->step_limit == NEVER ? 0 : s->step_limit, s->busy_time, s->busy_every);
    trace_line("resume=%d on=%#x max=%" PRId64 " lead=%" PRId64 " interval=%" PRId64
               " hang=%" PRId64 " signal=%s%d; limit %" PRId64 ", KillWait %" PRId64 ", %s",
               settings->resume, settings->on, settings->max, settings->lead, settings->interval,
               settings->hang, settings->signal.script ? "B:" : "", settings->signal.number,
               s->limit == NEVER ? 0 : s->limit, plan->kill_wait,
               plan->signals_reach_all ? "linuxproc" : "cgroup");
}

void scenario_draw(void)
{
    struct plan *plan = &world.plan;
    draw_program(&world.scenario);
    draw_entry(plan, &world.scenario);
    draw_settings(&plan->settings, &world.scenario);
    draw_site(plan, &world.scenario);
    derive_holes(plan, &world.scenario);
}

void scenario_settle(void)
{
    struct plan *plan = &world.plan;
    text_copy(plan->dir, sizeof plan->dir, "/run");
    text_copy(plan->node, sizeof plan->node, node_names[0]);
    plan->contact = (struct contact){ .secret = SIM_SECRET, .proof = SIM_SECRET };
    plan->job = plan->first_job = 7;
    world.slurm.refuses = !scenario_is_batch();
    if (tracing)
        describe(&world.scenario, plan);
}
