/* The site file, as admins write it and get it wrong. */
#include "check.h"

#include <stdlib.h>
#include <unistd.h>

#include "config/policy.h"
#include "protocol/message.h"
#include "util/files.h"

static struct site site;
static struct policy policy;
static struct fault fault;

static int load(const char *text)
{
    char path[] = "/tmp/autoresume-site-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(files_write_all(fd, text, strlen(text)), 0);
    close(fd);
    site_free(&site);
    int result = site_load(&site, path, &fault);
    policy_resolve(&policy, &site, "", "");
    unlink(path);
    return result;
}

static void refuse(const char *text, const char *message)
{
    assert_int_equal(load(text), -1);
    assert_contains(fault.text, message);
    assert_int_equal(policy.defaults.keep, 2); /* none of a broken file counts */
}

TEST(a_missing_or_empty_file_gives_the_built_in_values)
{
    assert_int_equal(site_load(&site, "/nonexistent/autoresume.yaml", &fault), 0);
    assert_int_equal(load(""), 0);
    assert_int_equal(load("# nothing\n---\ndefaults:\nlaunchers:\n"), 0);
    assert_int_equal(site.poll_interval, 2 * MINUTE);
}

TEST(it_reads_the_same_however_it_was_saved)
{
    static const char *const forms[] = {
        "poll_interval: 30s\ndefaults:\n  ckpt-keep: 5\n  ckpt-lead: 10:00\n",
        "\xef\xbb\xbfpoll_interval: 30s\r\ndefaults:\r\n  ckpt-keep: 5\r\n  ckpt-lead: 10m\r\n",
        "---\n\"poll-interval\": '30s'\ndefaults: {ckpt_keep: \"5\", ckpt_lead: 600s} # "
        "ours\n...\n",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        assert_int_equal(load(forms[i]), 0);
        assert_int_equal(site.poll_interval, 30 * SECOND);
        assert_int_equal(policy.defaults.keep, 5);
        assert_int_equal(policy.defaults.lead, 10 * MINUTE);
    }
}

TEST(lists_may_be_yaml_lists)
{
    assert_int_equal(
        load("launchers: [ray, my-run]\ndefaults:\n  auto-resume-on:\n  - hang\n  - failure\n"), 0);
    assert_string_equal(site.launchers, "ray my-run");
    assert_int_equal(policy.defaults.on, 1U << REASON_HANG | 1U << REASON_FAILURE);
}

TEST(a_mistake_names_its_line_and_the_fix)
{
    refuse("defaults:\n  ckpt-keep: 5\n  ckpt-lead: 90\n", "line 3: ckpt-lead: 90 has no unit");
    refuse("defaults:\n  ckpt-kep: 5\n",
           "line 2: defaults has no key ckpt-kep; the nearest is ckpt-keep ");
    refuse("\npol_interval: 1m\n", "line 2: there is no key pol_interval");
    refuse("defaults:\n  ckpt-keep: 5\n  ckpt_keep: 6\n", "line 3: ckpt_keep is given twice");
    refuse("defaults:\n\tckpt-keep: 5\n", "line 2: this is not YAML");
    refuse("defaults: 5\n", "defaults must hold lines");
    refuse("defaults:\n  ckpt-dir:\n", "is empty");
    refuse("defaults:\n  ckpt-dir: [a]\n", "takes one value");
    refuse("defaults:\n  ckpt-keep: 5\n---\npoll_interval: 1m\n", "second document");
    refuse("defaults: &loop\n  ckpt-keep: *loop\n", "takes one value");
}

TEST(a_site_cannot_turn_it_on_or_discard_checkpoints)
{
    refuse("defaults:\n  auto-resume: 1\n", "no key auto-resume");
    refuse("defaults:\n  ckpt-from: none\n", "no key ckpt-from");
}

TEST(fast_requeue_is_off_or_at_least_two_seconds)
{
    assert_int_equal(load(""), 0);
    assert_int_equal(site.fast_requeue, TIME_OFF);
    assert_int_equal(load("fast_requeue: 2s\n"), 0);
    assert_int_equal(site.fast_requeue, 2 * SECOND);
    assert_int_equal(load("fast-requeue: off\n"), 0);
    assert_int_equal(site.fast_requeue, TIME_OFF);
    refuse("fast_requeue: 1s\n", "line 1: fast_requeue: 1s is not a time of 2s or more");
    refuse("fast_requeue: 10\n", "such as 10s, or off");
    refuse("fast_requeue: true\n", "such as 10s, or off");
    refuse("fast_requeue:\n", "such as 10s, or off");
    refuse("fast_requeue: [3s]\n", "takes one value");
}

