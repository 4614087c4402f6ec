/* Commits checkpoints with no coordinator: the ranks meet through the folder itself. Needs libc
 * only, and is part of the client library. */
#ifndef SOLO_SOLO_H
#define SOLO_SOLO_H

#include <limits.h>
#include <stdint.h>

#include "util/clock.h"
#include "util/fault.h"

#define SOLO_TIMEOUT (10 * MINUTE)

struct solo;

/* Touches no file. `dir` is absolute, and is made by the first checkpoint. */
struct solo *solo_create(const char *dir, int rank, int world_size);

/* Frees memory only, so a forked child may call it. Takes NULL. */
void solo_destroy(struct solo *solo);

/* This process's durable_witness of the folder. */
int solo_witness(const struct solo *solo);

/* How long to wait for a rank that does not come, or whose save does not grow. SOLO_TIMEOUT unless
 * set. */
void solo_set_timeout(struct solo *solo, msec_t timeout);

/* Finds the last committed checkpoint. Returns 1, or 0 if there is none, or -1. */
int solo_latest(struct solo *solo, char path[PATH_MAX], int64_t *step, struct fault *fault);

/* Meets the other ranks and names the folder to fill. With `adopt`, that folder is one which all
 * ranks have already filled for a coordinator that then died. All ranks must give the same `step`
 * and `adopt`. */
int solo_begin(struct solo *solo, int64_t step, const char *adopt, char folder[PATH_MAX],
               struct fault *fault);

/* Waits for all ranks, and until the checkpoint is durable under `path`. */
int solo_commit(struct solo *solo, char path[PATH_MAX], struct fault *fault);

/* In place of solo_commit: the other ranks' commits fail with `why`. */
void solo_abort(struct solo *solo, const char *why);

#endif
