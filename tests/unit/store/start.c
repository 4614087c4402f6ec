/* Which checkpoint an attempt starts from. */
#include <stdio.h>

#include "support.h"

static int64_t starts_at(uint32_t id, uint32_t attempt, const char *from)
{
    struct store *store = open_job(id, attempt, from);
    int64_t step = store_latest(store)->step;
    store_close(store);
    return step;
}

static const char *starts_in(uint32_t id, uint32_t attempt, const char *from)
{
    struct store *store = open_job(id, attempt, from);
    const char *path = below("/", store_latest(store)->path + 1);
    store_close(store);
    return path;
}

static const char *run_id(uint32_t id, uint32_t attempt, const char *from)
{
    struct store *store = open_job(id, attempt, from);
    const char *text = below("/", store_run_id(store));
    store_close(store);
    return text;
}

static void newest_means_last_committed(void **state)
{
    (void)state;
    struct store *store = open_job(7, 0, "latest");
    save(store, 100, "x");
    save(store, 50, "x");
    store_close(store);
    erase("latest");
    assert_int_equal(starts_at(8, 0, "latest"), 50);
    assert_has(get("latest/.autoresume.json"), "\"step\": 50,");
}

static void other_names_are_not_ours(void **state)
{
    (void)state;
    static const char *const names[] = {
        "step-5/f",         "step-0000000005/f",           "step-000000005.tmp/f",
        "step--00000005/f", "step-99999999999999999999/f", "step-000000006",
        "../elsewhere/f"
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        put(names[i], "theirs");
    assert_int_equal(symlink(at("../elsewhere"), at("step-000000007")), 0);
    assert_int_equal(starts_at(7, 0, "latest"), -1);
    assert_int_equal(starts_at(8, 0, "none"), -1);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(get(names[i]), "theirs");
    assert_true(exists("step-000000007/f"));
}

static void one_without_a_manifest_is_newest_if_latest_says_so(void **state)
{
    (void)state;
    save_solo(9, "x");
    run_job(7, 3);
    assert_int_equal(peek(), 3);
    save_solo(0, "x");
    assert_int_equal(peek(), 0);
    erase("step-000000000");
    assert_int_equal(peek(), 9);
    erase("latest");
    assert_int_equal(peek(), 9);
    assert_int_equal(rename(at("step-000000009"), at("step-000000000")), 0);
    assert_int_equal(peek(), 3);
}

static void torn_checkpoints_are_explained_and_set_aside(void **state)
{
    (void)state;
    run_job(7, 6);
    erase("step-000000006/shards");
    put("step-000000005/model", "o");
    put("step-000000004/.autoresume.json", "{\"version\": 1, \"seq");
    put("step-000000003/.autoresume.json", "{\"version\": 1, \"files\": [1]}");
    put("step-000000002/notes.txt", "extra files are fine");
    assert_int_equal(peek(), 2);
    assert_int_equal(starts_at(7, 1, "latest"), 2);
    assert_has(notes, "skipping step-000000006: shards/0 is missing; it is now .autoresume/aside/");
    assert_has(notes, "skipping step-000000005: model has 1 byte, not 3");
    assert_has(notes, "skipping step-000000004: its manifest .autoresume.json is damaged");
    assert_has(notes, "; resuming from step-000000002\n");
    assert_int_equal(count(".autoresume/aside/*/model"), 4);
    assert_true(exists("latest/notes.txt"));
}

static void open_unreadable(int unused)
{
    (void)unused;
    static const char *const names[] = { "step-000000002", "step-000000002/.autoresume.json",
                                         "step-000000002/shards" };
    run_job(7, 2);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_int_equal(chmod(at(names[i]), 0), 0);
        assert_null(try_open(7, 1, "latest"));
        assert_int_equal(errno, EACCES);
        assert_has(fault.text, "cannot read step-000000002");
        assert_int_equal(chmod(at(names[i]), 0700), 0);
    }
    assert_int_equal(starts_at(7, 1, "latest"), 2);
}

