/* The file work for the job's folder and its stages' folders. One thread at a time may use it. */
#ifndef COORDINATOR_FILES_FOLDERS_H
#define COORDINATOR_FILES_FOLDERS_H

#include "cluster/cluster.h"
#include "coordinator/files/foreign.h"
#include "coordinator/files/watcher.h"
#include "recipe/table.h"
#include "store/status.h"
#include "store/submission.h"
#include "util/say.h"

struct kept_folder {
    char dir[PATH_MAX];
    struct store *store;
    struct watcher watcher;
    struct foreign foreign;
    struct memory memory;
    struct selection selection;
    struct claim claim; /* as it is on disk */
    bool short_of_space;
    bool forgetful; /* the last try to remember failed */
};

/* What all the file work needs. Only `kept` and `warned_of_lightning` change after the start. */
struct folders {
    const struct plan *plan;
    const struct cluster *cluster;
    const struct recipes *recipes;
    sayer *tell;
    struct whereabouts where;
    char from[VALUE_MAX];   /* latest, none, or absolute */
    char common[VALUE_MAX]; /* an array's, or empty */
    char work_dir[PATH_MAX];
    char until[VALUE_MAX]; /* an absolute pattern for glob(), or empty */
    bool warned_of_lightning;
    struct store_job job;
    struct submission submission;
    struct store_hooks hooks;
    struct kept_folder *kept[FOLDERS_MAX];
};

/* The texts in `opening` and `found` last until the next call for that folder. */
int folders_open(struct folders *folders, unsigned folder, const char *stage,
                 struct opening *opening, struct fault *fault);
int folders_look(struct folders *folders, unsigned folder, enum look look,
                 struct look_result *found, struct fault *fault);

void folders_remember(struct folders *folders, unsigned folder, const struct memory *memory,
                      int stalls);
void folders_obey_stop(struct folders *folders);
void folders_close(struct folders *folders, bool has_finished);

/* NULL if the folder could not be opened. */
struct store *folders_store(const struct folders *folders, unsigned folder);

#endif
