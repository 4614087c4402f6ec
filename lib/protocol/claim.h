/* Which run a program means by its dir=. A job's folder belongs to the first that used it, and any
 * other has a run of its own below. The coordinator and a rank that has lost it must agree. */
#ifndef PROTOCOL_CLAIM_H
#define PROTOCOL_CLAIM_H

#include <stdbool.h>
#include <stdint.h>

#define CLAIM_NAME_MAX 80 /* with the terminator */

/* Zeros if no dir= has used the folder. */
struct claim {
    int64_t since; /* by the wall clock, in seconds */
    int64_t path;  /* a hash of the dir= as it was */
    int64_t place; /* of its way from the folder, less what differs from start to start */
};

struct claimant {
    const char *folder; /* the job's or a stage's; absolute, like `dir` */
    const char *dir;
    int64_t job;
};

struct claim claim_make(const struct claimant *claimant, int64_t now);
bool claim_covers(const struct claim *claim, const struct claimant *claimant);

/* The name of the claimant's own folder. `turn` counts from 1, and parts those that differ only in
 * their dates. */
void claim_name_run(const struct claim *claim, const struct claimant *claimant, int turn,
                    char name[CLAIM_NAME_MAX]);

/* One that an earlier run of the folder left counts as none. */
int claim_read(const char *folder, const char *run_id, struct claim *claim);
int claim_write(const char *folder, const char *run_id, const struct claim *claim);

#endif
