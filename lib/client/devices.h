/* A rank's GPUs: waiting for them around a save, and telling the job how much they hold. */
#ifndef CLIENT_DEVICES_H
#define CLIENT_DEVICES_H

#include "autoresume.h"
#include "cuda/contexts.h"

#define VAR_GPU_SYNC "AUTORESUME_GPU_SYNC"

/* So many polls take the slow path. A first update allocates the optimizer's state, and compilers
 * and caching allocators settle within a few more. */
#define DEVICES_EARLY_POLLS 16

struct device_claim {
    unsigned char uuid[CUDA_UUID_BYTES];
    int socket;
};

struct devices {
    msec_t patience;  /* 0: leave the driver alone */
    bool must_settle; /* GPUs that stay busy are hung: they were idle once, or the user says so */
    bool warned;      /* of a save that went unchecked */
    _Atomic int claim_count;
    struct device_claim
        claims[CUDA_USAGES_MAX]; /* the devices that this rank counts for its group */
};

/* Reads VAR_GPU_SYNC. */
int devices_init(struct devices *devices, struct fault *fault);

/* Gives up the claims. Safe in a forked child. */
void devices_let_go(struct devices *devices);

/* Waits until the GPUs have done all that they were given. Fails if one has faulted or hangs. */
int devices_settle(autoresume_t *run, struct fault *fault);

/* For each of the early polls. */
void devices_report(autoresume_t *run);

#endif
