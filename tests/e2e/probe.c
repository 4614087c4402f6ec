/* A small trainer on libautoresume that tests can tell to misbehave. Its state is a hash chained
 * over its steps, so the result it prints at the end is wrong if one was skipped or repeated.
 *
 *   --steps N           train up to step N (default 100)
 *   --total N           tell the library that the run ends at step N
 *   --until FILE        once FILE exists, run the remaining steps without waiting
 *   --last-attempt N    from attempt N on, neither wait nor poll, so as to finish in that attempt
 *   --expect            print the result of an unbroken run of --steps, and exit
 *   --step-ms MS[,MS]   the time of a step, by rank; the list repeats, and takes fractions
 *   --jitter-ms MS      add up to this much to each step, at random
 *   --save-ms MS[,MS]   the time of a save, by rank, spent with the rank's file half written
 *   --save-bytes N      pad each rank's file to N bytes
 *   --save-every N      also save unasked, every N steps
 *   --keep-step N       save step N with AUTORESUME_KEEP
 *   --max-saves N       finish after N commits that were asked for
 *   --collective        all ranks meet in each step and inside each save, through a file in the
 *                       working directory; ranks that come to different meetings exit 3
 *   --stall-votes N     in N% of the votes, freeze this rank, its parent (run it straight under
 *                       srun, so that this is its agent) or the --coordinator for up to 2.5 s
 *   --coordinator PID   the job's own
 *   --print-every N     print "step S" every N steps (default: never)
 *   --dir DIR           the folder to use outside a job
 *   --at RULE           misbehave; may be repeated, and rules run in the order given
 *
 * A RULE is POINT[,FILTER...]:ACTION[=VALUE], as in `--at step,step=5,rank=1,once:kill=9`.
 *
 *   POINT   start      before attaching (it has no rank yet)
 *           load       while loading a checkpoint; the step is the checkpoint's
 *           ready      after loading, before the first step
 *           step       after a step's work and collective, before its poll
 *           asked      when the poll has said to save, before autoresume_begin
 *           save       with the rank's file half written
 *           commit     with the file closed, before autoresume_commit
 *           saved      after a commit that succeeded
 *           exit       before leaving, whether stopped or finished
 *   FILTER  rank=N, step=N, from=N (that step and later), attempt=N,
 *           once (once in the working directory's life, for each rank and rule)
 *   ACTION  gate=FILE  wait until FILE exists      busy-gate=FILE  the same, as a busy stretch
 *           sleep=MS   wait                        busy=MS         the same, as a busy stretch
 *           exit=CODE  exit at once                kill=NUMBER     die of that signal
 *           hang       wait for ever               touch=FILE      create FILE
 *           run=TEXT   run a shell command in a child, and print its status
 *           fork       a forked child polls, tries to save, and prints what it was told
 *           abort      (at save or commit) abandon the checkpoint
 *           skip       (at step or asked) write nothing into the next checkpoint
 *
 * Lines start "probe[RANK]: ", and go on:
 *
 *   started at step S, pid P, N ranks, attempt A, node NAME, supervised 0|1
 *   loaded PATH
 *   at POINT of step S: ACTION[=VALUE]      before a rule acts
 *   saving step S (REASON|unasked)
 *   saved step S
 *   save of step S failed: CAUSE            training goes on
 *   stalled the rank|agent|coordinator for N ms during the hold|after the target|too late
 *   stopping at step S                      exit 0
 *   finished at step S with result HEX      exit 0
 *   error: CAUSE                            exit 1 */
#include "probe.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#define FIRST_STATE UINT64_C(0x243f6a8885a308d3)

struct saved {
    int64_t step;
    int64_t rank;
    uint64_t state;
};

/* One write a line, so that the lines of several ranks never mix. */
void probe_say(const struct probe *probe, const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    printf("probe[%d]: %s\n", probe->rank, text);
    (void)fflush(stdout);
}

