/* The observer, on real files and processes, in orders that a job meets only by chance. */
#include "process/observer.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "util/files.h"

static char dir[] = "/tmp/observer-test-XXXXXX";
static char file[PATH_MAX];
static pid_t writer;
static int timer;
static bool was_held, is_held;

static void stop_in(struct timespec time)
{
    assert_int_equal(timerfd_settime(timer, 0, &(struct itimerspec){ .it_value = time }, NULL), 0);
}

/* So many touches that the first are told of before the kernel's queue is read again. */
static void hold_and_stir(void *context)
{
    (void)context;
    int fd = open(file, O_WRONLY | O_CREAT, 0600);
    writer = fork();
    if (writer == 0)
        _exit(pause());
    close(fd);
    for (int i = 0; i < 500; i++) {
        char byte;
        fd = open(file, O_RDONLY);
        assert_int_equal(read(fd, &byte, 1), 0);
        close(fd);
        close(open(dir, O_RDONLY)); /* or the kernel would merge them */
    }
}

static void close_in_mid_turn(void *context, const struct touches *touches)
{
    (void)context;
    if (writer > 0) {
        kill(writer, SIGKILL);
        waitpid(writer, NULL, 0);
        writer = 0;
    }
    if (!touches->lists_held)
        return;
    is_held = touches->length > 0;
    was_held |= is_held;
    if (!is_held)
        stop_in((struct timespec){ .tv_nsec = 1 });
}

TEST(a_file_that_is_closed_just_after_it_was_seen_open_does_not_stay_held)
{
    static const atomic_bool settled;
    assert_non_null(mkdtemp(dir));
    assert_int_equal(files_join(file, dir, "last.pt"), 0);
    timer = timerfd_create(CLOCK_MONOTONIC, 0);
    stop_in((struct timespec){ .tv_sec = 20 });
    observer_run(&(struct observer_plan){ .dir = dir,
                                          .offer = "",
                                          .first = { "", "" },
                                          .around = { "", "" },
                                          .ready = hold_and_stir,
                                          .tell = close_in_mid_turn,
                                          .stop_fd = timer,
                                          .bell = -1,
                                          .settled = &settled });
    close(timer);
    unlink(file);
    rmdir(dir);
    assert_true(was_held);
    assert_false(is_held);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_that_is_closed_just_after_it_was_seen_open_does_not_stay_held),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
