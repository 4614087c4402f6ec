/* What is deleted, and what never is. */
#include <fcntl.h>
#include <sys/mman.h>

#include "support.h"
#include "tap.h"

static void prune(struct store *store, int64_t keep)
{
    prune_own(store, keep);
    assert_ok(store_empty_trash(dir, &fault));
}

static void save_steps(struct store *store, int64_t first, int64_t last)
{
    for (int64_t step = first; step <= last; step++)
        save(store, step, "x");
}

static void only_this_jobs_older_checkpoints_go(void **state)
{
    (void)state;
    run_job(7, 1); /* an earlier job with the same id */
    save_solo(2, "x");
    struct store *store = open_job(7, 0, "latest");
    save_steps(store, 3, 5);
    store_close(store);
    store = open_job(7, 1, "latest");
    save_steps(store, 6, 7);
    prune_own(store, 2);
    assert_int_equal(count(".autoresume/trash/*/model"), 3);
    prune(store, 2);
    assert_int_equal(count(".autoresume/trash/*"), 0);
    assert_int_equal(count("step-*"), 4);
    assert_int_equal(count("step-00000000[1267]"), 4);
    store_close(store);
}

static void kept_checkpoints_stay_even_when_saved_again(void **state)
{
    (void)state;
    struct store *store = open_job(7, 0, "latest");
    struct store_commit commit = fill(store, 1, "x");
    commit.keep = true;
    assert_ok(store_commit(store, &commit, &fault));
    save(store, 2, "x");
    assert_ok(store_keep(at("latest"), &fault));
    assert_ok(store_keep(at("step-000000002/"), &fault));
    save_steps(store, 1, 4);
    prune(store, 1);
    assert_int_equal(count("step-00000000[124]"), 3);
    assert_false(exists("step-000000003"));
    store_close(store);
}

static void only_our_checkpoints_can_be_marked(void **state)
{
    (void)state;
    put("checkpoint-100/model", "x");
    assert_int_equal(store_keep(at("checkpoint-100"), &fault), -1);
    assert_int_equal(errno, EINVAL);
    assert_int_equal(store_keep(at("step-000000001"), &fault), -1);
    assert_int_equal(errno, ENOENT);
}

static void keep_at_the_last_moment(const char *from)
{
    tap.before_rename = NULL;
    assert_ok(store_keep(at(from), &fault));
}

static void a_mark_that_races_with_pruning_holds(void **state)
{
    (void)state;
    struct store *store = open_job(7, 0, "latest");
    save_steps(store, 1, 2);
    tap.before_rename = keep_at_the_last_moment;
    prune(store, 1);
    assert_null(tap.before_rename);
    assert_string_equal(text_of("step-000000001"), "x");
    store_close(store);
}

static void what_is_torn_copied_or_newer_neither_counts_nor_goes(void **state)
{
    (void)state;
    struct store *store = open_job(7, 0, "latest");
    save_steps(store, 1, 5);
    erase("step-000000005/model");
    erase("step-000000003/model");
    edit("step-000000002/.autoresume.json", "\"version\": 1", "\"version\": 2");
    put("step-000000000/.autoresume.json", get("step-000000001/.autoresume.json"));
    put("step-000000000/model", "x");
    put("step-000000000/shards/0", "x");
    prune(store, 1);
    assert_int_equal(count("step-00000000[02345]"), 5);
    assert_false(exists("step-000000001"));
    store_close(store);
}

static void links_never_lead_removal_outside(void **state)
{
    (void)state;
    static const char *const places[] = {
        ".autoresume/trash",        ".autoresume/trash/link", ".autoresume/saving",
        ".autoresume/saving/link",  ".autoresume/pruning",    ".autoresume/pruning/step-000000009",
        ".autoresume/ready",        ".autoresume/aside",      ".autoresume/meetings",
        ".autoresume/jobs",         ".autoresume/owner",      ".autoresume/latest.new",
        ".autoresume/run.json.new", "step-000000001/link",    "step-000000003",
    };
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        start_afresh();
        tap.no_sync = true;
        put("../outside/step-000000008/model", "precious");
        put("../outside/solo.1/model", "precious");
        run_job(7, 1);
        if (exists(places[i]))
            erase(places[i]);
        assert_int_equal(symlink(at("../outside"), at(places[i])), 0);
        assert_ok(store_empty_trash(dir, &fault));
        struct store *store = open_job(7, 1, "latest");
        save_steps(store, 2, 4);
        save(store, 4, "again");
        prune(store, 1);
        store_close(store);
        save_solo(5, "x");
        assert_false(exists("step-000000003"));
        assert_int_equal(count("../outside/*"), 2);
        assert_int_equal(count("../outside/*/model"), 2);
    }
}

