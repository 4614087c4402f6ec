/* Turns a filled folder into a checkpoint: durable first, then visible by one rename. */
#ifndef STORE_BASE_PUBLISH_H
#define STORE_BASE_PUBLISH_H

#include <stdint.h>

#include "store/base/folder.h"
#include "store/base/tree.h"

/* Opens the save `name` in `dir`, drops any of our own files that were copied into it, refuses it
 * if it is empty, and syncs all below it. Returns its descriptor, which is not yet synced.
 * `witness` is from durable_witness. */
int publish_prepare(int dir, const char *name, int witness, int64_t step, struct tree_walk *walk,
                    struct fault *fault);

/* Moves a synced save into place and points `latest` at it. `replaced` gets the name in PART_ASIDE
 * of what had its place, or "". On failure all is as before. */
int publish_save(const struct folder *folder, int dir, const char *name, int64_t step,
                 struct name *replaced, struct fault *fault);

/* The step that a killed publish_save left in PART_READY. Returns 1, or 0 if none, or -1. */
int publish_pending(const struct folder *folder, int64_t *step);

/* Finishes that publish_save. `replaced` is as above. */
int publish_finish(const struct folder *folder, struct name *replaced, struct fault *fault);

/* The step that the link `latest` names, whether or not it exists; else -1. */
int64_t publish_read_latest(const struct folder *folder);

/* Points `latest` at `step`, or removes it for -1. Leaves a real file or folder alone, and does
 * without where links cannot be made. */
void publish_set_latest(const struct folder *folder, int64_t step);

#endif
