/* Which run a program means by its dir=. A job's folder belongs to the first that used it, and any
 * other has a run of its own below. The coordinator and a rank that has lost it must agree. */
#ifndef PROTOCOL_CLAIM_H
#define PROTOCOL_CLAIM_H

#include <stdbool.h>
#include <stdint.h>

#define CLAIM_NAME_MAX 80 /* with the terminator */

/* Zeros until a dir= has used the folder, or it is kept for a program with none. */
struct claim {
    int64_t since;  /* by the wall clock, in seconds */
    int64_t path;   /* a hash of the dir= */
    int64_t place;  /* of its way from the job's folder, which holds when a project is moved */
    int64_t family; /* of that, less what may differ from start to start */
};

struct claimant {
    const char *folder; /* the job's or a stage's; absolute, like `dir` */
    const char *dir;
    int64_t job;
    int64_t since; /* that of the folder's claim */
};

struct claim claim_make(const struct claimant *claimant);
/* It names the very folder that it claims, as a program with no dir= does. */
bool claim_is_folders_own(const struct claim *claim);
bool claim_is_same(const struct claim *one, const struct claim *other);
/* The same, or different only in dates and job ids. */
bool claim_is_alike(const struct claim *one, const struct claim *other);

/* The names of folders below: for the first of those that are alike, and for each further one. */
void claim_name_first(const struct claimant *claimant, char name[CLAIM_NAME_MAX]);
void claim_name_further(const struct claimant *claimant, char name[CLAIM_NAME_MAX]);

/* One that an earlier run of the folder left counts as none. */
int claim_read(const char *folder, const char *run_id, struct claim *claim);
int claim_write(const char *folder, const char *run_id, const struct claim *claim);

#endif
