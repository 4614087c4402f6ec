/* Runs each scenario under many seeds, which vary only the delays.
 *
 *   scenarios.test             all of them
 *   scenarios.test NAME        those whose names have that in them
 *   scenarios.test NAME SEED   tells that one history */
#include "scenarios/harness.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define SEEDS 32
#define SCENARIOS_MAX 256

struct scenario *const job = &world.scenario;
struct settings *const options = &world.plan.settings;
struct plan *const site = &world.plan;
const char *asserting_file;
int asserting_line;

static struct story {
    const char *name;
    void (*body)(void);
} stories[SCENARIOS_MAX], *last = stories, *current;
static int64_t seed;

void harness_add(const char *name, void (*body)(void))
{
    *last++ = (struct story){ name, body };
}

/* It trains for a minute, far from its limit, and is never asked to save. */
static void set_calm_job(void)
{
    *job = (struct scenario){ .program = PROGRAM_HANDSHAKE,
                              .entry = ENTRY_SBATCH,
                              .tasks = 2,
                              .nodes = 2,
                              .srun = true,
                              .kills_on_bad_exit = true,
                              .coupled = true,
                              .steps = 50,
                              .start_time = SECOND,
                              .step_time = SECOND,
                              .write_time = SECOND,
                              .limit = 8 * HOUR,
                              .step_limit = NEVER,
                              .net_time = 4,
                              .brief_glances = true,
                              .disk_time = 40,
                              .slurm_time = 40 };
    *site = (struct plan){ .settings = { .resume = true,
                                         .on = 1U << REASON_TIMEOUT | 1U << REASON_PREEMPT,
                                         .max = 100,
                                         .lead = 20 * SECOND,
                                         .interval = TIME_OFF,
                                         .hang = TIME_AUTO,
                                         .keep = KEEP_ALL,
                                         .signal.number = SIGUSR1 },
                           .dir_given = true,
                           .go_on = "sbatch-again",
                           .resume_by = RESUME_BY_REQUEUE,
                           .poll_interval = 2 * MINUTE,
                           .kill_wait = 30 * SECOND,
                           .node_timeout = 5 * MINUTE,
                           .grace = NEVER,
                           .fast_requeue = TIME_OFF };
}

void resume_on(enum reason reason)
{
    options->on |= 1U << reason;
}

void use_either_tracker(void)
{
    site->signals_reach_all = seed % 2 == 0;
}

void use_program(enum program program)
{
    job->program = program;
    job->tasks = job->nodes = 1;
    job->srun = false;
}

void play(void)
{
    history_play();
    cues_check_all_struck();
}

void expect_between(const char *what, int64_t value, int64_t least, int64_t most)
{
    REQUIRE(value >= least && value <= most,
            "'%s' gives %" PRId64 ", and not from %" PRId64 " to %" PRId64, what, value, least,
            most);
}

void expect_steps(const char *pattern, const char *steps)
{
    char found[512];
    facts_list_steps(pattern, found, sizeof found);
    REQUIRE(!strcmp(found, steps), "the steps of '%s' are '%s', and not '%s'", pattern, found,
            steps);
}

void expect_ending(enum slurm_state state, int code, unsigned attempts)
{
    const struct slurm *slurm = &world.slurm;
    REQUIRE(slurm->state == state, "the job is %s, and not %s", slurm_state_names[slurm->state],
            slurm_state_names[state]);
    REQUIRE(code < 0 || slurm->exit_status == EXITED(code), "its status is %#x, and not exit %d",
            slurm->exit_status, code);
    expect_between("attempts", slurm->restarts, attempts, attempts);
    expect_between("last_line", facts_count("last_line"), state == SLURM_COMPLETED,
                   state == SLURM_COMPLETED);
}

void expect_completion(unsigned attempts)
{
    expect_ending(SLURM_COMPLETED, 0, attempts);
    REQUIRE(disk_shelf()->trained, "the program has not trained to its end");
}

void expect_saved_first(void)
{
    int64_t step = step_of("saved attempt=0 rank=0 stops=1");
    expect_between("the step that it resumed from", step_of("load attempt=1 rank=0"), step, step);
}

static void hear(const char *line)
{
    cues_hear(facts_add(line));
}

static void run_current(void)
{
    asserting_file = NULL;
    facts_clear();
    cues_clear();
    set_calm_job();
    current->body();
    REQUIRE(world.over, "the scenario does not play");
}

static bool passes(bool told)
{
    tracing = told;
    const char *failure = history_try((uint64_t)seed, run_current);
    if (failure && told && asserting_file)
        printf("%s:%d: ", asserting_file, asserting_line);
    if (failure && told)
        printf("seed %" PRId64 ": %s\n", seed, failure);
    return !failure;
}

static bool passes_with_every_seed(void)
{
    for (seed = 1; seed <= SEEDS; seed++) {
        if (!passes(false)) {
            passes(true);
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv)
{
    int64_t chosen = 0;
    int count = 0;
    int failures = 0;
    if (argc > 3 || (argc == 3 && text_to_number(argv[2], INT64_MAX, &chosen) < 0)) {
        fprintf(stderr, "usage: %s [NAME [SEED]]\n", argv[0]);
        return 2;
    }
    witness = hear;
    for (current = stories; current < last; current++) {
        if (argc > 1 && !strstr(current->name, argv[1]))
            continue;
        seed = chosen;
        bool passed = argc == 3 ? passes(true) : passes_with_every_seed();
        printf("%s %d - %s\n", passed ? "ok" : "not ok", ++count, current->name);
        failures += !passed;
    }
    printf("1..%d\n", count);
    return count == 0 ? 2 : failures > 0;
}
