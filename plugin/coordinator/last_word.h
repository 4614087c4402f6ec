/* How an attempt ended that could not say so. One whose folder or log is stuck leaves a note in the
 * job's comment, and the next takes it out again. */
#ifndef COORDINATOR_LAST_WORD_H
#define COORDINATOR_LAST_WORD_H

#include "cluster/cluster.h"

/* Before the requeue, since Slurm writes a later update into the ended attempt's row. */
void last_word_leave(const struct conclusion *conclusion);

/* As an attempt starts. */
void last_word_take(const struct job_record *job);

/* Once its folder is open, and before its status is written. Tells the log and the history. */
void last_word_tell(void);

#endif