static void a_link_in_place_of_our_own_part_is_refused(void **state)
{
    (void)state;
    put("../outside/trash/file", "precious");
    put("notes", "");
    assert_int_equal(symlink(at("../outside"), at(".autoresume")), 0);
    assert_ok(store_empty_trash(dir, &fault));
    assert_null(try_open(7, 0, "latest"));
    assert_has(fault.text, "move the file or link that is in the way");
    assert_true(exists("../outside/trash/file"));
}

static void delete_awkward_tree(int unused)
{
    (void)unused;
    char folder[PATH_MAX];
    struct store *store = open_job(7, 0, "latest");
    assert_ok(store_begin(store, 1, folder, &fault));
    assert_int_equal(chdir(folder), 0);
    for (int depth = 0; depth < 3000; depth++)
        assert_int_equal(mkdir("d", 0700) | chmod(".", 0500) | chdir("d"), 0);
    assert_int_equal(chmod(".", 0) | chdir("/"), 0);
    store_discard(store, 1);
    assert_false(exists(folder));
    assert_ok(store_empty_trash(dir, &fault));
    assert_int_equal(count(".autoresume/trash/*"), 0);
    store_close(store);
}

static void deep_and_read_only_trees_are_deleted(void **state)
{
    (void)state;
    run_unprivileged(delete_awkward_tree);
}

static void the_furthest_whole_checkpoint_stays(void **state)
{
    (void)state;
    struct store *store = open_job(7, 0, "latest");
    save_steps(store, 7, 9);
    save_steps(store, 1, 3);
    erase("step-000000009/model");
    prune(store, 1);
    assert_string_equal(notes, "2: deleted\n1: deleted\n8: it is the run's furthest\n7: deleted\n");
    assert_int_equal(count("step-*"), 3);
    store_close(store);
}

static void link_to(const char *target, const char *name)
{
    put(name, "");
    assert_int_equal(unlink(at(name)) | symlink(target, at(name)), 0);
}

static void a_checkpoint_stays_however_a_link_leads_to_it(void **state)
{
    (void)state;
    struct store *store = open_job(7, 0, "latest");
    save_steps(store, 1, 12);
    link_to("step-000000001/", "best");
    link_to("../../step-000000002/shards/0", "exports/deep/into");
    link_to(at("step-000000003"), "absolute");
    link_to(dir, "../outside/run");
    link_to("run/step-000000004", "../outside/hop");
    link_to("../outside/hop", "chained");
    link_to(at("../outside"), "step-000000005/away");
    link_to("step-000000005/away", "through");
    link_to(at("step-000000006"), "../beside");
    /* Each builds on the one before, so the newest needs two more. */
    link_to("../step-000000011/model", "step-000000012/base");
    link_to("../step-000000010/model", "step-000000011/base");
    /* None of these counts. */
    link_to("../step-000000008/model", "step-000000009/base");
    link_to("model", "step-000000007/own");
    link_to("../outside/step-000000007", "namesake");
    link_to("loop", "loop");
    prune(store, 1);
    assert_int_equal(count("step-*"), 9);
    assert_int_equal(count("step-00000000[789]"), 0);
    assert_has(notes, at("exports/deep/into"));
    store_close(store);
}

static void a_link_in_the_run_counts_for_its_stage(void **state)
{
    (void)state;
    run_job(7, 1);
    link_to("../stage/step-000000001", "exports/best");
    text_append(dir, sizeof dir, "/stage");
    run_job(7, 3);
    assert_ok(run_pruning((struct prune_plan){ .keep = 1 }));
    assert_int_equal(count("step-*"), 2);
    assert_true(exists("../it's a \"rún\" $1/exports/best/model"));
}

static struct store *racing;

