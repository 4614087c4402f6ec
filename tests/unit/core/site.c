/* The site file, as admins write it and get it wrong. */
#include "check.h"

#include <stdlib.h>
#include <unistd.h>

#include "config/site.h"
#include "protocol/message.h"
#include "util/files.h"

static struct site site;
static struct fault fault;

static int load(const char *text)
{
    char path[] = "/tmp/autoresume-site-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(files_write_all(fd, text, strlen(text)), 0);
    close(fd);
    int result = site_load(&site, path, &fault);
    unlink(path);
    return result;
}

static void refuse(const char *text, const char *message)
{
    assert_int_equal(load(text), -1);
    assert_contains(fault.text, message);
    assert_int_equal(site.defaults.keep, 2); /* none of a broken file counts */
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
        assert_int_equal(site.defaults.keep, 5);
        assert_int_equal(site.defaults.lead, 10 * MINUTE);
    }
}

TEST(lists_may_be_yaml_lists)
{
    assert_int_equal(
        load("launchers: [ray, my-run]\ndefaults:\n  auto-resume-on:\n  - hang\n  - failure\n"), 0);
    assert_string_equal(site.launchers, "ray my-run");
    assert_int_equal(site.defaults.on, 1U << REASON_HANG | 1U << REASON_FAILURE);
}

TEST(a_mistake_names_its_line_and_the_fix)
{
    refuse("defaults:\n  ckpt-keep: 5\n  ckpt-lead: 90\n", "line 3: ckpt-lead: 90 has no unit");
    refuse("defaults:\n  ckpt-kep: 5\n", "line 2: defaults has no key ckpt-kep; its keys are");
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
    assert_int_equal(site.fast_requeue, 10 * SECOND);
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
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
