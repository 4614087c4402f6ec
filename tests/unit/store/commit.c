/* Committing saves, and what the folder records. */
#include <linux/magic.h>
#include <sys/vfs.h>

#include "support.h"
#include "tap.h"

static void a_commit_publishes_a_whole_checkpoint(void **state)
{
    (void)state;
    struct store *store = open_job(7, 0, "latest");
    assert_int_equal(store_latest(store)->step, -1);
    assert_string_equal(store_latest(store)->path, "");
    assert_true(exists(store_staging(store)));
    struct store_commit commit = save(store, 120, "abc");
    assert_true(commit.progress);
    assert_int_equal(commit.files, 2);
    assert_int_equal(commit.bytes, 6);
    assert_string_equal(store_latest(store)->path, at("step-000000120"));
    assert_string_equal(text_of("latest"), "abc");
    assert_has(get("latest/.autoresume.json"), "\"shards/0\": 3");
    save(store, INT64_MAX, "last");
    store_close(store);
    assert_int_equal(peek(), INT64_MAX);
    assert_int_equal(count(".autoresume/saving/*"), 0);
    assert_string_equal(notes, "");
}

static void an_empty_save_is_refused(void **state)
{
    (void)state;
    char folder[PATH_MAX];
    struct store *store = open_job(7, 0, "latest");
    save(store, 1, "old");
    assert_ok(store_begin(store, 900, folder, &fault));
    assert_int_equal(mkdir(below(folder, "hollow"), 0777), 0);
    put(below(folder, ".autoresume.json"), "{}");
    assert_int_equal(store_commit(store, &(struct store_commit){ .save = 900, .step = 2 }, &fault),
                     -1);
    assert_has(fault.text, "step 2 is empty; write");
    assert_false(exists(folder));
    assert_int_equal(peek(), 1);
    store_close(store);
}

static void any_name_and_kind_of_file_can_be_saved(void **state)
{
    (void)state;
    static const char *const names[] = {
        "\xff\xfe", "%FF%FE", "100%", "é\n\"\\", "a/b/c/\xed\xa0\x80", "a/.autoresume.json"
    };
    char folder[PATH_MAX];
    struct store *store = open_job(7, 0, "latest");
    assert_ok(store_begin(store, 1, folder, &fault));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        put(below(folder, names[i]), names[i]);
    assert_int_equal(mkfifo(below(folder, "pipe"), 0666), 0);
    assert_int_equal(symlink("nowhere", below(folder, "dangling")), 0);
    assert_int_equal(symlink("..", below(folder, "up")), 0);
    struct store_commit commit = { .save = 1, .step = 1 };
    assert_ok(store_commit(store, &commit, &fault));
    store_close(store);
    assert_int_equal(commit.files, COUNT_OF(names) + 2);
    assert_int_equal(peek(), 1);
    assert_null(strpbrk(get("latest/.autoresume.json"), "\xff\xfe\xed"));
    erase("latest/\xff\xfe");
    assert_int_equal(peek(), -1);
}

static bool is_on_local_disk(void)
{
    struct statfs system;
    assert_int_equal(statfs(dir, &system), 0);
    uint32_t type = (uint32_t)system.f_type;
    return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC;
}

static void a_save_may_have_100000_files_and_needs_no_sync_for_each(void **state)
{
    (void)state;
    enum {
        FILES = 100000,
        FOLDERS = 100
    };
    char folder[PATH_MAX];
    char name[32];
    struct store *store = open_job(7, 0, "latest");
    assert_ok(store_begin(store, 1, folder, &fault));
    for (int i = 0; i < FILES; i++) {
        text_format(name, sizeof name, "%d/%d", i % FOLDERS, i);
        if (i < FOLDERS)
            put(below(folder, name), "");
        else
            assert_int_equal(mknod(below(folder, name), S_IFREG | 0666, 0), 0);
    }
    tap_reset();
    tap.no_sync = true;
    struct store_commit commit = { .save = 1, .step = 1, .ranks = 512 };
    assert_ok(store_commit(store, &commit, &fault));
    assert_int_equal(commit.files, FILES);
    /* The manifest, the save, and the run's folder twice. */
    assert_int_equal(tally->syncfses, is_on_local_disk());
    assert_int_equal(tally->fsyncs, 4 + (is_on_local_disk() ? 0 : FILES + FOLDERS));
    store_close(store);
    assert_int_equal(peek(), 1);
}

