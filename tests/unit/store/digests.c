/* Damage that keeps a file's size. */
#include <fcntl.h>

#include "store/digests.h"
#include "support.h"
#include "tap.h"

#define PIECE ((int64_t)64 << 20)

static struct digests_tally seen;
static int calls_left;

static bool pause_when_used_up(void)
{
    return calls_left-- <= 0;
}

static void record_for(const char *checkpoint, int calls)
{
    calls_left = calls;
    assert_ok(digests_record(dir, at(checkpoint), pause_when_used_up, &seen, &fault));
}

static int check_all(void *context, const char *checkpoint, char reason[REASON_SIZE])
{
    (void)context;
    return digests_check(checkpoint, NEVER, &seen, reason);
}

static void run_digested_job(uint32_t id)
{
    contents_check = check_all;
    run_job(id, 3);
    record_for("step-000000001", INT_MAX);
    record_for("step-000000002", INT_MAX);
    record_for("step-000000003", INT_MAX);
}

static void a_damaged_checkpoint_is_set_aside_and_the_one_before_is_offered(void **state)
{
    (void)state;
    run_digested_job(7);
    put("step-000000003/shards/0", "odd");
    struct store *store = open_job(7, 1, "latest");
    assert_int_equal(store_latest(store)->step, 2);
    assert_int_equal(seen.checked, 6);
    assert_has(notes, "skipping step-000000003: shards/0 has changed since the commit");
    assert_string_equal(get(below(only(".autoresume/aside/*"), "shards/0")), "odd");
    store_close(store);
}

static void a_read_error_is_no_verdict(void **state)
{
    (void)state;
    run_digested_job(7);
    tap.bad_file = "step-000000003/model";
    assert_null(try_open(7, 1, "latest"));
    assert_int_equal(errno, EIO);
    assert_has(fault.text, "cannot read step-000000003/model");
    tap.bad_file = NULL;
    struct store *store = open_job(7, 1, "latest");
    assert_int_equal(store_latest(store)->step, 3);
    store_close(store);
}

static void a_start_is_checked_on_every_attempt(void **state)
{
    (void)state;
    run_digested_job(6);
    store_close(open_job(7, 0, at("step-000000002")));
    put("step-000000002/model", "odd");
    assert_null(try_open(7, 1, at("step-000000002")));
    assert_has(fault.text, "is not whole: model has changed");
    assert_true(exists("step-000000002"));
}

static void a_manifest_without_digests_or_with_others_is_offered_unchecked(void **state)
{
    (void)state;
    run_digested_job(7);
    edit("step-000000003/.autoresume.json", "xxh3-64", "a later one");
    put("step-000000003/model", "odd");
    struct store *store = open_job(7, 1, "latest");
    assert_true(store_latest(store)->step == 3 && seen.total == 6 && seen.covered == 0);
    save(store, 4, "none");
    store_close(store);
    store = open_job(7, 2, "latest");
    assert_true(store_latest(store)->step == 4 && seen.total == 8 && seen.covered == 0);
    store_close(store);
}

static void digests_only_add_a_key_to_the_manifest(void **state)
{
    (void)state;
    char before[8192];
    run_job(7, 1);
    text_copy(before, sizeof before, get("latest/.autoresume.json"));
    before[strlen(before) - strlen("\n}\n")] = '\0';
    record_for("latest", INT_MAX);
    assert_true(text_starts_with(get("latest/.autoresume.json"), before));
    assert_has(get("latest/.autoresume.json"), "\"digests\"");
    assert_int_equal(count(".autoresume/saving/*"), 0);
}

static void poke(const char *name, int64_t offset)
{
    int fd = open(at(name), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    assert_int_equal(pwrite(fd, "!", 1, offset), 1);
    close(fd);
}

static void work_that_is_cut_short_counts_as_far_as_it_got(void **state)
{
    (void)state;
    char folder[PATH_MAX];
    char reason[REASON_SIZE];
    struct store *store = open_job(7, 0, "latest");
    assert_ok(store_begin(store, 1, folder, &fault));
    poke(below(folder, "huge\xff"), 2 * PIECE);
    assert_ok(store_commit(store, &(struct store_commit){ .save = 1, .step = 1 }, &fault));
    store_close(store);
    record_for("latest", 2);
    assert_int_equal(check_all(NULL, at("latest"), reason), 1);
    assert_true(seen.total == 2 * PIECE + 1 && seen.covered == PIECE && seen.checked == PIECE);
    record_for("latest", INT_MAX);
    assert_int_equal(check_all(NULL, at("latest"), reason), 1);
    assert_int_equal(seen.checked, 2 * PIECE + 1);
    poke("latest/huge\xff", PIECE + 5);
    assert_int_equal(digests_check(at("latest"), clock_now(), &seen, reason), 1);
    assert_true(seen.covered == seen.total && seen.checked == 0);
    assert_int_equal(check_all(NULL, at("latest"), reason), 0);
}

static void record_and_die(int call)
{
    tap.countdown = call;
    record_for("latest", INT_MAX);
}

static void a_kill_while_they_are_recorded_leaves_the_checkpoint_whole(void **state)
{
    (void)state;
    int kills = 0;
    for (bool killed = true; killed; kills += killed) {
        start_afresh();
        run_job(7, 1);
        killed = was_killed(spawn(record_and_die, kills + 1));
        assert_has(get("latest/.autoresume.json"), "\"sequence\"");
        assert_int_equal(peek(), 1);
    }
    assert_true(kills > 3);
}

static void the_user_does_not_prune_down_to_damaged_checkpoints(void **state)
{
    (void)state;
    run_digested_job(7);
    put("step-000000003/model", "odd");
    run_pruning((struct prune_plan){ .keep = 1, .check = check_all });
    assert_string_equal(notes, "1: deleted\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_damaged_checkpoint_is_set_aside_and_the_one_before_is_offered),
        TEST(a_read_error_is_no_verdict),
        TEST(a_start_is_checked_on_every_attempt),
        TEST(a_manifest_without_digests_or_with_others_is_offered_unchecked),
        TEST(digests_only_add_a_key_to_the_manifest),
        TEST(work_that_is_cut_short_counts_as_far_as_it_got),
        TEST(a_kill_while_they_are_recorded_leaves_the_checkpoint_whole),
        TEST(the_user_does_not_prune_down_to_damaged_checkpoints),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
