/* Ranks that commit with no coordinator. Each rank is a process. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>

#include "support.h"
#include "tap.h"

#define RANKS 4
#define SHORT_WAIT SECOND

static int culprit;
static struct solo *solo;
static char folder[PATH_MAX];
static char path[PATH_MAX];

static void run_ranks(void (*body)(int), int killed)
{
    pid_t ranks[RANKS];
    for (int rank = RANKS; rank-- > 0;)
        ranks[rank] = spawn(body, rank);
    for (int rank = 0; rank < RANKS; rank++)
        assert_int_equal(was_killed(ranks[rank]), rank == killed);
}

static const char *numbered(const char *before, int number, const char *after)
{
    static char text[256];
    text_format(text, sizeof text, "%s%d%s", before, number, after);
    return text;
}

static void join(int rank)
{
    solo = solo_create(dir, rank, RANKS);
    solo_set_timeout(solo, MINUTE);
}

static void begin(int rank, int64_t step)
{
    assert_ok(solo_begin(solo, step, NULL, folder, &fault));
    put(below(folder, numbered("rank-", rank, "")), "x");
}

static void save_step(int rank, int64_t step)
{
    int64_t latest = -1;
    solo_set_timeout(solo, MINUTE);
    begin(rank, step);
    assert_ok(solo_commit(solo, path, &fault));
    assert_int_equal(count(below(path, "rank-*")), RANKS);
    assert_int_equal(solo_latest(solo, folder, &latest, &fault), 1);
    assert_string_equal(folder, path);
    assert_int_equal(latest, step);
}

static void save_many(int rank)
{
    join(rank);
    for (int i = 0; i < 30; i++)
        save_step(rank, i / 2);
}

static void save_one(int rank)
{
    join(rank);
    save_step(rank, 1);
}

static void assert_no_leftovers(void)
{
    assert_int_equal(count(".autoresume/saving/*") + count(".autoresume/trash/*"), 0);
    assert_int_equal(count(".autoresume/meetings/*"), 1);
}

static void ranks_commit_together_and_nothing_is_pruned(void **state)
{
    (void)state;
    run_ranks(save_many, -1);
    assert_int_equal(count("step-*"), 15);
    assert_int_equal(count(".autoresume/aside/*"), 15);
    assert_false(exists("latest/.autoresume.json"));
    assert_no_leftovers();
    assert_int_equal(peek(), 14);
}

static void looking_touches_nothing(void **state)
{
    (void)state;
    int64_t step = 0;
    join(0);
    assert_int_equal(solo_latest(solo, path, &step, &fault), 0);
    solo_abort(solo, "nothing to abort");
    assert_int_equal(solo_commit(solo, path, &fault), -1);
    assert_false(exists(dir));
    save_solo(10, "x");
    save_solo(9, "x");
    assert_int_equal(solo_latest(solo, path, &step, &fault), 1);
    assert_int_equal(step, 9);
    erase("latest");
    assert_int_equal(solo_latest(solo, path, &step, &fault), 1);
    assert_int_equal(step, 10);
    solo_destroy(solo);
}

static void save_on_host(int rank)
{
    const char *host = numbered("host", rank / 2, "");
    assert_int_equal(unshare(CLONE_NEWUTS) | sethostname(host, strlen(host)), 0);
    save_one(rank);
}

static void count_syncs(int unused)
{
    (void)unused;
    save_solo(0, "x");
    tap_reset();
    run_ranks(save_on_host, -1);
    assert_int_equal(tally->fsyncs, RANKS + 3); /* the save, and the run's folder twice */
    assert_int_equal(tally->syncfses, 1);
}

static void durability_costs_files_plus_hosts(void **state)
{
    (void)state;
    run_isolated(count_syncs);
}

static void abort_once(int rank)
{
    join(rank);
    begin(rank, 5);
    if (rank == culprit) {
        solo_abort(solo, "out of memory");
    } else {
        assert_int_equal(solo_commit(solo, path, &fault), -1);
        assert_has(fault.text,
                   numbered("rank ", culprit, " abandoned the save of step 5: out of memory"));
    }
    assert_false(exists("step-000000005"));
    save_step(rank, 5);
}

static void an_abort_reaches_every_rank(void **state)
{
    (void)state;
    for (culprit = 0; culprit < RANKS; culprit++) {
        start_afresh();
        run_ranks(abort_once, -1);
        assert_no_leftovers();
    }
}

static void differ_once(int rank)
{
    join(rank);
    for (int step = 4; step <= 5; step++) {
        assert_int_equal(solo_begin(solo, step + (rank == 2), NULL, folder, &fault), -1);
        assert_has(fault.text, numbered("rank 2 is saving step ", step + 1, ", but rank 0 step"));
    }
    assert_ok(solo_begin(solo, 6, NULL, folder, &fault));
    assert_int_equal(solo_commit(solo, path, &fault), -1);
    assert_has(fault.text, "step 6 is empty");
    save_step(rank, 7);
}

static void another_step_or_an_empty_save_fails_on_every_rank(void **state)
{
    (void)state;
    run_ranks(differ_once, -1);
    assert_int_equal(count("step-*"), 1);
}

