/* A rank whose steps are a tenth of a second of sleep, light enough to start by the dozen.
 *
 *     pace STEPS */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "autoresume.h"

static int save(autoresume_t *run, int64_t step)
{
    char path[4200];
    const char *folder = autoresume_begin(run, step, 0);
    if (!folder)
        return -1;
    snprintf(path, sizeof path, "%s/rank%d", folder, autoresume_rank(run));
    FILE *file = fopen(path, "w");
    if (!file || fclose(file) != 0) {
        perror(path);
        return -1;
    }
    return autoresume_commit(run);
}

int main(int argc, char **argv)
{
    int64_t steps = argc == 2 ? strtoll(argv[1], NULL, 10) : 0;
    autoresume_t *run = autoresume_attach(NULL);
    int verdict = run ? AUTORESUME_CONTINUE : -1;
    if (run)
        printf("attached under %d\n", (int)getppid());
    fflush(stdout);
    for (int64_t step = 1; step <= steps && verdict == AUTORESUME_CONTINUE; step++) {
        usleep(100000);
        verdict = autoresume_poll(run, step);
        if (verdict == AUTORESUME_SAVE)
            verdict = save(run, step);
    }
    if (verdict < 0)
        fprintf(stderr, "pace: %s\n", autoresume_error());
    autoresume_detach(run);
    return verdict < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
