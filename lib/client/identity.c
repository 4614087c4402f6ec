/* Finds a process's rank and world size. Runs in the user's program. */
#include "client/identity.h"

#include <errno.h>
#include <stdlib.h>

#include "protocol/message.h"
#include "util/text.h"

struct source {
    const char *rank;
    const char *size;
};

static const struct source launchers[] = {
    { "RANK", "WORLD_SIZE" },
    { "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE" },
    { "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE" },
    { "PMI_RANK", "PMI_SIZE" },
};

/* Not SLURM_NTASKS, which a batch shell has too. */
static const struct source step = { "SLURM_PROCID", "SLURM_STEP_NUM_TASKS" };

/* Returns 1 if both variables are set and make sense, 0 if one is missing, or -1. */
static int read_source(struct identity *identity, const struct source *source, struct fault *fault)
{
    const char *rank_text = getenv(source->rank);
    const char *size_text = getenv(source->size);
    bool has_rank = rank_text && *rank_text;
    bool has_size = size_text && *size_text;
    if (!has_rank || !has_size)
        return 0;
    int64_t rank;
    int64_t size;
    if (text_to_number(size_text, WORLD_SIZE_MAX, &size) < 0 ||
        text_to_number(rank_text, size - 1, &rank) < 0)
        return fault_set(fault, EINVAL,
                         "%s=%.40s and %s=%.40s name no rank; the rank must be below the size, and "
                         "the size at most %d. Correct them, or pass rank and world_size to attach",
                         source->rank, rank_text, source->size, size_text, WORLD_SIZE_MAX);
    *identity = (struct identity){ (int)rank, (int)size };
    return 1;
}

int identity_find(struct identity *identity, const struct autoresume_options *options,
                  bool has_agent, struct fault *fault)
{
    *identity = (struct identity){ options->rank, options->world_size };
    if (options->rank || options->world_size) {
        bool is_rank = options->rank >= 0 && options->rank < options->world_size;
        if (is_rank && options->world_size <= WORLD_SIZE_MAX)
            return 0;
        return fault_set(fault, EINVAL,
                         "there is no rank %d in a world of size %d; give both, with the rank from "
                         "0 to world_size - 1, and world_size at most %d",
                         options->rank, options->world_size, WORLD_SIZE_MAX);
    }

    int found = 0;
    for (size_t i = 0; i < COUNT_OF(launchers) && !found; i++)
        found = read_source(identity, &launchers[i], fault);
    if (!found && !has_agent)
        found = read_source(identity, &step, fault);
    if (!found)
        *identity = (struct identity){ has_agent ? -1 : 0, 1 };
    return found < 0 ? -1 : 0;
}
