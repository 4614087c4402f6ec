/* The C API's saves in the background, outside a job, with a real thread and real files. */
#include "../core/check.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "autoresume.h"
#include "util/clock.h"
#include "util/files.h"

#define WRITER_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static char dir[PATH_MAX];
static autoresume_t *run;

static struct {
    pthread_t thread;
    sem_t go;
    char path[PATH_MAX];
    const char *failure;
} writer;

static void attach(void)
{
    run = autoresume_attach(&(struct autoresume_options){ .world_size = 1, .dir = dir });
    assert_non_null(run);
}

static int set_up(__attribute__((unused)) void **state)
{
    unsetenv("AUTORESUME_SOCKET");
    unsetenv("AUTORESUME_CKPT_DIR");
    text_copy(dir, sizeof dir, "/tmp/autoresume-background-XXXXXX");
    assert_non_null(mkdtemp(dir));
    attach();
    return sem_init(&writer.go, 0, 0);
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
                        __attribute__((unused)) int type, __attribute__((unused)) struct FTW *walk)
{
    return remove(path);
}

static int tear_down(__attribute__((unused)) void **state)
{
    sem_post(&writer.go); /* a failed test may have left it waiting */
    autoresume_detach(run);
    return nftw(dir, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void *write_when_told(__attribute__((unused)) void *argument)
{
    sem_wait(&writer.go);
    clock_sleep(20); /* so that a call which should wait, and does not, is caught */
    int fd = open(writer.path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    files_write_all(fd, "weights", 7);
    files_close(fd);
    if (writer.failure)
        autoresume_abort(run, writer.failure);
    else
        autoresume_commit(run);
    return NULL;
}

static void begin(int64_t step, const char *failure)
{
    const char *folder = autoresume_begin(run, step, AUTORESUME_BACKGROUND);
    assert_non_null(folder);
    files_join(writer.path, folder, "model");
    writer.failure = failure;
    assert_int_equal(pthread_create(&writer.thread, NULL, write_when_told, NULL), 0);
    pthread_detach(writer.thread);
    assert_int_equal(autoresume_handoff(run), AUTORESUME_CONTINUE);
}

static int64_t latest(void)
{
    int64_t step;
    return autoresume_latest(run, &step) ? step : -1;
}

TEST(polls_go_on_and_only_the_finished_write_is_offered)
{
    begin(1, NULL);
    for (int64_t step = 2; step < 100; step++)
        assert_int_equal(autoresume_poll(run, step), AUTORESUME_CONTINUE);
    assert_int_equal(latest(), -1);
    sem_post(&writer.go);
    assert_int_equal(autoresume_wait(run), AUTORESUME_CONTINUE);
    assert_int_equal(latest(), 1);
}

TEST(a_commit_shows_without_a_wait)
{
    int64_t step = 0;
    for (int saves = 0; saves < 10; saves++) {
        int64_t saved = step;
        msec_t deadline = clock_now() + 2 * MINUTE;
        begin(saved, NULL);
        sem_post(&writer.go);
        for (; latest() != saved; clock_sleep(1)) {
            assert_int_equal(autoresume_poll(run, ++step), AUTORESUME_CONTINUE);
            assert_null(autoresume_reason(run));
            assert_true(clock_now() < deadline);
        }
        step++;
    }
}

TEST(the_writers_failure_reaches_the_training_thread_once)
{
    begin(1, "no room today");
    sem_post(&writer.go);
    assert_int_equal(autoresume_wait(run), -1);
    assert_int_equal(errno, ECANCELED);
    assert_contains(autoresume_error(), "step 1 was abandoned: no room today");
    assert_int_equal(autoresume_wait(run), AUTORESUME_CONTINUE);
    assert_int_equal(latest(), -1);
}

TEST(a_second_save_is_refused_and_spares_the_first)
{
    begin(1, NULL);
    assert_null(autoresume_begin(run, 2, 0));
    assert_contains(autoresume_error(), "step 1 is still open");
    sem_post(&writer.go);
    assert_int_equal(autoresume_wait(run), AUTORESUME_CONTINUE);
    assert_int_equal(latest(), 1);
}

TEST(detaching_waits_for_the_writer)
{
    begin(1, NULL);
    sem_post(&writer.go);
    autoresume_detach(run);
    attach();
    assert_int_equal(latest(), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WRITER_TEST(polls_go_on_and_only_the_finished_write_is_offered),
        WRITER_TEST(a_commit_shows_without_a_wait),
        WRITER_TEST(the_writers_failure_reaches_the_training_thread_once),
        WRITER_TEST(a_second_save_is_refused_and_spares_the_first),
        WRITER_TEST(detaching_waits_for_the_writer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