TEST(node_mtbf_is_a_time)
{
    assert_int_equal(load(""), 0);
    assert_int_equal(site.node_mtbf, HOUR * 24 * 90);
    assert_int_equal(load("node_mtbf: 2000h\n"), 0);
    assert_int_equal(site.node_mtbf, 2000 * HOUR);
    assert_int_equal(load("node_mtbf: 1825-00:00:00\n"), 0);
    assert_int_equal(site.node_mtbf, HOUR * 24 * 1825);
    refuse("node_mtbf: 90\n", "node_mtbf: 90 has no unit");
    refuse("node_mtbf: 0s\n", "line 1: node_mtbf: 0s");
    refuse("node_mtbf: off\n", "line 1: node_mtbf: off");
}

TEST(a_huge_file_is_refused)
{
    static char text[SITE_BYTES_MAX + 2];
    memset(text, '#', sizeof text - 1);
    refuse(text, "above the limit");
}

TEST(an_unknown_key_names_the_nearest_right_one_and_its_place)
{
    refuse("enable: false\n", "line 1: there is no key enable; the nearest is enabled (");
    refuse("QOS:\n", "the nearest is qos (");
    refuse("partition:\n  a:\n", "the nearest is partitions (");
    refuse("limits:\n  max_resmues: 3\n", "line 2: limits has no key max_resmues; the nearest is "
                                          "max_resumes (");
    refuse("limits:\n  total_hours: 3\n", "the nearest is total_time (");
    refuse("defaults:\n  --ckpt-lead: 5m\n", "the nearest is ckpt-lead (");
    refuse("defaults:\n  keep: 3\n", "the nearest is ckpt-keep (");
    refuse("qos:\n  long:\n    limit:\n", "line 3: long has no key limit; the nearest is limits (");
    refuse("defaults:\nckpt-keep: 3\n", "line 2: there is no key ckpt-keep; ckpt-keep belongs "
                                        "under defaults");
    refuse("qos:\n  long:\n    resume: no\n", "resume belongs under limits");
    refuse("limits:\n  poll_interval: 1m\n", "poll_interval belongs at the top");
    refuse("partitions:\n  debug:\n    enabled: no\n", "enabled belongs at the top");
}

TEST(a_bad_limit_or_section_names_its_line)
{
    refuse("\n\nenabled: flase\n", "line 3: enabled: flase is neither true nor false");
    refuse("enabled:\n", "enabled: its value is neither");
    refuse("limits:\n  max_resumes: none\n", "line 2: max_resumes: none is not a count");
    refuse("limits:\n  total_time: 72\n", "line 2: total_time: 72 is not a time with a unit");
    refuse("limits:\n  min_fill: 30\n", "min_fill: 30 has no unit; write 30s or 30m, or none");
    refuse("limits:\n  total_time: 0s\n", "or unlimited");
    refuse("qos:\n  a:\n    defaults:\n      ckpt-keep: 0\n", "line 4: ckpt-keep: 0");
    refuse("qos:\n  a:\n    defaults:\n      ckpt-dir: x\n",
           "line 4: a QOS cannot have a ckpt-dir");
    refuse("qos:\n  long:\n  Long:\n", "line 3: Long is given twice");
    refuse("partitions:\n  a,b:\n", "line 2: \"a,b\" is not the name of one partition");
    refuse("# \xc2\xa0\nenabled:\xc2\xa0no\n", "line 2: it has a no-break space");
    refuse("qos:\n  long\xc2\xa0:\n", "line 2: it has a no-break space");
    refuse("limits:\n\xc2\xa0 resume: no\n", "line 2: it has a no-break space");
    refuse("partitions: [a, b]\n", "partitions must hold lines");
    refuse("partitions:\n  - a:\n", "line 2: partitions must hold lines of the form `key: value`, "
                                    "with no dash");
    refuse("limits:\n  max_resumes:3\n", "line 2: limits must hold lines of the form `key: value`, "
                                         "with a colon and then a space");
    refuse("poll_interval = 1m\n", "with a colon and then a space");
    refuse("qos:\n  a: &a {}\n  b:\n    <<: *a\n", "line 4: b has no key <<; YAML's merge is not");
    refuse("option: go\n", "option= belongs on our line in plugstack.conf");
    refuse("partitions: &p\n  a: *p\n", "a has no key a");
    refuse("\n\n# caf\xe9\n", "line 3: this is not text");
    refuse("defaults:\n  ckpt-dir: %u/run\n", "quote a value that begins with %");
}

