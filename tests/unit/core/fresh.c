/* Which questions are put to the file server, and in which order. The cluster's cases show that NFS
 * answers them. */
#include "util/fresh.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "util/files.h"

#define FORCE_SYNC 0x2000

static char dir[] = "/tmp/fresh-test-XXXXXX";
static char asked[4096];

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
long __real_syscall(long number, ...);
long __wrap_syscall(long number, long at, const char *path, long third, long fourth, long fifth);

long __wrap_syscall(long number, long at, const char *path, long third, long fourth, long fifth)
{
    if (number == SYS_statx && third & FORCE_SYNC)
        text_append(asked, sizeof asked, "%s%s", *asked ? " " : "", path);
    return __real_syscall(number, at, path, third, fourth, fifth);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static void assert_asked(const char *paths)
{
    assert_string_equal(asked, paths);
    *asked = '\0';
}

static int enter(void **state)
{
    (void)state;
    if (!mkdtemp(dir) || chdir(dir) < 0 || mkdir("a", 0700) < 0 || mkdir("a/b", 0700) < 0)
        return -1;
    return close(creat("a/b/file", 0600)) | symlink("b", "a/near") | symlink("/tmp", "a/far") |
           symlink("loop", "loop");
}

static int leave(void **state)
{
    (void)state;
    return unlink("loop") | unlink("a/far") | unlink("a/near") | unlink("a/b/file") | rmdir("a/b") |
           rmdir("a") | rmdir(dir);
}

TEST(a_name_is_asked_about_after_its_folder)
{
    fresh_name(AT_FDCWD, "a/b/file");
    assert_asked("a/b/ a/b/file");
    fresh_name(AT_FDCWD, "a/");
    assert_asked(". a/");
}

TEST(a_folder_that_seems_missing_is_looked_for_from_the_top)
{
    fresh_name(AT_FDCWD, "a/new/run/STOP");
    assert_asked("a/new/run/ . a/ a/new/ a/new/run/STOP");
}

TEST(an_open_folder_is_not_asked_about_again)
{
    struct stat status;
    int folder = open("a/b", O_RDONLY);
    assert_int_equal(fresh_stat(folder, "file", &status, 0), 0);
    assert_true(S_ISREG(status.st_mode));
    assert_asked("file");
    close(folder);
}

TEST(a_path_is_followed_through_its_links)
{
    fresh_path("a/near/file");
    assert_asked(". a a/near a/b a/b/file");
    fresh_path("a/far");
    assert_asked(". a a/far /tmp");
    fresh_path("loop");
    assert_true(strlen(asked) < 200);
    *asked = '\0';
}

TEST(a_question_opens_nothing_and_keeps_errno)
{
    char events[256];
    int watch = inotify_init1(IN_NONBLOCK);
    assert_true(inotify_add_watch(watch, "a/b", IN_ALL_EVENTS) >= 0);
    errno = EDOM;
    fresh_path("a/b/file");
    fresh_name(AT_FDCWD, "a/b/missing");
    fresh_file(AT_FDCWD, "a/b/file");
    assert_int_equal(errno, EDOM);
    assert_int_equal(read(watch, events, sizeof events), -1);
    close(watch);
    *asked = '\0';
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_is_asked_about_after_its_folder),
        cmocka_unit_test(a_folder_that_seems_missing_is_looked_for_from_the_top),
        cmocka_unit_test(an_open_folder_is_not_asked_about_again),
        cmocka_unit_test(a_path_is_followed_through_its_links),
        cmocka_unit_test(a_question_opens_nothing_and_keeps_errno),
    };
    return cmocka_run_group_tests(tests, enter, leave);
}
