/* One live job owns a folder. */
#include <fcntl.h>

#include "store/base/durable.h"
#include "store/base/late_syncs.h"
#include "support.h"
#include "tap.h"

#define RACERS 6
#define FIRST_RACER 100

static void a_second_job_is_told_who_has_the_folder(void **state)
{
    (void)state;
    struct store *store = open_job(7, 0, "latest");
    struct store_commit commit = fill(store, 1, "x");
    owner_alive = 1;
    assert_null(try_open(8, 0, "none"));
    assert_int_equal(errno, EBUSY);
    assert_has(fault.text, "job 7 is using");
    assert_has(fault.text, "give this job another --ckpt-dir");
    assert_null(
        try_open_job(&(struct store_job){ .cluster = "other", .id = 7, .attempt = 0 }, "latest"));
    assert_has(fault.text, "job 7 on cluster test is using");
    assert_ok(store_commit(store, &commit, &fault));
    store_close(store);
    store_close(open_job(7, 1, "latest"));
}

static void no_answer_about_the_owner_is_no_permission(void **state)
{
    (void)state;
    run_job(7, 1);
    owner_alive = -1;
    assert_null(try_open(8, 0, "none"));
    assert_has(fault.text, "whether job 7 still uses");
    assert_has(fault.text, "the controller is down");
    assert_int_equal(peek(), 1);
}

/* As on a node that was cut off, and whose ranks make their folder again. */
static void outlive(uint32_t id, uint32_t attempt, const char *complaint)
{
    char folder[PATH_MAX];
    struct store *old = open_job(7, 0, "latest");
    save(old, 1, "x");
    save(old, 2, "x");
    assert_ok(store_begin(old, 900, folder, &fault));
    struct store *new = open_job(id, attempt, "latest");
    put(below(folder, "model"), "only the second half");
    assert_int_equal(store_commit(old, &(struct store_commit){ .save = 900, .step = 3 }, &fault),
                     -1);
    assert_has(fault.text, complaint);
    prune_own(old, 1);
    store_close(old);
    assert_int_equal(count("step-*"), 2);
    save(new, 3, "x");
    store_close(new);
}

static void an_owner_that_was_succeeded_changes_nothing(void **state)
{
    (void)state;
    outlive(8, 0, "job 8 is using");
    start_afresh();
    outlive(7, 1, "attempt 1 of this job has taken over");
}

static int gate[2];

static void race(int id)
{
    char name[32];
    close(gate[1]);
    assert_int_equal(read(gate[0], name, 1), 0);
    bool won = try_open((uint32_t)id, 0, "latest") != NULL;
    if (!won)
        assert_has(fault.text, " is using ");
    text_format(name, sizeof name, "../%s-%d", won ? "won" : "lost", id);
    put(name, "");
}

static void of_jobs_that_start_at_once_exactly_one_wins(void **state)
{
    (void)state;
    for (int round = 0; round < 40; round++) {
        pid_t racers[RACERS];
        start_afresh();
        tap.no_sync = true;
        tap.no_links = round % 4 >= 2;
        owner_alive = FIRST_RACER;
        if (round % 2)
            run_job(7, 1);
        assert_int_equal(pipe(gate), 0);
        for (int i = 0; i < RACERS; i++)
            racers[i] = spawn(race, FIRST_RACER + i);
        close(gate[0]);
        close(gate[1]);
        for (int i = 0; i < RACERS; i++)
            await_success(racers[i]);
        assert_int_equal(count("../won-*"), 1);
    }
}

static void a_damaged_claim_does_not_block_the_folder_for_ever(void **state)
{
    (void)state;
    run_job(7, 1);
    put(".autoresume/owner/1", "");
    store_close(open_job(8, 0, "latest"));
    assert_has(notes, "is damaged; taking the folder over");
    assert_int_equal(peek(), 1);
}

static bool is_on_local_disk(void)
{
    int top = open(dir, O_RDONLY | O_CLOEXEC);
    bool local = durable_is_on_local_disk(top);
    close(top);
    return local;
}

static void only_a_new_folder_is_synced_late_and_a_failure_of_that_is_told(void **state)
{
    (void)state;
    late_syncs_allow();
    struct store *store = open_job(7, 0, "latest");
    int early = tally->fsyncs;
    tap.bad_file = "run.json";
    int result = late_syncs_finish();
    int late = tally->fsyncs - early;
    tap.bad_file = NULL;
    store_close(store);
    if (!is_on_local_disk())
        skip();
    assert_int_equal(early, 0);
    assert_int_equal(result, -1);
    assert_true(late >= 8); /* the folder above, four of ours, and three records */

    late_syncs_allow();
    store = open_job(8, 0, "latest");
    tally->fsyncs = 0;
    assert_ok(late_syncs_finish());
    assert_int_equal(tally->fsyncs, 0);
    store_close(store);
}

/* An empty claim has a test of its own. */
static void a_crash_before_those_syncs_does_not_stop_the_next_attempt(void **state)
{
    (void)state;
    store_close(open_job(7, 0, "latest"));
    put(".autoresume/run.json", "");
    put(only(".autoresume/jobs/*"), "");
    struct store *store = open_job(7, 1, "latest");
    save(store, 1, "x");
    store_close(store);
    assert_int_equal(peek(), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_second_job_is_told_who_has_the_folder),
        TEST(no_answer_about_the_owner_is_no_permission),
        TEST(an_owner_that_was_succeeded_changes_nothing),
        TEST(of_jobs_that_start_at_once_exactly_one_wins),
        TEST(a_damaged_claim_does_not_block_the_folder_for_ever),
        TEST(only_a_new_folder_is_synced_late_and_a_failure_of_that_is_told),
        TEST(a_crash_before_those_syncs_does_not_stop_the_next_attempt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
