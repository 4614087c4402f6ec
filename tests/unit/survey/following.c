/* What the coordinator concludes from the agents' word and the files, in orders that a real job
 * meets only by chance. */
#include "coordinator/files/load.h"
#include "coordinator/files/saves.h"
#include "coordinator/files/sightings.h"
#include "folder.h"

#define LAST "last.safetensors"
#define DAWN 1700000000

static struct saves saves;
static struct load load;

static int64_t skews[3]; /* of the agents' clocks, in seconds */

static int64_t next_microsecond(void)
{
    int64_t before = clock_wall_micros();
    while (clock_wall_micros() == before)
        continue;
    return clock_wall_micros();
}

/* Each of `touches` happens to the file in turn. */
static void hear(uint32_t agent, const char *touches, const char *name)
{
    struct fields room;
    struct message message = { .type = MSG_FILES };
    for (; *touches; touches++)
        message_add(&message, &room, "%c%lld %s/%s", *touches,
                    (long long)next_microsecond() + skews[agent] * 1000000, dir, name);
    sightings_take(agent, &message);
    next_microsecond();
}

static const struct survey_checkpoint *scan(void)
{
    if (!survey) {
        survey = survey_create(dir, NULL, NULL, &fault);
        save_set_clear(&saves.last);
        saves = (struct saves){ 0 };
    }
    assert_int_equal(survey_scan(survey, &fault), 0);
    return survey_offer(survey);
}

static enum save_news look(void)
{
    enum save_news news = saves_follow(&saves, dir, scan(), false);
    if (news == SAVE_COMPLETE)
        sightings_forget(dir, NEVER);
    return news;
}

static void write_at(const char *name, time_t second)
{
    save(name, 8, DAWN + second);
    hear(0, "ocw", name);
}

static int64_t habit_of(const char *name)
{
    const struct row *row = table_find(&saves.last.habits, name);
    return row ? row->value : -1;
}

TEST(a_file_is_sure_to_belong_once_it_has_come_with_two_saves)
{
    for (time_t at = 0; at <= 100; at += 100) {
        write_at(LAST, at);
        write_at("rng.dat", at + 1);
        assert_int_equal(look(), SAVE_COMPLETE);
        assert_int_equal(habit_of("rng.dat"), at ? HABIT_OVERWRITES : HABIT_TRAILS);
    }
    write_at(LAST, 200);
    assert_int_equal(look(), SAVE_PARTIAL);
    save("rng.dat", 4, DAWN + 201);
    hear(0, "oc", "rng.dat");
    assert_int_equal(look(), SAVE_PARTIAL);
    hear(0, "w", "rng.dat");
    assert_int_equal(look(), SAVE_COMPLETE);
}

TEST(so_is_one_that_a_look_has_overtaken_in_the_second_save)
{
    write_at(LAST, 0);
    write_at("rng.dat", 0);
    look();
    write_at(LAST, 100);
    look();
    write_at("rng.dat", 100);
    assert_int_equal(look(), SAVE_COMPLETE);
    assert_int_equal(habit_of("rng.dat"), HABIT_OVERWRITES);
}

TEST(a_file_that_is_said_to_be_held_just_after_its_close_still_joins_the_save)
{
    write_at(LAST, 0);
    write_at("rng.dat", 0);
    hear(0, "h", "rng.dat");
    look();
    assert_true(sightings_take(0, &(struct message){ .type = MSG_FILES, .b = 1 }));
    look();
    assert_int_equal(habit_of("rng.dat"), HABIT_TRAILS);
}

TEST(an_earlier_programs_checkpoint_is_never_sure_to_belong)
{
    write_at("first.safetensors", 0);
    assert_int_equal(look(), SAVE_COMPLETE);
    write_at(LAST, 2);
    assert_int_equal(look(), SAVE_COMPLETE);
    assert_int_equal(habit_of("first.safetensors"), HABIT_TRAILS);
    write_at(LAST, 100);
    assert_int_equal(look(), SAVE_UNSURE);
}

TEST(what_is_left_of_a_save_that_goes_during_a_look_does_not_take_its_place)
{
    write_at("ckpt_10.safetensors", 0);
    assert_int_equal(look(), SAVE_COMPLETE);
    const struct survey_checkpoint *best = scan();
    write_at("README.md", 1);
    assert_int_equal(unlink("ckpt_10.safetensors"), 0);
    assert_int_equal(saves_follow(&saves, dir, best, false), SAVE_NONE);
    assert_int_equal(habit_of("ckpt_10.safetensors"), HABIT_LEAVES);
}

/* Two agents tell of the offer, and then it is found to be new. */
static enum load_state judge(const char *one, const char *other)
{
    survey_destroy(survey);
    survey = NULL;
    save(LAST, 8, DAWN);
    const struct survey_checkpoint *offer = scan();
    sightings_forget(dir, NEVER);
    load_await(&load, survey, offer, 0, true);
    hear(1, one, LAST);
    hear(2, other, LAST);
    save(LAST, 8, DAWN + 100);
    scan();
    load_follow(&load, dir, survey);
    return load.state;
}

TEST(a_load_is_a_read_on_any_node_before_the_save_began)
{
    assert_int_equal(judge("or", "cw"), LOAD_SEEN);
    assert_int_equal(judge("corw", ""), LOAD_SKIPPED);
    assert_int_equal(judge("cw", "or"), LOAD_SKIPPED);
    assert_int_equal(judge("", ""), LOAD_UNKNOWN);
}

TEST(so_it_is_whatever_the_nodes_clocks_say)
{
    for (int64_t skew = -100; skew <= 100; skew += 200) {
        skews[2] = skew;
        assert_int_equal(judge("or", "cw"), LOAD_SEEN);
        assert_int_equal(judge("cw", "or"), LOAD_SKIPPED);
    }
    skews[2] = 0;
}

/* The writer's agent is slow, so its word does not show which came first. */
TEST(our_own_read_of_what_another_node_has_saved_is_no_load)
{
    save(LAST, 8, DAWN);
    const struct survey_checkpoint *offer = scan();
    sightings_forget(dir, NEVER);
    load_await(&load, survey, offer, 0, true);
    save(LAST, 8, DAWN + 100);
    scan();
    hear(1, "or", LAST);
    hear(2, "ocw", LAST);
    load_follow(&load, dir, survey);
    assert_int_equal(load.state, LOAD_SKIPPED);
}

/* This comes last, since a gap is never forgotten. */
TEST(no_program_is_stopped_on_what_may_have_been_missed)
{
    sightings_take(1, &(struct message){ .type = MSG_FILES, .step = 1 });
    assert_int_equal(judge("cw", ""), LOAD_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_file_is_sure_to_belong_once_it_has_come_with_two_saves),
        IN_FOLDER(so_is_one_that_a_look_has_overtaken_in_the_second_save),
        IN_FOLDER(a_file_that_is_said_to_be_held_just_after_its_close_still_joins_the_save),
        IN_FOLDER(an_earlier_programs_checkpoint_is_never_sure_to_belong),
        IN_FOLDER(what_is_left_of_a_save_that_goes_during_a_look_does_not_take_its_place),
        IN_FOLDER(a_load_is_a_read_on_any_node_before_the_save_began),
        IN_FOLDER(so_it_is_whatever_the_nodes_clocks_say),
        IN_FOLDER(our_own_read_of_what_another_node_has_saved_is_no_load),
        IN_FOLDER(no_program_is_stopped_on_what_may_have_been_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
