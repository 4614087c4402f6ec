/* What a job's state keeps of its submission, for other jobs and for the command. */
#ifndef STORE_SUBMISSION_H
#define STORE_SUBMISSION_H

#include "store/store.h"

struct submission {
    const char *token;   /* random, or "" if the job has none */
    const char *pattern; /* --ckpt-pattern, or "" */
    int64_t task;        /* in its array, or -1 */
};

/* If that fails, it goes in with the state's next change. */
void submission_record(struct store *store, const struct submission *submission);

/* The rest only read. */

enum whose {
    WHOSE_UNKNOWN = -1, /* the fault says why */
    WHOSE_NOBODYS,
    WHOSE_OURS,
    WHOSE_ANOTHERS,
};

/* Whether the run in `dir` is this submission's; ids are reused, so the id does not tell. With no
 * token, a `job` whose stamp is 0 is known to have begun its attempt before. */
enum whose submission_judge(const char *dir, const struct store_job *job, const char *token,
                            struct fault *fault);

/* Ours if `dir` itself holds the run of a task with this index, of whichever array. */
enum whose submission_judge_task(const char *dir, int64_t task, struct fault *fault);

/* The pattern of that job or, if `job` is -1, of the folder's last. Empty if there is none. */
void submission_pattern(const char *dir, int64_t job, char *pattern, size_t size);

#endif
