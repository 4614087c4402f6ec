/* Values of options, as users write them and get them wrong. */
#include "check.h"

#include <signal.h>
#include <stdlib.h>

#include "config/fill.h"
#include "config/options.h"
#include "config/stage.h"
#include "protocol/message.h"
#include "util/duration.h"

static struct settings accept(enum option_id id, const char *text)
{
    struct settings settings;
    struct fault fault;
    options_reset(&settings);
    if (options_set(&settings, id, text, &fault) < 0)
        fail_msg("--%s=%s %s", option_rows[id].name, text, fault.text);
    return settings;
}

static void refuse(enum option_id id, const char *text, const char *fix)
{
    struct settings settings;
    struct fault fault;
    options_reset(&settings);
    if (options_set(&settings, id, text, &fault) == 0)
        fail_msg("--%s=%s was accepted", option_rows[id].name, text);
    assert_contains(fault.text, fix);
}

TEST(the_defaults_are_the_documented_ones)
{
    struct settings settings = accept(OPTION_RESUME, "");
    assert_true(settings.resume);
    assert_string_equal(settings.dir, "autoresume-%j");
    assert_string_equal(settings.from, "latest");
    assert_int_equal(settings.lead, TIME_AUTO);
    assert_int_equal(settings.keep, 2);
    assert_int_equal(settings.max, 100);
    assert_int_equal(settings.signal.number, SIGUSR1);
    assert_int_equal(settings.on, 1U << REASON_TIMEOUT | 1U << REASON_PREEMPT);
}

TEST(a_bare_flag_is_on_however_slurm_spells_it)
{
    assert_true(accept(OPTION_RESUME, "(null)").resume);
    assert_true(accept(OPTION_RESUME, "1").resume);
    assert_false(accept(OPTION_RESUME, "0").resume);
    refuse(OPTION_RESUME, "yes", "write 1 or 0");
}

TEST(holes_are_off_unless_asked_for_and_their_terms_travel_whole)
{
    char text[FILL_TEXT_MAX];
    assert_int_equal(accept(OPTION_RESUME, "").fill, TIME_OFF);
    assert_int_equal(accept(OPTION_FILL, "(null)").fill, TIME_AUTO);
    const struct fill_terms all[] = { { TIME_AUTO, 0 }, { 90 * SECOND, HOUR } };
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        fill_format(all[i], text);
        struct fill_terms back = fill_parse(text);
        assert_memory_equal(&back, &all[i], sizeof back);
    }
    const char *const bad[] = { "", "auto", "0,", ",auto", "-1,auto", "0,1h", "0,1,2" };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(fill_parse(bad[i]).choice, TIME_OFF);
}

TEST(times_are_read_in_every_documented_form)
{
    static const struct {
        const char *text;
        msec_t seconds;
    } forms[] = { { "90s", 90 },           { "5m", 300 },       { "2h", 7200 },
                  { "1h30m", 5400 },       { "1d2s", 86402 },   { "5:00", 300 },
                  { "90:30", 5430 },       { "1:02:03", 3723 }, { "36:00:00", 129600 },
                  { "2-01:00:05", 176405 } };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_int_equal(accept(OPTION_LEAD, forms[i].text).lead, forms[i].seconds * SECOND);
    assert_int_equal(accept(OPTION_INTERVAL, "off").interval, TIME_OFF);
    assert_int_equal(accept(OPTION_INTERVAL, "auto").interval, TIME_AUTO);
}

TEST(a_bad_time_is_refused_with_the_fix)
{
    static const char *const bad[] = { "",     "0",     "0s", "-5m", "1.5h",
                                       "5 m",  "30m1h", "m",  "5ms", "1:2:3:4",
                                       "1:60", "1-2:3", ":",  "1:",  "off" };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        refuse(OPTION_LEAD, bad[i], "such as 90s");
    refuse(OPTION_LEAD, "90", "has no unit; write 90s or 90m");
    refuse(OPTION_LEAD, "99999999999999999999999h", "ten years");
    refuse(OPTION_LEAD, "99999999999999999999-99:00:00", "ten years");
}