static void come_late(int rank)
{
    join(rank);
    for (int other = 0; rank == culprit && other < RANKS; other++) {
        if (other != rank)
            await_file(numbered("../gave-up-", other, ""));
    }
    /* All are running before any starts its clock. */
    put(numbered("../up-", rank, ""), "");
    for (int other = 0; rank != culprit && other < RANKS; other++) {
        if (other != culprit)
            await_file(numbered("../up-", other, ""));
    }
    if (rank != culprit)
        solo_set_timeout(solo, 2 * SHORT_WAIT);
    assert_int_equal(solo_begin(solo, 5, NULL, folder, &fault), -1);
    assert_has(fault.text, numbered("rank ", culprit,
                                    rank == culprit ? " came to the save of step 5 after"
                                                    : " of 4 did not come"));
    put(numbered("../gave-up-", rank, ""), "");
    save_step(rank, 6);
}

static void a_rank_that_does_not_come_is_named_and_can_catch_up(void **state)
{
    (void)state;
    for (culprit = 0; culprit < RANKS; culprit += 2) {
        start_afresh();
        run_ranks(come_late, -1);
    }
}

static void die_mid_save(int rank)
{
    join(rank);
    begin(rank, 1);
    put(below(folder, numbered("stale-", rank, "")), "x");
    if (rank == culprit)
        raise(SIGKILL);
    assert_int_equal(solo_commit(solo, path, &fault), -1);
    assert_has(fault.text, numbered("rank ", culprit, " died during the save of step 1"));
}

static void a_rank_that_dies_is_named_and_leaves_no_trace(void **state)
{
    (void)state;
    for (culprit = 0; culprit < RANKS; culprit += 3) {
        start_afresh();
        run_ranks(die_mid_save, culprit);
        assert_int_equal(peek(), -1);
        run_ranks(save_one, -1);
        assert_int_equal(count("latest/stale-*"), 0);
        assert_no_leftovers();
    }
}

static void hang_mid_save(int rank)
{
    join(rank);
    begin(rank, 1);
    solo_set_timeout(solo, rank == 0 ? SHORT_WAIT : MINUTE);
    if (rank == RANKS - 1)
        await_file("../gave-up");
    for (int other = 1; rank == 0 && other < RANKS - 1; other++)
        await_file(numbered(".autoresume/meetings/*/done-", other, ""));
    assert_int_equal(solo_commit(solo, path, &fault), -1);
    assert_has(fault.text, "rank 3 did not finish the save of step 1");
    if (rank == 0)
        put("../gave-up", "");
    save_step(rank, 2);
}

static void a_rank_that_hangs_is_named(void **state)
{
    (void)state;
    run_ranks(hang_mid_save, -1);
}

static void write_slowly(int rank)
{
    join(rank);
    begin(rank, 1);
    solo_set_timeout(solo, 2 * SHORT_WAIT);
    for (int piece = 0; rank == 1 && piece < 100; piece++) {
        put(below(folder, numbered("piece-", piece, "")), "x");
        clock_sleep(30);
    }
    assert_ok(solo_commit(solo, path, &fault));
}

static void a_save_that_grows_may_outlast_the_time_out(void **state)
{
    (void)state;
    tap.no_sync = true;
    run_ranks(write_slowly, -1);
}

static void wait_for_others(int rank)
{
    join(rank);
    solo_begin(solo, 99, NULL, folder, &fault);
    raise(SIGSTOP);
}

static void a_killed_runs_meeting_is_not_trusted(void **state)
{
    (void)state;
    pid_t old[] = { spawn(wait_for_others, 0), spawn(wait_for_others, 1) };
    await_file(".autoresume/meetings/*/in-1");
    for (size_t i = 0; i < COUNT_OF(old); i++) {
        kill(old[i], SIGKILL);
        assert_true(was_killed(old[i]));
    }
    /* As if from another host, so that nobody can tell that its rank 0 is dead. */
    erase(only(".autoresume/meetings/*/leader"));
    pid_t ranks[RANKS];
    for (int rank = 1; rank < RANKS; rank++)
        ranks[rank] = spawn(save_one, rank);
    await_file(".autoresume/meetings/*/in-2");
    await_file(".autoresume/meetings/*/in-3");
    ranks[0] = spawn(save_one, 0);
    for (int rank = 0; rank < RANKS; rank++)
        await_success(ranks[rank]);
    assert_no_leftovers();
}

static void save_beside(int step)
{
    save_solo(step, "x");
}

static void another_programs_save_is_not_cleared_away(void **state)
{
    (void)state;
    solo = solo_create(dir, 0, 1);
    begin(0, 1);
    await_success(spawn(save_beside, 2));
    assert_ok(solo_commit(solo, path, &fault));
    assert_true(exists("step-000000001/rank-0"));

    /* A job does clear it away, and then what is written afterwards is not published. */
    begin(0, 3);
    store_close(open_job(7, 0, "latest"));
    put(below(folder, "second half"), "x");
    assert_int_equal(solo_commit(solo, path, &fault), -1);
    assert_has(fault.text, "was cleared away");
    solo_destroy(solo);
}