static int commit_many(struct store *store, int64_t step)
{
    char name[32];
    struct store_commit commit = fill(store, step, "x");
    for (int i = 0; i < 100; i++) {
        text_format(name, sizeof name, "%u/many/%d", commit.save, i);
        put(below(store_staging(store), name), "x");
    }
    return store_commit(store, &commit, &fault);
}

static void only_a_write_error_in_its_own_files_fails_a_save_of_many(void **state)
{
    (void)state;
    struct store *store = open_job(7, 0, "latest");
    tap_reset();
    tap.syncfs_error = EIO;
    assert_ok(commit_many(store, 1));
    assert_true(tally->fsyncs > 100);
    tap.bad_file = "/many/77";
    for (int error = 0; error <= EIO; error += EIO) {
        tap.syncfs_error = error;
        assert_int_equal(commit_many(store, 2), -1);
        assert_has(fault.text, "./many/77: Input/output error");
    }
    store_close(store);
    assert_int_equal(peek(), 1);
}

static int syncs_before_publishing;

static void count_syncs(const char *from)
{
    if (strspn(from, "0123456789") == strlen(from))
        syncs_before_publishing = tally->fsyncs;
}

static void a_save_is_durable_before_it_is_visible(void **state)
{
    (void)state;
    struct store *store = open_job(7, 0, "latest");
    tap_reset();
    tap.before_rename = count_syncs;
    tap.syncfs_error = EIO; /* so that each file is synced, on any disk */
    save(store, 1, "x");
    assert_int_equal(syncs_before_publishing, 5); /* two files, two folders, the manifest */
    store_close(store);
}

static void a_copy_of_an_old_checkpoint_gets_a_manifest_of_its_own(void **state)
{
    (void)state;
    char folder[PATH_MAX];
    struct store *store = open_job(7, 0, "latest");
    save(store, 1, "old");
    assert_ok(store_begin(store, 900, folder, &fault));
    put(below(folder, "model"), "longer");
    put(below(folder, ".autoresume.keep"), "");
    assert_int_equal(link(at("latest/.autoresume.json"), below(folder, ".autoresume.json")), 0);
    assert_ok(store_commit(store, &(struct store_commit){ .save = 900, .step = 2 }, &fault));
    store_close(store);
    assert_has(get("step-000000001/.autoresume.json"), "\"step\": 1,");
    assert_false(exists("step-000000002/.autoresume.keep"));
    assert_int_equal(peek(), 2);
}

static void a_step_saved_again_sets_the_old_one_aside(void **state)
{
    (void)state;
    struct store *store = open_job(7, 0, "latest");
    save(store, 5, "first");
    assert_false(save(store, 5, "second").progress);
    assert_string_equal(text_of(only(".autoresume/aside/step-000000005.*")), "first");
    assert_has(notes, "step-000000005 was saved again; the earlier one is now .autoresume/aside/");
    save(store, 5, "third");
    prune_own(store, 1);
    assert_ok(store_empty_trash(dir, &fault));
    assert_int_equal(count(".autoresume/aside/*/model"), 2);
    assert_string_equal(text_of("latest"), "third");
    store_close(store);
}

static void progress_is_a_step_above_all_that_the_job_has_had(void **state)
{
    (void)state;
    run_job(6, 2);
    struct store *store = open_job(7, 0, "latest");
    assert_false(save(store, 2, "x").progress);
    assert_true(save(store, 9, "x").progress);
    assert_false(save(store, 3, "x").progress);
    erase("step-000000009");
    store_close(store);
    store = open_job(7, 1, "latest");
    assert_int_equal(store_latest(store)->step, 3);
    assert_false(save(store, 9, "x").progress);
    assert_true(save(store, 10, "x").progress);
    store_close(store);
}

static void the_users_own_latest_is_never_replaced(void **state)
{
    (void)state;
    put("latest", "global_step5");
    run_job(7, 2);
    save_solo(3, "x");
    assert_string_equal(get("latest"), "global_step5");
    assert_int_equal(peek(), 3);
}