static void what_cannot_be_read_now_gets_no_verdict(void **state)
{
    (void)state;
    run_unprivileged(open_unreadable);
}

static void starting_from_nothing_after_a_commit_is_announced(void **state)
{
    (void)state;
    run_job(7, 1);
    erase("step-000000001");
    assert_int_equal(starts_at(7, 1, "latest"), -1);
    assert_has(notes, "WARNING: this job had committed step 1, but no whole checkpoint");
    assert_false(exists("latest"));
}

static void from_none_acts_once_for_each_job(void **state)
{
    (void)state;
    run_job(6, 2);
    const char *old_id = run_id(6, 1, "latest");
    assert_string_equal(run_id(5, 0, "latest"), old_id);
    struct store *store = open_job(7, 0, "none");
    assert_int_equal(store_latest(store)->step, -1);
    assert_string_not_equal(below("/", store_run_id(store)), old_id);
    assert_int_equal(count(".autoresume/aside/*/model"), 2);
    assert_has(notes, "--ckpt-from=none: moved 2 checkpoints to");
    save(store, 1, "new");
    const char *new_id = below("/", store_run_id(store));
    store_close(store);

    assert_int_equal(starts_at(8, 0, "latest"), 1);
    assert_int_equal(starts_at(7, 1, "none"), 1);
    assert_string_equal(run_id(7, 2, "none"), new_id);
    assert_int_equal(starts_at(7, 0, "none"), -1); /* the id was reused */
}

static void the_stamp_tells_a_reused_id_from_a_restart(void **state)
{
    (void)state;
    struct store *killed =
        try_open_job(&(struct store_job){ .cluster = "test", .id = 7, .stamp = 1000 }, "none");
    save(killed, 1, "x");
    struct store *restarted =
        try_open_job(&(struct store_job){ .cluster = "test", .id = 7, .stamp = 1000 }, "none");
    assert_int_equal(store_latest(restarted)->step, 1);
    struct store *reused =
        try_open_job(&(struct store_job){ .cluster = "test", .id = 7, .stamp = 2000 }, "none");
    assert_int_equal(store_latest(reused)->step, -1);
    store_close(killed);
    store_close(restarted);
    store_close(reused);
}

static void a_path_is_offered_until_something_is_committed(void **state)
{
    (void)state;
    char from[PATH_MAX];
    text_copy(from, sizeof from, at("../base \xff.pt"));
    run_job(6, 2);
    put(from, "weights");
    assert_int_equal(starts_at(7, 0, from), -1);
    assert_int_equal(count("step-*"), 0);
    struct store *store = open_job(7, 1, from);
    assert_string_equal(store_latest(store)->path, from);
    assert_true(save(store, 0, "x").progress);
    store_close(store);
    erase(from);
    assert_int_equal(starts_at(7, 2, from), 0);
}

static void a_path_may_be_ours_however_it_is_spelled(void **state)
{
    (void)state;
    run_job(6, 4);
    assert_string_equal(starts_in(7, 0, at("step-000000003/../step-000000003/")),
                        at("step-000000003"));
    assert_int_equal(count("step-*"), 1);
    assert_int_equal(starts_at(8, 0, at("latest")), 3);
    assert_string_equal(starts_in(9, 0, at("latest/model")), at("step-000000003/model"));
    assert_string_equal(starts_in(9, 1, at("latest/model")), at("step-000000003/model"));
    assert_int_equal(symlink(at("step-000000003/model"), at("../link.pt")), 0);
    assert_string_equal(get(starts_in(10, 0, at("../link.pt"))), "old");
    assert_int_equal(starts_at(11, 0, only(".autoresume/aside/step-000000002.*")), 2);
    assert_int_equal(count(".autoresume/aside/*"), 4);
}

static void a_paths_step_comes_from_its_manifest_or_name(void **state)
{
    (void)state;
    run_job(6, 2);
    assert_int_equal(rename(at("step-000000002"), at("../best")), 0);
    assert_int_equal(starts_at(7, 0, at("../best")), 2);
    put("../step-000000042/model", "x");
    assert_int_equal(starts_at(8, 0, at("../step-000000042")), 42);
}

