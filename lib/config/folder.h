/* Turns --ckpt-dir and --ckpt-from into absolute paths. Touches no file. */
#ifndef CONFIG_FOLDER_H
#define CONFIG_FOLDER_H

#include <stdint.h>

#include "config/values.h"

struct folder_job {
    const char *work_dir;
    const char *name;
    const char *user;
    const char *home;
    uint32_t id;
    bool in_array;
    uint32_t array_id;
    uint32_t task_id;
    unsigned namesake; /* how many jobs with this id came before; 1 makes it ID.2 */
};

/* Fills in the user's name and home. They last as long as the process. */
void folder_find_user(struct folder_job *job);

/* Takes "~/" too, which no shell expands after an "=". */
int folder_absolute(const char *path, const struct folder_job *job, char out[VALUE_MAX],
                    struct fault *fault);

/* Fills in %x alone, so that renaming the job later cannot move its folder. */
int folder_pin(const char *pattern, const struct folder_job *job, char out[VALUE_MAX],
               struct fault *fault);

/* Fills in what is this job's alone, so that a later job or task gets the same folder by it. */
int folder_settle(const char *pattern, const struct folder_job *job, char out[VALUE_MAX],
                  struct fault *fault);

/* `common` gets the folder that all tasks of an array share, or "". */
int folder_expand(const char *pattern, const struct folder_job *job, char dir[VALUE_MAX],
                  char common[VALUE_MAX], struct fault *fault);

/* The first field of the pattern that is one of `letters`, or NULL. */
const char *folder_field(const char *pattern, const char *letters);

#endif
