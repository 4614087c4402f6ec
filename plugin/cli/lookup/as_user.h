/* Children of root that become a user, do that user's share of a task, and report back. */
#ifndef CLI_LOOKUP_AS_USER_H
#define CLI_LOOKUP_AS_USER_H

#include <sys/types.h>

#include "cli/lookup/by_owner.h"

struct share {
    uid_t uid;
    gid_t gid;
    struct arguments arguments; /* with only this user's paths */
};

/* Returns the worst exit status. An interruption is passed on to them, and a second kills them. */
int as_user_run(const struct share *shares, size_t count, const struct user_task *task);

#endif
