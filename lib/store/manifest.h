/* A checkpoint's manifest: who committed it, when, and which files make it whole. */
#ifndef STORE_MANIFEST_H
#define STORE_MANIFEST_H

#include "store/base/names.h"
#include "store/record.h"
#include "store/store.h"

#define RUN_ID_SIZE 17

/* The last integer that every JSON reader holds exactly. */
#define SEQUENCE_MAX ((int64_t)1 << 53)

struct manifest {
    int64_t sequence;
    int64_t step;
    struct name save; /* the folder that it was made in, below PART_SAVING */
    char token[TOKEN_SIZE];
    char run_id[RUN_ID_SIZE];
    struct store_job job;
    bool keep;
    msec_t time;
    uint32_t ranks;
    int64_t files;
    int64_t bytes;
};

/* Adds a file to `list`, a JSON object. Fits struct tree_walk. */
int manifest_add_file(void *list, const char *path, int64_t size);

/* Writes and syncs the file, though not its folder. */
int manifest_write(int checkpoint, const struct manifest *manifest, json_object *list);

/* Fills `manifest` as far as it can. With a good one, `record` (unless NULL) gets all of it. */
enum record_state manifest_read(int checkpoint, struct manifest *manifest, json_object **record);

/* Compares the files with `record`. Returns 1 if they match, 0 with the reason, or -1. */
int manifest_check(int checkpoint, json_object *record, char reason[REASON_SIZE]);

/* The fields that name a job, here and in the other records. */
void manifest_set_job(json_object *record, const struct store_job *job);
void manifest_get_job(json_object *record, struct store_job *job);
bool manifest_same_job(const struct store_job *a, const struct store_job *b);

#endif
