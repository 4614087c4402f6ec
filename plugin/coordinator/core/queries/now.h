/* Questions about how the attempt stands. */
#ifndef CORE_QUERIES_NOW_H
#define CORE_QUERIES_NOW_H

#include "coordinator/core/queries/state.h"

/* The script runs, and no stop has begun. */
bool is_running(const struct attempt *a);
bool is_stopping(const struct attempt *a);
/* That, or a stop in which the programs have not ended or been cut. */
bool may_still_save(const struct attempt *a);
bool ranks_may_save(const struct attempt *a);
bool ranks_are_asked(const struct attempt *a);
bool is_undecided(const struct attempt *a);
/* What happens to the job is not our doing. */
bool is_left_alone(const struct attempt *a);
/* The lead agent is the batch script's own. */
bool lead_runs_script(const struct attempt *a);
bool has_faulty_nodes(const struct attempt *a);

/* When the job's processes are killed, or may be. */
msec_t hard_end(const struct attempt *a);
/* For a job that Slurm is ending: when it began to. */
msec_t ending_since(const struct attempt *a);

bool has_ranks(const struct attempt *a);
bool is_committing(const struct attempt *a);
/* Another program is in the middle of a save. */
bool is_writing(const struct attempt *a);
bool has_work_saved(const struct attempt *a);
bool is_active(const struct attempt *a, const struct folder *f);
bool is_only_active(const struct attempt *a, const struct folder *f);
/* The one that the job is working in. */
const struct folder *current_folder(const struct attempt *a);
/* The first whose ranks have made no step for too long, or NULL. */
const struct folder *hung_folder(const struct attempt *a);
bool needs_look(const struct attempt *a, const struct folder *f, msec_t since);
bool looks_are_fresh(const struct attempt *a, msec_t since);

/* The program has failed on it, in an earlier attempt or just now. */
bool signal_does_harm(const struct attempt *a);
bool signal_is_used(const struct attempt *a);
/* From a count that was made at `since` or later; -1 if there is none. */
int64_t handler_count(const struct attempt *a, msec_t since);

bool has_request(const struct attempt *a, enum request_verb verb);
bool requests_want_stop(const struct attempt *a);
/* The stop that is wanted is only a request's. */
bool requests_own_stop(const struct attempt *a);

#endif
