/* How much more a folder can take, by its disk and by the user's quota. Any thread may call. */
#ifndef COORDINATOR_FILES_ROOM_H
#define COORDINATOR_FILES_ROOM_H

#include <stdint.h>

#include "util/say.h"

/* In bytes; INT64_MAX if it is not known. */
int64_t room_on_disk(const char *dir);
/* The same. It may take seconds. */
int64_t room_in_quota(const char *dir);

/* Tries a small write in a run's folder. Returns ENOSPC or EDQUOT if that does not fit, else 0. */
int room_try(const char *dir);
void room_tell_of_none(const char *dir, int error, sayer *tell);

#endif