static void a_file_system_without_links_will_do(void **state)
{
    (void)state;
    save_solo(1, "x");
    tap.no_links = true;
    struct store *store = open_job(7, 0, "latest");
    save(store, 2, "x");
    assert_false(exists("latest"));
    assert_int_equal(peek(), 2);
    owner_alive = 1;
    assert_null(try_open(8, 0, "latest"));
    store_close(store);
}

static void a_restarted_coordinator_finds_its_saves(void **state)
{
    (void)state;
    char folder[PATH_MAX];
    struct store *killed = open_job(7, 0, "none");
    struct store_commit done = save(killed, 1, "done");
    struct store_commit under_way = fill(killed, 2, "under way");

    struct store *store = open_job(7, 0, "none");
    assert_string_equal(store_staging(store), store_staging(killed));
    assert_string_equal(store_run_id(store), store_run_id(killed));
    assert_int_equal(store_last_save(store), done.save);
    assert_ok(store_begin(store, done.save, folder, &fault));
    assert_ok(store_commit(store, &done, &fault));
    assert_string_equal(text_of("latest"), "done");
    assert_ok(store_begin(store, under_way.save, folder, &fault));
    assert_ok(store_commit(store, &under_way, &fault));
    assert_string_equal(text_of("latest"), "under way");
    assert_int_equal(count(".autoresume/aside/*"), 0);
    store_close(store);
    store_close(killed);

    store = open_job(7, 1, "none");
    assert_int_equal(store_latest(store)->step, 2);
    assert_int_equal(store_last_save(store), 0);
    store_close(store);
}

static void stalls_belong_to_the_job(void **state)
{
    (void)state;
    struct store *store = open_job(7, 0, "latest");
    assert_ok(store_set_stalls(store, 2, &fault));
    store_close(store);
    store = open_job(7, 1, "latest");
    assert_int_equal(store_stalls(store), 2);
    store_close(store);
    store = open_job(7, 0, "latest");
    assert_int_equal(store_stalls(store), 0);
    store_close(store);
}

static void a_listing_is_newest_first_and_changes_nothing(void **state)
{
    (void)state;
    struct store_listing listing;
    assert_ok(store_list(dir, &listing, &fault));
    assert_int_equal(listing.count, 0);
    assert_int_equal(peek(), -1);
    assert_false(exists(dir));

    save_solo(9, "alone");
    run_job(7, 2);
    assert_ok(store_keep(at("step-000000001"), &fault));
    erase("step-000000002/model");
    assert_ok(store_list(dir, &listing, &fault));
    assert_int_equal(listing.count, 3);
    const struct store_entry *entries = listing.entries;
    assert_string_equal(entries[0].path, at("step-000000002"));
    assert_string_equal(entries[0].reason, "model is missing");
    assert_true(!entries[0].whole && !entries[0].kept && exists("step-000000002"));
    assert_true(entries[1].step == 1 && entries[1].whole && entries[1].kept && entries[1].manifest);
    assert_in_range(entries[1].time, clock_wall() - HOUR, clock_wall());
    assert_true(entries[2].step == 9 && entries[2].whole && !entries[2].manifest);
    assert_true(entries[1].bytes == 6 && entries[2].bytes == 10 && entries[2].files == 2);
    store_list_free(&listing);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_commit_publishes_a_whole_checkpoint),
        TEST(an_empty_save_is_refused),
        TEST(any_name_and_kind_of_file_can_be_saved),
        TEST(a_save_may_have_100000_files_and_needs_no_sync_for_each),
        TEST(only_a_write_error_in_its_own_files_fails_a_save_of_many),
        TEST(a_save_is_durable_before_it_is_visible),
        TEST(a_copy_of_an_old_checkpoint_gets_a_manifest_of_its_own),
        TEST(a_step_saved_again_sets_the_old_one_aside),
        TEST(progress_is_a_step_above_all_that_the_job_has_had),
        TEST(the_users_own_latest_is_never_replaced),
        TEST(a_file_system_without_links_will_do),
        TEST(a_restarted_coordinator_finds_its_saves),
        TEST(stalls_belong_to_the_job),
        TEST(a_listing_is_newest_first_and_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
