/* Kills, failing calls, and folders that are full or unwritable. */
#include <signal.h>
#include <sys/mount.h>

#include "support.h"
#include "tap.h"

#define KILL_AT(call) (tap.countdown = (call))

static int64_t next_step;

static void commit_and_prune(int call)
{
    struct store *store = open_job(7, 1, "latest");
    KILL_AT(call);
    save(store, next_step, "new");
    put("../acknowledged", "");
    prune_own(store, 1);
    assert_ok(store_empty_trash(dir, &fault));
    store_close(store);
}

static void commit_alone(int call)
{
    KILL_AT(call);
    save_solo(next_step, "new");
    put("../acknowledged", "");
}

static void reopen(int call)
{
    KILL_AT(call);
    open_job(7, 2, "latest");
}

static bool is_new(const char *path, int64_t step)
{
    bool new = strcmp(text_of(path), "new") == 0;
    assert_int_equal(step, new ? next_step : 2);
    assert_true(new || !exists("../acknowledged"));
    return new;
}

/* Returns whether the new checkpoint is the one that readers find. */
static bool check_readers(void)
{
    struct store_checkpoint found;
    struct solo *solo = solo_create(dir, 0, 1);
    assert_int_equal(solo_latest(solo, found.path, &found.step, &fault), 1);
    solo_destroy(solo);
    is_new(found.path, found.step);
    assert_ok(store_peek(dir, &found, &fault));
    return is_new(found.path, found.step);
}

/* Also kills the recovery at each of its calls in turn. */
static void check_recovery(bool new)
{
    for (int call = 1; was_killed(spawn(reopen, call)) && count(".autoresume/ready/*"); call++)
        assert_int_equal(check_readers(), new);
    struct store *store = open_job(7, 3, "latest");
    assert_int_equal(is_new(store_latest(store)->path, store_latest(store)->step), new);
    assert_int_equal(is_new("latest", store_latest(store)->step), new);
    assert_int_equal(count(".autoresume/saving/*/*") + count(".autoresume/ready/*"), 0);
    assert_null(strstr(notes, "skipping"));
    if (new &&next_step == 2)
        assert_string_equal(text_of(only(".autoresume/aside/*")), "old");
    save(store, next_step, "again");
    store_close(store);
    assert_string_equal(text_of("latest"), "again");
}

static void kill_at_every_call(void (*victim)(int), int64_t step)
{
    int outcomes[2] = { 0 };
    next_step = step;
    for (int call = 1, killed = true; killed; call++) {
        start_afresh();
        tap.no_sync = true;
        run_job(7, 2);
        killed = was_killed(spawn(victim, call));
        bool new = check_readers();
        outcomes[new] += killed;
        check_recovery(new);
    }
    assert_true(outcomes[false] > 5 && outcomes[true] > 2);
}

static void a_killed_commit_leaves_the_old_or_the_new(void **state)
{
    (void)state;
    kill_at_every_call(commit_and_prune, 3);
}

static void so_does_a_killed_commit_of_the_same_step(void **state)
{
    (void)state;
    kill_at_every_call(commit_and_prune, 2);
}

static void so_does_a_killed_commit_outside_a_job(void **state)
{
    (void)state;
    kill_at_every_call(commit_alone, 3);
    kill_at_every_call(commit_alone, 2);
}

static char from[PATH_MAX];

static void open_from(int call)
{
    KILL_AT(call);
    open_job(7, 0, from);
}

static void kill_from_at_every_call(const char *name, int64_t start)
{
    for (int call = 1, killed = true; killed; call++) {
        start_afresh();
        tap.no_sync = true;
        run_job(6, 3);
        text_copy(from, sizeof from, start < 0 ? name : at(name));
        killed = was_killed(spawn(open_from, call));
        assert_true(killed || call > 10);
        assert_true(peek() == 3 || peek() == start);
        struct store *store = open_job(7, 1, from);
        assert_int_equal(store_latest(store)->step, start);
        assert_int_equal(count("step-*"), start >= 0);
        assert_int_equal(count("step-*") + count(".autoresume/aside/*"), 3);
        store_close(store);
    }
}

static void a_killed_fresh_start_is_finished_by_the_next_attempt(void **state)
{
    (void)state;
    kill_from_at_every_call("none", -1);
    kill_from_at_every_call("step-000000002", 2);
    kill_from_at_every_call("latest", 3);
}

static void fail_at_every_call(int64_t step)
{
    int failures = 0;
    for (int call = 1, struck = true; struck; call++) {
        start_afresh();
        tap.no_sync = true;
        run_job(7, 2);
        struct store *store = open_job(7, 1, "latest");
        struct store_commit commit = fill(store, step, "new");
        tap.error = tap.syncfs_error = EIO; /* so that each file is synced, on any disk */
        tap.countdown = call;
        bool failed = store_commit(store, &commit, &fault) < 0;
        struck = tap.countdown == 0;
        tap.countdown = 0;
        failures += failed;
        if (failed)
            assert_has(fault.text, "Input/output error");
        store_close(store);
        store = open_job(7, 2, "latest");
        assert_string_equal(text_of(store_latest(store)->path), failed ? "old" : "new");
        store_close(store);
    }
    assert_true(failures > 5);
}

static void a_commit_that_fails_anywhere_changes_nothing(void **state)
{
    (void)state;
    fail_at_every_call(3);
    fail_at_every_call(2);
}

