/* The example's model: one hidden layer, fitted to a curved surface by SGD with momentum.
 *
 * Each sample's gradient is rounded to integers before it is added. Integer sums do not depend on
 * their order, so any number of ranks reaches the same weights, bit for bit. */
#ifndef TRAINER_MODEL_H
#define TRAINER_MODEL_H

#include <stdint.h>

enum {
    MODEL_INPUTS = 4,
    MODEL_UNITS = 24,
    MODEL_UNIT_WEIGHTS = MODEL_INPUTS + 2, /* its inputs, its bias and its output */
    MODEL_WEIGHTS = MODEL_UNITS * MODEL_UNIT_WEIGHTS,
    MODEL_SUMS = MODEL_WEIGHTS + 1, /* the gradient, then the loss */
};

struct model {
    double weights[MODEL_WEIGHTS];
    double momentum[MODEL_WEIGHTS];
};

void model_init(struct model *model);

/* Fills `sums` from this rank's share of the step's batch. */
void model_gradient(const struct model *model, int64_t step, int rank, int world_size,
                    int64_t sums[MODEL_SUMS]);

/* Takes the sums over all ranks. Returns the batch's mean loss. */
double model_update(struct model *model, const int64_t sums[MODEL_SUMS]);

uint64_t model_digest(const struct model *model);

#endif