static void overflow(int rank)
{
    join(rank);
    begin(rank, 5);
    put(numbered("../written-", rank, ""), "");
    if (rank == 1) {
        for (int other = 0; other < RANKS; other++)
            await_file(numbered("../written-", other, ""));
        fill_disk(below(folder, "big"));
        solo_abort(solo, strerror(ENOSPC));
    } else {
        assert_int_equal(solo_commit(solo, path, &fault), -1);
        assert_has(fault.text, "rank 1 abandoned the save of step 5: No space left");
    }
    save_step(rank, 5);
}

static void overflow_ranks(int unused)
{
    (void)unused;
    run_ranks(overflow, -1);
}

static void a_full_disk_is_reported_to_every_rank(void **state)
{
    (void)state;
    run_isolated(overflow_ranks);
}

static void find_no_room(int rank)
{
    join(rank);
    assert_int_equal(solo_begin(solo, 5, NULL, folder, &fault), -1);
    assert_has(fault.text, "No space left");
}

static void begin_on_full_disk(int unused)
{
    (void)unused;
    save_solo(1, "x");
    erase(".autoresume/meetings");
    fill_disk("ballast");
    run_ranks(find_no_room, -1);
}

static void so_is_one_on_which_no_save_can_begin(void **state)
{
    (void)state;
    run_isolated(begin_on_full_disk);
}

static void fail_on_host(int rank)
{
    const char *host = numbered("host", rank / 2, "");
    assert_int_equal(unshare(CLONE_NEWUTS) | sethostname(host, strlen(host)), 0);
    tap.bad_file = rank == 2 ? "/rank-3" : NULL;
    join(rank);
    begin(rank, 2);
    assert_int_equal(solo_commit(solo, path, &fault), -1);
    assert_has(fault.text, "rank 2 cannot make the save of step 2 durable: Input/output error");
}

static void save_beside_write_error(int unused)
{
    (void)unused;
    tap.syncfs_error = EIO;
    run_ranks(save_on_host, -1);
    run_ranks(fail_on_host, -1);
}

static void only_a_write_error_in_its_own_files_fails_a_save(void **state)
{
    (void)state;
    run_isolated(save_beside_write_error);
}

static char orphan[PATH_MAX];
static bool orphan_is_lost;

static void adopt(int rank)
{
    join(rank);
    assert_ok(solo_begin(solo, 2, orphan, folder, &fault));
    assert_string_equal(folder, orphan);
    assert_int_equal(solo_commit(solo, path, &fault), orphan_is_lost ? -1 : 0);
    assert_string_equal(text_of("latest"), orphan_is_lost ? "old" : "new");
}

static void coordinate(int call)
{
    struct store *store = open_job(7, 1, "latest");
    struct store_commit commit = fill(store, 2, "new");
    put("../orphan", only(".autoresume/saving/7-1-*/*"));
    tap.countdown = call;
    assert_ok(store_commit(store, &commit, &fault));
}

static void ranks_finish_the_save_of_a_coordinator_that_dies_at_any_point(void **state)
{
    (void)state;
    orphan_is_lost = false;
    for (int64_t last = 1; last <= 2; last++) {
        for (int call = 1, killed = true; killed; call++) {
            start_afresh();
            tap.no_sync = true;
            run_job(7, last);
            killed = was_killed(spawn(coordinate, call));
            text_copy(orphan, sizeof orphan, get("../orphan"));
            run_ranks(adopt, -1);
            struct store *store = open_job(7, 2, "latest");
            assert_string_equal(text_of(store_latest(store)->path), "new");
            store_close(store);
        }
    }
}

static void an_older_checkpoint_does_not_pass_for_a_lost_save(void **state)
{
    (void)state;
    run_job(7, 2);
    struct store *store = open_job(7, 1, "latest");
    struct store_commit commit = fill(store, 2, "new");
    text_copy(orphan, sizeof orphan, only(".autoresume/saving/*/*"));
    store_discard(store, commit.save);
    store_close(store);
    orphan_is_lost = true;
    run_ranks(adopt, -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(ranks_commit_together_and_nothing_is_pruned),
        TEST(looking_touches_nothing),
        TEST(durability_costs_files_plus_hosts),
        TEST(an_abort_reaches_every_rank),
        TEST(another_step_or_an_empty_save_fails_on_every_rank),
        TEST(a_rank_that_does_not_come_is_named_and_can_catch_up),
        TEST(a_rank_that_dies_is_named_and_leaves_no_trace),
        TEST(a_rank_that_hangs_is_named),
        TEST(a_save_that_grows_may_outlast_the_time_out),
        TEST(a_killed_runs_meeting_is_not_trusted),
        TEST(another_programs_save_is_not_cleared_away),
        TEST(a_full_disk_is_reported_to_every_rank),
        TEST(so_is_one_on_which_no_save_can_begin),
        TEST(only_a_write_error_in_its_own_files_fails_a_save),
        TEST(ranks_finish_the_save_of_a_coordinator_that_dies_at_any_point),
        TEST(an_older_checkpoint_does_not_pass_for_a_lost_save),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