static void replay_every_call(int64_t step)
{
    int call = 1;
    for (bool struck = true; struck; call++) {
        start_afresh();
        tap.no_sync = true;
        run_job(7, 2);
        struct store *store = open_job(7, 1, "latest");
        tap.replays = true;
        tap.countdown = call;
        save(store, step, "new");
        struck = tap.countdown == 0;
        tap.countdown = 0;
        assert_string_equal(text_of("latest"), "new");
        store_close(store);
        store = open_job(7, 2, "latest");
        assert_string_equal(text_of(store_latest(store)->path), "new");
        store_close(store);
    }
    assert_true(call > 5);
}

static void a_commit_stands_whichever_call_a_file_server_does_twice(void **state)
{
    (void)state;
    replay_every_call(3);
    replay_every_call(2);
}

static void save_for_ever(int attempt)
{
    struct store *store = open_job(7, (uint32_t)attempt, "latest");
    put("../started", "");
    for (int64_t half_steps = 2 * store_latest(store)->step;; half_steps++) {
        save(store, half_steps / 2, "new");
        prune_own(store, 2);
        assert_ok(store_empty_trash(dir, &fault));
    }
}

static void readers_and_kills_at_random_moments_always_find_a_whole_checkpoint(void **state)
{
    (void)state;
    run_job(7, 1);
    int64_t highest = 1;
    for (int attempt = 1; attempt <= 40; attempt++) {
        pid_t child = spawn(save_for_ever, attempt);
        await_file("../started");
        for (msec_t end = clock_now() + attempt * 7 % 30; clock_now() < end;)
            assert_true(peek() >= 1);
        kill(child, SIGKILL);
        assert_true(was_killed(child));
        erase("../started");
        struct store_checkpoint found;
        assert_ok(store_peek(dir, &found, &fault));
        text_of(found.path);
        assert_true(found.step >= highest);
        highest = found.step;
    }
}

static void commit_on_full_disk(int unused)
{
    (void)unused;
    struct store *store = open_job(7, 0, "latest");
    save(store, 1, "old");
    struct store_commit commit = fill(store, 1, "new");
    fill_disk(below(only(".autoresume/saving/*/*"), "big"));
    assert_int_equal(store_commit(store, &commit, &fault), -1);
    assert_int_equal(errno, ENOSPC);
    assert_has(fault.text, "No space left on device; free some space");
    assert_string_equal(text_of("latest"), "old");
    assert_ok(store_empty_trash(dir, &fault));
    save(store, 2, "new");
    store_close(store);
}

static void a_full_disk_fails_the_save_and_loses_nothing(void **state)
{
    (void)state;
    run_isolated(commit_on_full_disk);
}

static void open_on_full_disk(int unused)
{
    (void)unused;
    static const uint32_t jobs[][2] = { { 7, 0 }, { 7, 1 }, { 8, 0 } };
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        struct store *store = open_job(jobs[i][0], jobs[i][1], "latest");
        save(store, (int64_t)i, "x");
        fill(store, 9, "half");
        fill_disk(below(only(".autoresume/saving/*/*"), "big"));
        store_close(store);
    }
    store_close(open_job(8, 1, "latest"));
    assert_ok(store_empty_trash(dir, &fault));
    fill_disk("../ballast");
    assert_null(try_open(9, 0, "none"));
    assert_has(fault.text, "No space left on device; free some space");
    assert_int_equal(peek(), 2);
}

static void a_killed_save_that_fills_the_disk_does_not_block_the_next_start(void **state)
{
    (void)state;
    run_isolated(open_on_full_disk);
}

static void open_read_only(int unused)
{
    (void)unused;
    run_job(7, 1);
    assert_int_equal(mount(NULL, at("../"), NULL, MS_REMOUNT | MS_RDONLY, NULL), 0);
    assert_null(try_open(7, 1, "latest"));
    assert_has(fault.text, "Read-only file system; use a folder that this node can write to");
    assert_int_equal(peek(), 1);
}

static void a_read_only_file_system_is_named(void **state)
{
    (void)state;
    run_isolated(open_read_only);
}

static void open_unwritable(int unused)
{
    (void)unused;
    assert_int_equal(chmod(at("../"), 0500), 0);
    assert_null(try_open(7, 0, "latest"));
    assert_has(fault.text, dir);
    assert_has(fault.text, "Permission denied; correct the permissions");
    assert_int_equal(chmod(at("../"), 0700), 0);
    run_job(7, 1);
    assert_int_equal(chmod(dir, 0500), 0);
    assert_null(try_open(7, 1, "latest"));
    assert_has(fault.text, "cannot write to the checkpoint folder");
}

static void an_unwritable_folder_is_named(void **state)
{
    (void)state;
    run_unprivileged(open_unwritable);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_killed_commit_leaves_the_old_or_the_new),
        TEST(so_does_a_killed_commit_of_the_same_step),
        TEST(so_does_a_killed_commit_outside_a_job),
        TEST(a_killed_fresh_start_is_finished_by_the_next_attempt),
        TEST(a_commit_that_fails_anywhere_changes_nothing),
        TEST(a_commit_stands_whichever_call_a_file_server_does_twice),
        TEST(readers_and_kills_at_random_moments_always_find_a_whole_checkpoint),
        TEST(a_full_disk_fails_the_save_and_loses_nothing),
        TEST(a_killed_save_that_fills_the_disk_does_not_block_the_next_start),
        TEST(a_read_only_file_system_is_named),
        TEST(an_unwritable_folder_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
