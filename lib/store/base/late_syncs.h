/* A folder that has just been made holds nothing to lose, so its program need not wait for the
 * dozen syncs of its furnishing. They are put off until the folder has been handed out, and done
 * before the same thread does anything else in it. A crash in between leaves records that are
 * missing or damaged, which the next attempt makes anew. One thread at a time may do that. */
#ifndef STORE_BASE_LATE_SYNCS_H
#define STORE_BASE_LATE_SYNCS_H

#include <stdbool.h>

/* From now until late_syncs_finish, if a run's folder is made. */
void late_syncs_allow(void);

void late_syncs_note_new_folder(void);

/* Returns whether the sync of `fd` has been put off. */
bool late_syncs_take(int fd);

/* Returns -1 with errno if any has failed. */
int late_syncs_finish(void);

#endif
