/* Spells a history's figures, the same for the terminal and for the page. */
#ifndef CLI_HISTORY_WORDS_H
#define CLI_HISTORY_WORDS_H

#include "cli/base/output.h"
#include "cli/history/history.h"

extern const char *const KIND_NAMES[KINDS];

/* "41 s"; "41 s+" for at least that; "unknown". */
struct cell words_time(struct amount time);
struct cell words_count(struct amount count);

struct cell words_percent(double share);

/* "93%", "at most 97%", "80% to 93%", "unknown". */
struct cell words_share(struct share share);

/* "none", "12 min", "at most 54 ms"; and "12 min, 340 steps". */
struct cell words_lost_time(const struct sums *sums);
struct cell words_lost(const struct sums *sums);

struct cell words_steps(const struct history *history, const struct attempt *attempt);
struct cell words_ending(const struct attempt *attempt);

/* Its id as squeue shows it, which for an array's task is not its number. */
struct cell words_job(const struct attempt *attempt);

/* Slurm's list of them, or "unknown". */
const char *words_nodes(const struct attempt *attempt);

/* The name of the job whose attempts these are, or "". */
const char *words_job_name(const struct attempt *attempts, size_t count);

/* Calls `take` with each line that the attempt's row has no room for. */
void words_remarks(const struct history *history, const struct attempt *attempt,
                   void (*take)(void *context, const char *line), void *context);

#endif
