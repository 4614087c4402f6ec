/* The run's history, as it is written. */
#include "store/events.h"

#include "support.h"

static void add(const char *event, int64_t step, const char *detail)
{
    struct store_job job = { .cluster = "test", .id = 7, .attempt = 3 };
    json_object *record = event_new(&job, event, step, detail);
    event_append(dir, record);
    json_object_put(record);
}

static void each_event_is_one_line_of_json(void **state)
{
    (void)state;
    put(".autoresume/events.jsonl", "{\"cut");
    add("start", -1, NULL);
    add("commit", 5, "50% \"of\"\n\xff");
    const char *events = get(".autoresume/events.jsonl");
    assert_has(events, "{\"cut\n{\"version\":1,");
    assert_has(events, "\"job\":7,\"attempt\":3,\"event\":\"start\"}\n{");
    assert_has(events, "\"step\":5,\"detail\":\"50% \\\"of\\\"\\n%FF\"}\n");
}

static void no_event_is_written_through_a_link(void **state)
{
    (void)state;
    put("../outside", "precious");
    run_job(7, 1);
    assert_int_equal(symlink(at("../outside"), at(".autoresume/events.jsonl")), 0);
    add("start", -1, NULL);
    assert_string_equal(get("../outside"), "precious");
}

static void an_ending_is_found_by_its_job_and_attempt(void **state)
{
    (void)state;
    run_job(7, 1);
    assert_false(event_has_ended(dir, 7, 3));
    for (int i = 0; i < 500; i++)
        add("seen", i, "\"job\":7,\"attempt\":3,\"event\":\"ended\"");
    assert_false(event_has_ended(dir, 7, 3));
    add("ended", 5, NULL);
    assert_true(event_has_ended(dir, 7, 3));
    assert_false(event_has_ended(dir, 7, 2));
    assert_false(event_has_ended(dir, 77, 3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_event_is_one_line_of_json),
        TEST(no_event_is_written_through_a_link),
        TEST(an_ending_is_found_by_its_job_and_attempt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
