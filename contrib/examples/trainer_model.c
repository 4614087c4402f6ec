/* The example's model and its data. Nothing here knows about checkpoints. */
#include "trainer_model.h"

#include <string.h>

enum {
    BATCH = 96,
    BIAS = MODEL_INPUTS,
    OUTPUT = MODEL_INPUTS + 1
};

static const double SCALE = 4294967296.0;
static const double LEARNING_RATE = 0.02;
static const double MOMENTUM = 0.9;

static uint64_t mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

/* A number in [-1, 1) that depends on its index alone, so the step is all the data's state. */
static double noise(uint64_t index)
{
    return (double)(mix((index + 1) * UINT64_C(0x9e3779b97f4a7c15)) >> 11) * 0x1p-52 - 1;
}

void model_init(struct model *model)
{
    for (int i = 0; i < MODEL_WEIGHTS; i++) {
        model->weights[i] = noise(UINT64_MAX / 2 + (uint64_t)i) / 2;
        model->momentum[i] = 0;
    }
}

static double predict(const struct model *model, const double *x, double *hidden)
{
    double y = 0;

    for (size_t unit = 0; unit < MODEL_UNITS; unit++) {
        const double *w = &model->weights[unit * MODEL_UNIT_WEIGHTS];
        double sum = w[BIAS];
        for (int i = 0; i < MODEL_INPUTS; i++)
            sum += w[i] * x[i];
        hidden[unit] = sum > 0 ? sum : 0;
        y += w[OUTPUT] * hidden[unit];
    }
    return y;
}

static void add_sample(const struct model *model, uint64_t sample, int64_t *sums)
{
    double x[MODEL_INPUTS], hidden[MODEL_UNITS];

    for (uint64_t i = 0; i < MODEL_INPUTS; i++)
        x[i] = noise(sample * MODEL_INPUTS + i);
    double miss = predict(model, x, hidden) - (x[0] * x[1] + x[2] * x[2] - x[3]);

    for (size_t unit = 0; unit < MODEL_UNITS; unit++) {
        size_t first = unit * MODEL_UNIT_WEIGHTS;
        double back = hidden[unit] > 0 ? miss * model->weights[first + OUTPUT] : 0;
        for (size_t i = 0; i < MODEL_INPUTS; i++)
            sums[first + i] += (int64_t)(back * x[i] * SCALE);
        sums[first + BIAS] += (int64_t)(back * SCALE);
        sums[first + OUTPUT] += (int64_t)(miss * hidden[unit] * SCALE);
    }
    sums[MODEL_WEIGHTS] += (int64_t)(miss * miss / 2 * SCALE);
}

void model_gradient(const struct model *model, int64_t step, int rank, int world_size,
                    int64_t sums[MODEL_SUMS])
{
    memset(sums, 0, MODEL_SUMS * sizeof(*sums));
    for (int64_t i = rank; i < BATCH; i += world_size)
        add_sample(model, (uint64_t)step * BATCH + (uint64_t)i, sums);
}

double model_update(struct model *model, const int64_t sums[MODEL_SUMS])
{
    for (int i = 0; i < MODEL_WEIGHTS; i++) {
        model->momentum[i] = MOMENTUM * model->momentum[i] + (double)sums[i] / SCALE / BATCH;
        model->weights[i] -= LEARNING_RATE * model->momentum[i];
    }
    return (double)sums[MODEL_WEIGHTS] / SCALE / BATCH;
}

uint64_t model_digest(const struct model *model)
{
    uint64_t digest = 0;

    for (int i = 0; i < MODEL_WEIGHTS; i++) {
        uint64_t bits;
        memcpy(&bits, &model->weights[i], sizeof(bits));
        digest = mix(digest ^ bits);
    }
    return digest;
}
