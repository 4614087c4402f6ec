/* Runs one history, and turns a broken promise, a crash or an endless loop into its result. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

#include "sim/world.h"

#define CALLS_MAX 1000000
#define CPU_SECONDS_MAX 5

struct world world;
struct tally tally;

static sigjmp_buf way_out;
static char failure[512];

void history_fail(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(failure, sizeof failure, format, args);
    va_end(args);
    siglongjmp(way_out, 1);
}

static void take_signal(int number)
{
    const char *text = number == SIGVTALRM ? "no loop is endless: attempt_next does not return"
                                           : "the state machine has crashed";
    memcpy(failure, text, strlen(text) + 1);
    siglongjmp(way_out, 1);
}

static void set_watchdog(int seconds)
{
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_sec = seconds }, NULL);
}

static void catch_signals(void)
{
    static bool done;
    struct sigaction action = { .sa_handler = take_signal, .sa_flags = SA_NODEFER };
    if (done)
        return;
    done = true;
    sigaction(SIGVTALRM, &action, NULL);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGABRT, &action, NULL);
    sigaction(SIGFPE, &action, NULL);
}

void history_play(void)
{
    scenario_settle();
    slurm_launch(NULL);
    for (int calls = 0; !world.over; calls++) {
        REQUIRE(calls < CALLS_MAX && now < DAWN + 10 * HOUR, "no loop is endless: the job goes on");
        REQUIRE(agenda_step(), "every history ends: all wait, and nothing is due");
        check_state();
    }
    check_job_end();
}

const char *history_try(uint64_t seed, void (*story)(void))
{
    memset(&world, 0, sizeof world);
    agenda_reset(seed);
    catch_signals();
    *failure = '\0';
    set_watchdog(CPU_SECONDS_MAX);
    if (sigsetjmp(way_out, 0) == 0)
        story();
    set_watchdog(0);
    attempt_destroy(world.coordinator.attempt);
    EACH_HOST(host)
    edge_clear(host);
    return *failure ? failure : NULL;
}

static bool brief_glances;

static void draw_and_play(void)
{
    scenario_draw();
    world.scenario.brief_glances = brief_glances;
    history_play();
}

const char *history_run(uint64_t seed)
{
    brief_glances = seed % 5 == 3; /* no draw, and none of the rare seeds: each message draws */
    return history_try(seed, draw_and_play);
}
