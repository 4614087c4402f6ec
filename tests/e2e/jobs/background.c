/* Saves in the background through the C API, until it is stopped. The first write fails on rank 1.
 * The test that uses it builds it, as a user would. */
#include <autoresume.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static autoresume_t *run;

struct write {
    char path[PATH_MAX];
    int64_t step;
    int number;
};

static void *write_and_commit(void *argument)
{
    const struct write *write = argument;
    FILE *file = fopen(write->path, "we");
    usleep(500000);
    if (!file || fprintf(file, "%" PRId64 "\n", write->step) < 0 || fclose(file) != 0)
        abort();
    if (write->number == 1 && autoresume_rank(run) == 1)
        autoresume_abort(run, "no room today");
    else
        autoresume_commit(run);
    return NULL;
}

static int save(int64_t step)
{
    static struct write write;
    static pthread_t writer;
    if (autoresume_wait(run) < 0)
        printf("failed: %s\n", autoresume_error());
    if (write.number++ > 0)
        pthread_join(writer, NULL);
    const char *folder = autoresume_begin(run, step, AUTORESUME_BACKGROUND);
    write.step = step;
    if (!folder || snprintf(write.path, PATH_MAX, "%s/%d", folder, autoresume_rank(run)) < 0 ||
        pthread_create(&writer, NULL, write_and_commit, &write) != 0)
        abort();
    int verdict = autoresume_handoff(run);
    if (verdict == AUTORESUME_STOP)
        pthread_join(writer, NULL);
    return verdict;
}

int main(void)
{
    int64_t step;
    int64_t latest = 0;
    int64_t seen = 0;
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    if (!(run = autoresume_attach(NULL)))
        abort();
    if (autoresume_latest(run, &step)) {
        printf("resumed from step %" PRId64 "\n", step);
        return 0;
    }
    for (int verdict = AUTORESUME_CONTINUE; verdict != AUTORESUME_STOP;) {
        usleep(10000);
        if (autoresume_latest(run, &latest) && latest != seen && step > latest)
            printf("trained on while step %" PRId64 " was written\n", latest);
        seen = latest;
        verdict = autoresume_poll(run, ++step);
        if (verdict == AUTORESUME_SAVE)
            verdict = save(step);
    }
    autoresume_latest(run, &latest);
    printf("stopped at step %" PRId64 ", with step %" PRId64 " saved\n", step, latest);
    autoresume_detach(run);
    return 0;
}
