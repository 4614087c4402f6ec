/* Drives the coordinator's state machine through many random histories.
 *
 *   histories.test                  seeds 1 to 100,000 (20,000 under the sanitizers)
 *   histories.test FIRST COUNT      other seeds
 *   histories.test SEED             tells that one history
 *   histories.test --digest         prints the digests, to be kept in tests/unit/sim/digests
 *   histories.test --digest FIRST   prints one for each of 1,000 seeds, to compare two builds
 *   histories.test --until TEXT     stops at the first failure whose text has that in it */
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "sim/history.h"
#include "sim/trace.h"
#include "util/text.h"

#define ALL_HISTORIES 100000 /* among which a planted bug must show, in any build */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#define HISTORIES 20000
#else
#define HISTORIES ALL_HISTORIES
#endif

#define BATCH 1000 /* seeds with one digest */
#define KINDS_MAX 32
#define KIND_LENGTH 72
#define FAILURES_MAX 2000

struct kind {
    char text[256];
    int64_t first_seed;
    int count;
};

static int64_t first = 1;
static int64_t count = HISTORIES;
static int64_t seed;
static struct kind kinds[KINDS_MAX];
static uint64_t digests[HISTORIES / BATCH];

static int tell_history(int64_t chosen)
{
    tracing = true;
    const char *failure = history_run((uint64_t)chosen);
    tracing = false;
    printf("seed %" PRId64 ": %s\n", chosen, failure ? failure : "every promise holds");
    return failure != NULL;
}

static int search(const char *wanted)
{
    for (seed = 1; seed <= ALL_HISTORIES; seed++) {
        const char *failure = history_run((uint64_t)seed);
        if (failure && strstr(failure, wanted)) {
            printf("seed %" PRId64 ": %s\n", seed, failure);
            return 1;
        }
    }
    printf("none of %d histories fails so\n", ALL_HISTORIES);
    return 0;
}

static int print_digests(int64_t last, int64_t batch)
{
    for (seed = first; seed <= last; seed++) {
        history_run((uint64_t)seed);
        if (seed % batch == 0)
            printf("%" PRId64 " %016" PRIx64 "\n", seed - batch + 1, history_take_digest());
    }
    return 0;
}

static void note_failure(const char *failure)
{
    struct kind *kind = kinds;
    while (kind < kinds + KINDS_MAX - 1 && kind->count &&
           strncmp(kind->text, failure, KIND_LENGTH) != 0)
        kind++;
    if (kind->count++ > 0)
        return;
    text_copy(kind->text, sizeof kind->text, failure);
    kind->first_seed = seed;
}

static void every_history_keeps_the_promises(void **state)
{
    int failures = 0;
    (void)state;
    for (seed = first; seed < first + count && failures < FAILURES_MAX; seed++) {
        const char *failure = history_run((uint64_t)seed);
        failures += failure != NULL;
        if (failure)
            note_failure(failure);
        if (seed % BATCH == 0 && seed <= HISTORIES)
            digests[seed / BATCH - 1] = history_take_digest();
    }
    if (failures > 0)
        tell_history(kinds[0].first_seed);
    for (const struct kind *kind = kinds; kind < kinds + KINDS_MAX && kind->count; kind++)
        printf("BROKEN in %d, first with seed %" PRId64 ": %s\n", kind->count, kind->first_seed,
               kind->text);
    if (failures > 0)
        fail_msg("%d of %" PRId64 " histories failed; give this program a seed to see one",
                 failures, seed - first);
}

static void the_histories_reach_every_mishap_and_ending(void **state)
{
    (void)state;
    printf("%" PRId64 " histories, %" PRId64 " attempts, %" PRId64 " events, %" PRId64
           " commits, %" PRId64 " requeues\n",
           seed - first, tally.attempts, tally.events, tally.commits, tally.requeues);
    printf("%" PRId64 " jobs completed, %" PRId64 " were cancelled, %" PRId64 " ended otherwise\n",
           tally.completed, tally.cancelled, tally.unfinished);
    for (enum mishap mishap = 0; mishap < MISHAP_COUNT; mishap++) {
        printf("%9" PRId64 "  %s\n", tally.mishaps[mishap], mishap_name(mishap));
        assert_true(tally.mishaps[mishap] > 0);
    }
    assert_true(tally.completed > tally.unfinished);
    assert_true(tally.cancelled > 0 && tally.unfinished > 0);
    assert_true(tally.commits > 0 && tally.requeues > 0 && tally.reruns > 0);
}

static void no_decision_has_changed(void **state)
{
    (void)state;
    FILE *recorded = fopen(DIGESTS_FILE, "re");
    assert_non_null(recorded);
    for (size_t batch = 0; batch < COUNT_OF(digests) && (int64_t)(batch + 1) * BATCH < seed;
         batch++) {
        char line[64];
        char found[64];
        text_format(found, sizeof found, "%zu %016" PRIx64 "\n", batch * BATCH + 1, digests[batch]);
        if (!fgets(line, sizeof line, recorded) || strcmp(line, found) != 0)
            fail_msg("a decision has changed in the %d seeds from %zu. If that is meant, write the "
                     "output of --digest to %s",
                     BATCH, batch * BATCH + 1, DIGESTS_FILE);
    }
    fclose(recorded);
}

/* Too rare for the first 100,000 seeds. They tell these stories while the world's draws stay. */
static void rare_histories_keep_the_promises(void **state)
{
    static const int64_t seeds[] = {
        217240, 445930, /* srun exits 0, having lost a node whose agent never greeted us */
        575174, 803161, /* it does so behind a stop's pause */
        153287, 481780, /* or in a job that is left to Slurm */
        485032,         /* the last look comes after a limit that has moved */
        894201,         /* a stray's 75 is the last attempt's crash, below a script */
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        const char *failure = history_run((uint64_t)seeds[i]);
        if (failure)
            fail_msg("seed %" PRId64 ": %s", seeds[i], failure);
    }
}

#ifdef __SANITIZE_ADDRESS__
static void name_seed(void)
{
    fprintf(stderr, "that was with seed %" PRId64 "\n", seed);
}
#endif

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_history_keeps_the_promises),
        cmocka_unit_test(the_histories_reach_every_mishap_and_ending),
        cmocka_unit_test(no_decision_has_changed),
        cmocka_unit_test(rare_histories_keep_the_promises),
    };
    setvbuf(stdout, NULL, _IOLBF, 0); /* a sanitizer that ends the program flushes nothing */
    if (argc == 3 && !strcmp(argv[1], "--until"))
        return search(argv[2]);
    if (argc == 2 && !strcmp(argv[1], "--digest"))
        return print_digests(HISTORIES, BATCH);
    if (argc == 3 && !strcmp(argv[1], "--digest") &&
        text_to_number(argv[2], INT32_MAX, &first) == 0)
        return print_digests(first + BATCH - 1, 1);
    if (argc > 3 || (argc > 1 && text_to_number(argv[1], INT64_MAX / 2, &first) < 0) ||
        (argc > 2 && text_to_number(argv[2], INT64_MAX / 2, &count) < 0)) {
        fprintf(stderr, "usage: %s [SEED | FIRST COUNT | --digest [FIRST] | --until TEXT]\n",
                argv[0]);
        return 2;
    }
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_set_death_callback(name_seed);
#endif
    seed = first;
    if (first != 1) /* no digests are recorded for those */
        cmocka_set_skip_filter("no_decision_has_changed");
    return argc == 2 ? tell_history(first) : cmocka_run_group_tests(tests, NULL, NULL);
}
