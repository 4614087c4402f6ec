/* The mechanisms that every part shares: text, paths, /proc and children. */
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "process/child.h"
#include "util/files.h"
#include "util/proc.h"

static const char *printable(const char *text)
{
    static char copy[64];
    text_copy(copy, sizeof copy, text);
    text_make_printable(copy);
    return copy;
}

TEST(no_control_gets_through_in_any_encoding)
{
    assert_string_equal(printable("a\tb\n\033\177"), "a b ??");
    assert_string_equal(printable("\x9b \xc2\x9b \xe2\x80\xac \xe2\x81\xa9"), "? ?? ??? ???");
    assert_string_equal(printable("\xe0\x82\x9b"), "\xe0??"); /* overlong */
    assert_string_equal(printable("\xc3\x9b \xe2\x82\xac \xf0\x9f\x98\x80 \xe9"),
                        "\xc3\x9b \xe2\x82\xac \xf0\x9f\x98\x80 \xe9");
}

static const char *tidy(const char *path, bool fold)
{
    static char copy[64];
    text_copy(copy, sizeof copy, path);
    files_tidy(copy, fold);
    return copy;
}

TEST(a_path_loses_its_parents_only_when_it_is_folded)
{
    assert_string_equal(tidy("//a/./b/../c/", false), "/a/b/../c");
    assert_string_equal(tidy("//a/./b/../c/", true), "/a/c");
    assert_string_equal(tidy("/a/../../..b", true), "/..b");
    assert_string_equal(tidy("/a/..", true), "/");
}

TEST(a_process_is_read_whatever_its_name)
{
    struct process self;
    prctl(PR_SET_NAME, "a) Z 1 (b");
    assert_int_equal(process_read(getpid(), &self), 0);
    assert_string_equal(self.name, "a) Z 1 (b");
    assert_int_equal(self.parent_pid, getppid());
    assert_true(process_is_alive(self.id));
    self.id.born--;
    assert_false(process_is_alive(self.id));
}

TEST(a_child_that_outlasts_its_deadline_is_killed)
{
    struct child child;
    char text[16];
    struct spawn spawn = { .arguments =
                               (char *[]){ "/bin/sh", "-c", "echo $AB >&2; sleep 600", NULL },
                           .variables = (char *[]){ "AB=long", "PATH=/usr/bin:/bin", NULL },
                           .errors = -1,
                           .own_group = true };
    assert_int_equal(child_start(&child, spawn), 0);
    assert_int_equal(child_read(&child, text, sizeof text, NEVER), strlen("long\n"));
    assert_int_equal(child_read(&child, text, sizeof text, clock_now()), -1);
    assert_int_equal(errno, ETIMEDOUT);
    int status = child_end(&child, clock_now());
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_control_gets_through_in_any_encoding),
        cmocka_unit_test(a_path_loses_its_parents_only_when_it_is_folded),
        cmocka_unit_test(a_process_is_read_whatever_its_name),
        cmocka_unit_test(a_child_that_outlasts_its_deadline_is_killed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
