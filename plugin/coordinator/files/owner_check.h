/* Whether a folder's earlier owner still has a claim to it. */
#ifndef COORDINATOR_FILES_OWNER_CHECK_H
#define COORDINATOR_FILES_OWNER_CHECK_H

#include "store/store.h"

/* The store's `alive` hook, with the struct folders as its context. It may block for minutes. */
int owner_check_is_alive(void *context, const struct store_job *owner, struct fault *fault);

#endif