static void a_bad_path_is_refused_before_anything_moves(void **state)
{
    (void)state;
    run_job(6, 2);
    assert_null(try_open(7, 0, at("../typo")));
    assert_has(fault.text, "typo: No such file or directory; name a checkpoint");
    erase("step-000000001/model");
    assert_null(try_open(7, 0, at("step-000000001")));
    assert_has(fault.text, "is not whole: model is missing");
    put(".autoresume/saving/6-0-a/1/model", "half");
    assert_null(try_open(7, 0, at(".autoresume/saving/6-0-a/1")));
    assert_has(fault.text, "unfinished");
    assert_null(try_open(7, 0, "relative"));
    assert_int_equal(count("step-*"), 2);
    assert_int_equal(peek(), 2);
}

static void a_path_that_vanishes_is_an_error_and_no_fresh_start(void **state)
{
    (void)state;
    put("../base.pt", "weights");
    starts_at(7, 0, at("../base.pt"));
    erase("../base.pt");
    assert_null(try_open(7, 1, at("../base.pt")));
    assert_has(fault.text, "cannot be read any more");
}

static void lost_state_endangers_no_checkpoint(void **state)
{
    (void)state;
    for (int deleted = 0; deleted <= 1; deleted++) {
        start_afresh();
        struct store *store = open_job(7, 0, "none");
        save(store, 1, "x");
        save(store, 2, "x");
        const char *old_id = below("/", store_run_id(store));
        store_close(store);
        put(only(".autoresume/jobs/*"), "\x01garbage");
        put(".autoresume/run.json", "");
        if (deleted)
            erase(".autoresume");

        store = open_job(7, 1, "none");
        assert_has(notes, "lost or damaged");
        assert_int_equal(store_latest(store)->step, 2);
        assert_string_equal(below("/", store_run_id(store)), old_id);
        save(store, 3, "x");
        prune_own(store, 1);
        store_close(store);
        assert_int_equal(count("step-*"), 3);
        assert_int_equal(starts_at(7, 2, "none"), 3);
    }
}

static void a_later_releases_files_are_left_as_they_are(void **state)
{
    (void)state;
    run_job(7, 1);
    edit(only(".autoresume/jobs/*"), "{", "{\"novelty\": [1],");
    edit("latest/.autoresume.json", "{", "{\"novelty\": [1],");
    assert_int_equal(starts_at(7, 1, "latest"), 1);
    assert_has(get(only(".autoresume/jobs/*")), "novelty");

    put("latest/.autoresume.json", "{\"version\": 2}");
    assert_int_equal(starts_at(7, 2, "latest"), 1);

    edit(only(".autoresume/jobs/*"), "\"version\": 1", "\"version\": 2");
    assert_null(try_open(7, 3, "latest"));
    assert_has(fault.text, "from a later release");
    edit(".autoresume/run.json", "\"version\": 1", "\"version\": 2");
    assert_null(try_open(8, 0, "none"));
    assert_has(fault.text, "run.json");
    assert_int_equal(count(".autoresume/owner/*"), 1);
    assert_true(exists("step-000000001"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(newest_means_last_committed),
        TEST(other_names_are_not_ours),
        TEST(one_without_a_manifest_is_newest_if_latest_says_so),
        TEST(torn_checkpoints_are_explained_and_set_aside),
        TEST(what_cannot_be_read_now_gets_no_verdict),
        TEST(starting_from_nothing_after_a_commit_is_announced),
        TEST(from_none_acts_once_for_each_job),
        TEST(the_stamp_tells_a_reused_id_from_a_restart),
        TEST(a_path_is_offered_until_something_is_committed),
        TEST(a_path_may_be_ours_however_it_is_spelled),
        TEST(a_paths_step_comes_from_its_manifest_or_name),
        TEST(a_bad_path_is_refused_before_anything_moves),
        TEST(a_path_that_vanishes_is_an_error_and_no_fresh_start),
        TEST(lost_state_endangers_no_checkpoint),
        TEST(a_later_releases_files_are_left_as_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
