/* Times a commit and `sync -f` on the same files, in turns. For each round it prints
 * "round COMMIT SYNC", in seconds.
 *
 *     commit FILES ROUNDS */
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "autoresume.h"

#define FILE_BYTES 4096
#define FILES_A_FOLDER 1000

static void check(int ok, const char *what)
{
    if (ok)
        return;
    (void)fprintf(stderr, "commit: %s failed (%s; %s)\n", what, strerror(errno),
                  autoresume_error());
    exit(EXIT_FAILURE);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void sync_all(const char *folder)
{
    char *const words[] = { "sync", "-f", (char *)folder, NULL };
    pid_t child = 0;
    int status = 0;
    check(posix_spawnp(&child, words[0], NULL, NULL, words, environ) == 0 &&
              waitpid(child, &status, 0) == child && status == 0,
          "sync -f");
}

/* Each way starts with only its own files to write out. */
static void fill(const char *folder, long files)
{
    static const char data[FILE_BYTES] = "weights";
    char path[4200];
    sync_all(folder);
    for (long i = 0; i < files; i++) {
        (void)snprintf(path, sizeof path, "%s/%ld", folder, i / FILES_A_FOLDER);
        check(i % FILES_A_FOLDER > 0 || mkdir(path, 0777) == 0, path);
        (void)snprintf(path, sizeof path, "%s/%ld/%ld", folder, i / FILES_A_FOLDER, i);
        FILE *file = fopen(path, "we");
        check(file && fwrite(data, sizeof data, 1, file) == 1 && fclose(file) == 0, path);
    }
}

static double time_commit(autoresume_t *run, long round, long files)
{
    const char *folder = autoresume_begin(run, round, 0);
    check(folder != NULL, "the begin");
    fill(folder, files);
    double start = now();
    check(autoresume_commit(run) >= 0, "the commit");
    return now() - start;
}

static double time_sync(long round, long files)
{
    char folder[32];
    (void)snprintf(folder, sizeof folder, "plain-%ld", round);
    check(mkdir(folder, 0777) == 0, folder);
    fill(folder, files);
    double start = now();
    sync_all(folder);
    return now() - start;
}

int main(int argc, char **argv)
{
    long files = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    long rounds = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    autoresume_t *run = autoresume_attach(NULL);
    check(run != NULL, "attaching");
    /* The digests of one round are not to be read during the next. */
    struct timespec rest = { .tv_sec = files / 30000,
                             .tv_nsec = files < 1000 ? 50000000 : 500000000 };
    for (long round = 1; round <= rounds; round++) {
        double ours = time_commit(run, round, files);
        nanosleep(&rest, NULL);
        printf("round %f %f\n", ours, time_sync(round, files));
    }
    autoresume_detach(run);
    return EXIT_SUCCESS;
}