void probe_die(const struct probe *probe, const char *cause)
{
    probe_say(probe, "error: %s", cause);
    exit(1);
}

void probe_sleep(double milliseconds)
{
    int64_t nanoseconds = (int64_t)(milliseconds * 1e6);
    struct timespec left = { nanoseconds / 1000000000, nanoseconds % 1000000000 };

    while (nanoseconds > 0 && nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

uint64_t probe_random(void)
{
    uint64_t value = 0;

    if (getrandom(&value, sizeof value, 0) < 0)
        abort();
    return value;
}

static uint64_t advance(uint64_t state, int64_t step)
{
    state = (state ^ (uint64_t)step) * UINT64_C(0x9e3779b97f4a7c15);
    return state ^ (state >> 29);
}

static double of_rank(const struct probe_times *times, int rank)
{
    return times->count ? times->ms[rank % times->count] : 0;
}

static int open_own_file(const struct probe *probe, const char *folder, int flags)
{
    char path[PATH_MAX + 32];

    (void)snprintf(path, sizeof path, "%s/rank-%d", folder, probe->rank);
    return open(path, flags | O_CLOEXEC, 0666);
}

static void load(struct probe *probe)
{
    const char *folder = autoresume_latest(probe->run, &probe->step);
    struct saved saved;

    if (!folder)
        return;
    probe_reach(probe, "load");
    int fd = open_own_file(probe, folder, O_RDONLY);
    if (fd < 0 || read(fd, &saved, sizeof saved) != sizeof saved)
        probe_die(probe, "the checkpoint on offer is torn");
    if (saved.step != probe->step || saved.rank != probe->rank)
        probe_die(probe, "the checkpoint on offer holds another step or rank");
    close(fd);
    probe->state = saved.state;
    probe_say(probe, "loaded %s", folder);
}

static int write_all(int fd, const void *data, size_t size)
{
    for (const char *next = data; size > 0;) {
        ssize_t written = write(fd, next, size);

        if (written < 0)
            return -1;
        next += written;
        size -= (size_t)written;
    }
    return 0;
}

/* Returns 0, or the errno of the first write that failed. */
static int write_state(struct probe *probe, const char *folder)
{
    static const char padding[4096];
    const struct saved saved = { probe->step, probe->rank, probe->state };
    const size_t half = sizeof saved / 2;
    int fd = open_own_file(probe, folder, O_WRONLY | O_CREAT | O_EXCL);
    int error = fd < 0 || write_all(fd, &saved, half) < 0 ? errno : 0;

    probe_reach(probe, "save");
    probe_sleep(of_rank(&probe->options.save_ms, probe->rank));
    if (!error && write_all(fd, (const char *)&saved + half, half) < 0)
        error = errno;
    for (int64_t left = probe->options.save_bytes - (int64_t)sizeof saved; !error && left > 0;) {
        size_t size = left < (int64_t)sizeof padding ? (size_t)left : sizeof padding;

        error = write_all(fd, padding, size) < 0 ? errno : 0;
        left -= (int64_t)size;
    }
    if (fd >= 0 && close(fd) < 0 && !error)
        error = errno;
    return error;
}

static int save_failed(const struct probe *probe, const char *cause)
{
    probe_say(probe, "save of step %" PRId64 " failed: %s", probe->step, cause);
    return -1;
}

static int save(struct probe *probe, const char *reason)
{
    unsigned flags = probe->step == probe->options.keep_step ? AUTORESUME_KEEP : 0;

    probe_say(probe, "saving step %" PRId64 " (%s)", probe->step, reason);
    const char *folder = autoresume_begin(probe->run, probe->step, flags);
    if (!folder)
        return save_failed(probe, autoresume_error());
    int error = probe->skipping ? 0 : write_state(probe, folder);
    probe_meet(probe, -probe->step);
    probe_reach(probe, "commit");

    const char *cause = error ? strerror(error) : probe->aborting ? "told to abort" : NULL;
    probe->aborting = probe->skipping = false;
    if (cause) {
        autoresume_abort(probe->run, cause);
        return save_failed(probe, cause);
    }
    int verdict = autoresume_commit(probe->run);
    if (verdict < 0)
        return save_failed(probe, autoresume_error());
    probe_say(probe, "saved step %" PRId64, probe->step);
    probe_reach(probe, "saved");
    return verdict;
}

static bool is_last_attempt(const struct probe *probe)
{
    return probe->attempt >= probe->options.last_attempt;
}

static void take_step(struct probe *probe)
{
    const struct probe_options *options = &probe->options;
    double jitter = options->jitter_ms * (double)(probe_random() % 1000) / 1000;

    if (!is_last_attempt(probe) && (!options->until || access(options->until, F_OK) < 0))
        probe_sleep(of_rank(&options->step_ms, probe->rank) + jitter);
    probe->step++;
    probe->state = advance(probe->state, probe->step);
    probe_meet(probe, probe->step);
    if (options->print_every && probe->step % options->print_every == 0)
        probe_say(probe, "step %" PRId64, probe->step);
    probe_reach(probe, "step");
}

/* Returns true if told to stop. */
static bool train(struct probe *probe)
{
    const struct probe_options *options = &probe->options;
    int64_t saves = 0;

    while (probe->step < options->steps && saves < options->max_saves) {
        take_step(probe);
        int verdict =
            is_last_attempt(probe) ? AUTORESUME_CONTINUE : autoresume_poll(probe->run, probe->step);
        if (verdict < 0)
            probe_die(probe, autoresume_error());
        if (verdict == AUTORESUME_SAVE) {
            const char *reason = autoresume_reason(probe->run);

            probe_reach(probe, "asked");
            verdict = save(probe, reason ? reason : "no reason");
            saves += verdict >= 0;
        } else if (options->save_every && probe->step % options->save_every == 0) {
            verdict = save(probe, "unasked");
        }
        if (verdict == AUTORESUME_STOP)
            return true;
    }
    return false;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value ? value : "none";
}

static void attach(struct probe *probe)
{
    const struct autoresume_options options = { .dir = probe->options.dir };
    const char *attempt = getenv("AUTORESUME_ATTEMPT");

    probe->attempt = attempt ? (int64_t)probe_number(attempt) : 0;
    probe_reach(probe, "start");
    probe->run = autoresume_attach(&options);
    if (!probe->run)
        probe_die(probe, autoresume_error());
    if (probe->options.total > 0)
        autoresume_set_total(probe->run, probe->options.total);
    probe->rank = autoresume_rank(probe->run);
    probe->ranks = autoresume_world_size(probe->run);
    if (probe->options.collective)
        probe_join(probe);
    load(probe);
    probe_say(probe,
              "started at step %" PRId64 ", pid %d, %d ranks, attempt %s, node %s, supervised %d",
              probe->step, getpid(), probe->ranks, variable("AUTORESUME_ATTEMPT"),
              variable("SLURMD_NODENAME"), autoresume_supervised(probe->run));
    probe_reach(probe, "ready");
    if (probe->options.stall_votes)
        probe_start_stalls(probe);
}

int main(int argc, char **argv)
{
    static struct probe probe = { .state = FIRST_STATE };

    probe_parse(&probe.options, argc, argv);
    if (probe.options.expect) {
        while (probe.step < probe.options.steps)
            probe.state = advance(probe.state, ++probe.step);
        printf("%016" PRIx64 "\n", probe.state);
        return 0;
    }
    attach(&probe);
    if (train(&probe))
        probe_say(&probe, "stopping at step %" PRId64, probe.step);
    else
        probe_say(&probe, "finished at step %" PRId64 " with result %016" PRIx64, probe.step,
                  probe.state);
    probe_reach(&probe, "exit");
    probe_end_stalls();
    autoresume_detach(probe.run);
    return 0;
}