static void link_at_the_last_moment(const char *from)
{
    tap.before_rename = NULL;
    link_to(from, "best");
}

static void save_at_the_last_moment(const char *from)
{
    (void)from;
    tap.before_rename = NULL;
    save(racing, 1, "again");
}

static void a_link_or_a_save_that_races_with_pruning_holds(void **state)
{
    (void)state;
    racing = open_job(7, 0, "latest");
    save_steps(racing, 1, 2);
    tap.before_rename = link_at_the_last_moment;
    prune(racing, 1);
    assert_string_equal(text_of("best"), "x");
    erase("best");
    tap.before_rename = save_at_the_last_moment;
    prune(racing, 1);
    assert_string_equal(text_of("step-000000001"), "again");
    store_close(racing);
}

static void what_is_in_use_or_may_be_stays(void **state)
{
    (void)state;
    run_job(7, 6);
    put("../teacher/step-000000004/model", "x");
    int open_file = open(at("step-000000001/shards/0"), O_RDONLY);
    int mapped = open(at("step-000000002/model"), O_RDONLY);
    int namesake = open(at("../teacher/step-000000004/model"), O_RDONLY);
    void *map = mmap(NULL, 1, PROT_READ, MAP_SHARED, mapped, 0);
    close(mapped);
    readers_add(&in_use, "/as/a/container/sees/it/step-000000003");
    in_use.incomplete = true;
    run_pruning((struct prune_plan){ .keep = 1 });
    assert_int_equal(count("step-*"), 6);
    in_use.incomplete = false;
    run_pruning((struct prune_plan){ .keep = 1 });
    assert_int_equal(count("step-*"), 4);
    assert_int_equal(count("step-00000000[45]"), 0);
    assert_int_equal(munmap(map, 1) | close(open_file) | close(namesake), 0);
}

static void what_an_attempt_was_offered_stays_under_its_next_coordinator(void **state)
{
    (void)state;
    run_job(7, 1);
    struct store *killed = open_job(7, 1, "latest");
    save(killed, 2, "x");
    struct store *store = open_job(7, 1, "latest");
    save(store, 3, "x");
    struct store_job job = { .cluster = "test", .id = 7, .attempt = 1 };
    run_pruning((struct prune_plan){ .keep = 1, .job = &job, .token = store_token(store) });
    assert_has(notes, "2: deleted\n1: attempt 1 of job 7 resumed from it");
    store_close(store);
    store_close(killed);
}

static void the_user_prunes_every_jobs_but_not_a_start_or_what_has_no_manifest(void **state)
{
    (void)state;
    run_job(6, 1);
    struct store *store = open_job(7, 0, at("latest/model"));
    save_steps(store, 2, 3);
    store_close(store);
    save_solo(4, "x");
    store = open_job(8, 0, "latest");
    save_steps(store, 5, 6);
    store_close(store);
    notes[0] = '\0';
    run_pruning((struct prune_plan){ .keep = 1, .dry_run = true });
    assert_string_equal(notes, "5: deleted\n3: deleted\n2: deleted\n");
    assert_int_equal(count("step-*"), 6);
    run_pruning((struct prune_plan){ .keep = 1 });
    assert_int_equal(count("step-*"), 3);
    assert_int_equal(count("step-00000000[146]"), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(only_this_jobs_older_checkpoints_go),
        TEST(kept_checkpoints_stay_even_when_saved_again),
        TEST(only_our_checkpoints_can_be_marked),
        TEST(a_mark_that_races_with_pruning_holds),
        TEST(what_is_torn_copied_or_newer_neither_counts_nor_goes),
        TEST(the_furthest_whole_checkpoint_stays),
        TEST(a_checkpoint_stays_however_a_link_leads_to_it),
        TEST(a_link_in_the_run_counts_for_its_stage),
        TEST(a_link_or_a_save_that_races_with_pruning_holds),
        TEST(what_is_in_use_or_may_be_stays),
        TEST(what_an_attempt_was_offered_stays_under_its_next_coordinator),
        TEST(the_user_prunes_every_jobs_but_not_a_start_or_what_has_no_manifest),
        TEST(links_never_lead_removal_outside),
        TEST(a_link_in_place_of_our_own_part_is_refused),
        TEST(deep_and_read_only_trees_are_deleted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