static void assert_policy(const char *partition, const char *qos, int64_t keep, bool resume,
                          int64_t max_resumes, msec_t total_time)
{
    policy_resolve(&policy, &site, partition, qos);
    assert_int_equal(policy.defaults.keep, keep);
    assert_int_equal(policy.limits.resume, resume);
    assert_int_equal(policy.limits.max_resumes, max_resumes);
    assert_int_equal(policy.limits.total_time, total_time);
}

TEST(a_qos_overrides_a_partition_and_that_the_site_key_by_key_in_any_order)
{
    assert_int_equal(load("qos:\n"
                          "  long: {limits: {max_resumes: unlimited, total_time: 30d}}\n"
                          "  staff: {limits: {resume: yes}, defaults: {ckpt-keep: 9}}\n"
                          "partitions:\n"
                          "  a-b: &short {limits: {resume: No, max_resumes: 0}}\n"
                          "  a_b: {defaults: {ckpt-keep: 4}, limits: {total_time: unlimited}}\n"
                          "  test: *short\n"
                          "limits: {max_resumes: 5, total_time: 48h}\n"
                          "defaults: {ckpt-keep: 3}\n"),
                     0);
    assert_policy("other", "normal", 3, true, 5, 48 * HOUR);
    assert_policy("a_b", "", 4, true, 5, TIME_OFF);
    assert_policy("A_B", "", 3, true, 5, 48 * HOUR);
    assert_policy("long", "a-b", 3, true, 5, 48 * HOUR);
    assert_policy("test", "", 3, false, 0, 48 * HOUR);
    assert_policy("a-b", "staff", 9, true, 0, 48 * HOUR);
    assert_policy("a-b", "LONG", 3, false, NO_CAP, 720 * HOUR);
    assert_string_equal(policy_describe(&policy, LIMIT_RESUME).text,
                        "the site forbids resuming in partition a-b");
    assert_contains(policy_describe(&policy, LIMIT_TOTAL_TIME).text, "together in QOS long");
}

TEST(no_limit_and_no_switch_of_a_broken_file_counts)
{
    assert_int_equal(load("enabled: 'off'\nsyslog: False\n"), 0);
    assert_false(site.enabled || site.syslog);
    assert_int_equal(load("enabled: no\nsyslog: no\nlimits: {resume: no, max_resumes: 1}\nx:\n"),
                     -1);
    assert_true(site.enabled && site.syslog);
    assert_policy("", "", 2, true, NO_CAP, TIME_OFF);
}

TEST(aliases_cannot_multiply_the_rules_without_end)
{
    static char text[SITE_BYTES_MAX] = "qos:\n  a: &a {limits: {resume: no, max_resumes: 1}}\n";
    for (int i = 0; i < SITE_RULES_MAX / 2; i++)
        text_append(text, sizeof text, "  q%d: *a\n", i);
    refuse(text, "more than 4096 defaults and limits");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_or_empty_file_gives_the_built_in_values),
        cmocka_unit_test(it_reads_the_same_however_it_was_saved),
        cmocka_unit_test(lists_may_be_yaml_lists),
        cmocka_unit_test(a_mistake_names_its_line_and_the_fix),
        cmocka_unit_test(a_site_cannot_turn_it_on_or_discard_checkpoints),
        cmocka_unit_test(fast_requeue_is_off_or_at_least_two_seconds),
        cmocka_unit_test(node_mtbf_is_a_time),
        cmocka_unit_test(a_huge_file_is_refused),
        cmocka_unit_test(an_unknown_key_names_the_nearest_right_one_and_its_place),
        cmocka_unit_test(a_bad_limit_or_section_names_its_line),
        cmocka_unit_test(a_qos_overrides_a_partition_and_that_the_site_key_by_key_in_any_order),
        cmocka_unit_test(no_limit_and_no_switch_of_a_broken_file_counts),
        cmocka_unit_test(aliases_cannot_multiply_the_rules_without_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
