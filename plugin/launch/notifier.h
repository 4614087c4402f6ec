/* The command of --auto-resume-notify. */
#ifndef LAUNCH_NOTIFIER_H
#define LAUNCH_NOTIFIER_H

#include <limits.h>

#include "config/folder.h"
#include "config/options.h"
#include "launch/split.h"

struct notifier {
    struct split command; /* its first word is `path` */
    char path[PATH_MAX];
};

bool notifier_is_wanted(const struct settings *settings);

/* Takes the command apart, and finds its program: in the job's PATH or, if its name has a slash,
 * from the job's working directory. The caller frees `command`, after a failure too. */
int notifier_find(struct notifier *notifier, const struct settings *settings,
                  const struct folder_job *job, struct fault *fault);

/* For a submission that wants one. A site's default must not keep jobs from being submitted, so a
 * fault in that is only said. */
int notifier_check(const struct settings *settings, const struct folder_job *job,
                   struct fault *fault);

#endif
