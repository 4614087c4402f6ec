/* A small data-parallel trainer that shows how to use libautoresume. Start it alone or by srun. */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <autoresume.h>

#include "trainer_model.h"
#include "trainer_net.h"

#define USAGE "usage: trainer [--steps N] [--step-ms MS] [--save-every N]"

struct options {
    int64_t steps;
    int64_t step_ms;
    int64_t save_every; /* also save unasked; 0: never */
};

static int64_t parse_count(const char *name, const char *text)
{
    char *end;

    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (errno || end == text || *end || value < 0)
        errx(2, "--%s takes a whole number from 0 up, not '%s'", name, text);
    return value;
}

static struct options parse_options(int argc, char **argv)
{
    static const struct option names[] = {
        { "steps", required_argument, NULL, 0 },
        { "step-ms", required_argument, NULL, 0 },
        { "save-every", required_argument, NULL, 0 },
        { 0 },
    };
    struct options options = { .steps = 1000 };
    int64_t *values[] = { &options.steps, &options.step_ms, &options.save_every };
    int found, which;

    while ((found = getopt_long(argc, argv, "", names, &which)) == 0)
        *values[which] = parse_count(names[which].name, optarg);
    if (found != -1 || optind < argc)
        errx(2, USAGE);
    return options;
}

static FILE *open_model(const char *folder, const char *mode)
{
    char path[PATH_MAX];

    if (snprintf(path, sizeof(path), "%s/model.bin", folder) >= (int)sizeof(path)) {
        errno = ENAMETOOLONG;
        return NULL;
    }
    return fopen(path, mode);
}

static int write_model(const char *folder, const struct model *model)
{
    FILE *file = open_model(folder, "wb");

    if (!file)
        return -1;
    size_t written = fwrite(model, sizeof(*model), 1, file);
    return fclose(file) == 0 && written == 1 ? 0 : -1;
}

/* Loads the newest checkpoint, if there is one, and returns the step to carry on from. */
static int64_t restore(autoresume_t *run, struct model *model)
{
    int64_t step;
    const char *folder = autoresume_latest(run, &step);

    if (!folder) {
        model_init(model);
        return 0;
    }
    FILE *file = open_model(folder, "rb");
    if (!file)
        err(1, "cannot open %s/model.bin", folder);
    if (fread(model, sizeof(*model), 1, file) != 1)
        errx(1, "cannot read a whole model from %s/model.bin", folder);
    (void)fclose(file);
    return step;
}

/* Every rank takes part, though only one has anything to write. A failed save loses nothing, so
 * training goes on. Returns AUTORESUME_STOP when it is time to exit. */
static int save(autoresume_t *run, int64_t step, const struct model *model)
{
    const char *folder = autoresume_begin(run, step, 0);

    if (folder && autoresume_rank(run) == 0 && write_model(folder, model) < 0) {
        char why[128];
        (void)snprintf(why, sizeof(why), "cannot write model.bin: %s", strerror(errno));
        autoresume_abort(run, why);
        warnx("step %" PRId64 " was not saved: %s", step, why);
        return AUTORESUME_CONTINUE;
    }
    int verdict = folder ? autoresume_commit(run) : -1;
    if (verdict < 0) {
        warnx("step %" PRId64 " was not saved: %s", step, autoresume_error());
        return AUTORESUME_CONTINUE;
    }
    return verdict;
}

/* One update, which waits for every rank. Returns the batch's loss. */
static double update(autoresume_t *run, struct net *net, struct model *model, int64_t step)
{
    int64_t sums[MODEL_SUMS];

    model_gradient(model, step, autoresume_rank(run), autoresume_world_size(run), sums);
    net_sum(net, sums, MODEL_SUMS);
    return model_update(model, sums);
}

static void sleep_ms(int64_t ms)
{
    struct timespec left = { .tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000 };

    while (ms > 0 && nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

static void train(autoresume_t *run, struct net *net, const struct options *options)
{
    struct model model;
    int64_t step = restore(run, &model);
    int64_t report_every = options->steps >= 10 ? options->steps / 10 : 1;
    int speaks = autoresume_rank(run) == 0;

    if (speaks)
        printf("started at step %" PRId64 "\n", step);
    while (step < options->steps) {
        double loss = update(run, net, &model, step);
        sleep_ms(options->step_ms);
        step++;
        if (speaks && step % report_every == 0)
            printf("step %" PRId64 ": loss %.5f\n", step, loss);

        int asked = autoresume_poll(run, step);
        if (asked < 0)
            errx(1, "%s", autoresume_error());
        int due = options->save_every && step % options->save_every == 0;
        if ((asked == AUTORESUME_SAVE || due) && save(run, step, &model) == AUTORESUME_STOP) {
            if (speaks)
                printf("stopped at step %" PRId64 "\n", step);
            return;
        }
    }
    if (speaks)
        printf("result: %016" PRIx64 "\n", model_digest(&model));
}

int main(int argc, char **argv)
{
    struct options options = parse_options(argc, argv);

    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    autoresume_t *run = autoresume_attach(NULL);
    if (!run)
        errx(1, "%s", autoresume_error());
    struct net *net =
        net_join(autoresume_dir(run), autoresume_rank(run), autoresume_world_size(run));

    train(run, net, &options);

    net_leave(net);
    autoresume_detach(run);
    if (fflush(stdout) != 0 || ferror(stdout))
        errx(1, "cannot write to standard output");
    return 0;
}