TEST(lengths_are_shown_as_people_say_them)
{
    assert_string_equal(duration_show(400).text, "0.4 s");
    assert_string_equal(duration_show(41200).text, "41 s");
    assert_string_equal(duration_show(59900).text, "1 min");
    assert_string_equal(duration_show(150 * SECOND).text, "2 min 30 s");
    assert_string_equal(duration_show(90 * MINUTE).text, "1 h 30 min");
    assert_string_equal(duration_show(-1).text, "0 s");
}

TEST(counts_have_bounds)
{
    assert_int_equal(accept(OPTION_KEEP, "all").keep, KEEP_ALL);
    assert_int_equal(accept(OPTION_MAX, "0").max, 0);
    refuse(OPTION_KEEP, "0", "from 1");
    refuse(OPTION_MAX, "-1", "whole number");
    refuse(OPTION_MAX, "18446744073709551617", "whole number");
}

TEST(signals_are_named_as_for_sbatch)
{
    assert_int_equal(accept(OPTION_SIGNAL, "SIGTERM").signal.number, SIGTERM);
    assert_int_equal(accept(OPTION_SIGNAL, "15").signal.number, SIGTERM);
    assert_int_equal(accept(OPTION_SIGNAL, "none").signal.number, 0);
    assert_true(accept(OPTION_SIGNAL, "B:usr2").signal.script);
    refuse(OPTION_SIGNAL, "KILL", "write USR1");
    refuse(OPTION_SIGNAL, "B:none", "write USR1");
    refuse(OPTION_SIGNAL, "USR1@60", "--ckpt-lead");
}

TEST(interruptions_are_a_list)
{
    assert_int_equal(accept(OPTION_ON, "hang").on, 1U << REASON_HANG);
    assert_int_equal(accept(OPTION_ON, "all").on,
                     accept(OPTION_ON, "timeout,preempt,failure,hang").on);
    refuse(OPTION_ON, "timeout,", "join some of");
    refuse(OPTION_ON, "crash", "join some of");
}

TEST(paths_are_text_within_a_limit)
{
    char path[VALUE_MAX + 1] = { 0 };
    memset(path, 'x', VALUE_MAX);
    assert_string_equal(accept(OPTION_DIR, "a 'b' $c é 100%%").dir, "a 'b' $c é 100%%");
    refuse(OPTION_DIR, path, "too long");
    refuse(OPTION_DIR, "", "is empty");
    refuse(OPTION_DIR, "run\r", "control character");
    refuse(OPTION_DIR, "run-%N", "%j");
    refuse(OPTION_DIR, "100%", "percent sign");
}

TEST(a_refusal_names_the_option_and_its_value)
{
    struct settings settings;
    struct fault fault;
    setenv(OPTION_VARIABLE "ckpt-lead", "90", 1);
    assert_int_equal(options_apply_given(&settings, &fault), -1);
    assert_string_equal(fault.text, "--ckpt-lead=90 has no unit; write 90s or 90m");
}

TEST(a_stage_cannot_leave_its_folder_or_take_one_of_our_names)
{
    static const char *const bad[] = { "",       "..",   "a/b",  ".autoresume",
                                       "latest", "STOP", "a\nb", "step-000000001" };
    struct fault fault;
    assert_int_equal(stage_check_name("fine tune", &fault), 0);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(stage_check_name(bad[i], &fault), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_defaults_are_the_documented_ones),
        cmocka_unit_test(a_bare_flag_is_on_however_slurm_spells_it),
        cmocka_unit_test(holes_are_off_unless_asked_for_and_their_terms_travel_whole),
        cmocka_unit_test(times_are_read_in_every_documented_form),
        cmocka_unit_test(a_bad_time_is_refused_with_the_fix),
        cmocka_unit_test(lengths_are_shown_as_people_say_them),
        cmocka_unit_test(counts_have_bounds),
        cmocka_unit_test(signals_are_named_as_for_sbatch),
        cmocka_unit_test(interruptions_are_a_list),
        cmocka_unit_test(paths_are_text_within_a_limit),
        cmocka_unit_test(a_refusal_names_the_option_and_its_value),
        cmocka_unit_test(a_stage_cannot_leave_its_folder_or_take_one_of_our_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
