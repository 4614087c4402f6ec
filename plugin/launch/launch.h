/* How the plugin starts our programs. They get an environment of their own, so that the job's
 * LD_PRELOAD or LD_LIBRARY_PATH cannot break them, and nothing secret goes in an argv. */
#ifndef LAUNCH_LAUNCH_H
#define LAUNCH_LAUNCH_H

#include <stdlib.h>

#include "protocol/constants.h"
#include "util/text.h"

#define PROGRAM_AGENT "autoresume-agent"
#define PROGRAM_COORDINATOR "autoresume-coordinator"
#define PROGRAM_PREFLIGHT "autoresume-preflight"
#define PROGRAM_TASK "autoresume-task" /* gives a task its agent where there is no plugin */

/* What is being run or submitted: one of the ROLE words. */
#define LAUNCH_ROLE "role"
#define ROLE_BATCH "batch" /* a batch script; its agent leads */
#define ROLE_STEP "step"   /* a task of a step */
#define ROLE_SRUN "srun"   /* an srun that alone has our options; its agent leads */
#define ROLE_SALLOC "salloc"
#define ROLE_LOCAL "local" /* a command under `autoresume run`, in no job; its agent leads */

/* For the agent. It talks to the process that it supervises through the channel: that sends its
 * job id as a line if LAUNCH_JOB is unset, and reads NAME=VALUE strings up to an empty one. */
#define LAUNCH_CHILD "child"
#define LAUNCH_CHANNEL "channel"
#define LAUNCH_NODE "node"
#define LAUNCH_RANK "rank"
#define LAUNCH_SIZE "size"
#define LAUNCH_STEP_LIMIT "step-limit" /* the step's own time limit */
#define LAUNCH_OBSERVED "observed"     /* the run's folder, for a step's first task on each node */

/* For the coordinator. Its link to the lead agent is its standard input. It keeps putting off a
 * timer that the agent waits on, so the agent notices a hang without ever waking to look. */
#define WATCHDOG_FD 3
#define LAUNCH_JOB "job"
#define LAUNCH_HOST "host"             /* this machine's name, as Slurm sees it */
#define LAUNCH_HOME "home"             /* the job's HOME */
#define LAUNCH_PINNED_DIR "pinned-dir" /* --ckpt-dir or the site's default, as at submission */
#define LAUNCH_GENERATION "generation" /* how many coordinators came before, in this attempt */
#define LAUNCH_ATTEMPT "attempt"       /* as the first of them said */
#define LAUNCH_APPENDS "appends"       /* set if the job's log is known to be appended to */
#define LAUNCH_TERMINAL "terminal"     /* set for srun --pty */
#define LAUNCH_OWN_ALLOCATION "own-allocation" /* set for an srun outside any job */

/* For the coordinator: facts of the job's submission, the same on every attempt. Each is unset or
 * empty unless an sbatch of this release gave the job our options. */
#define LAUNCH_SUBMITTED_LIMIT "submitted-limit" /* --time, if given, for duration_parse */
#define LAUNCH_SUBMISSION "submission"           /* random; an array's tasks have the same */
#define LAUNCH_OWN_SIGNAL "own-signal"           /* --signal, as in B:USR1@60; also an srun's */

/* For the coordinator: the command that began the job or the run, less --ckpt-dir, --ckpt-from and
 * what only that job had to wait for. All but the script are quoted for a shell. */
#define LAUNCH_TYPED_START "typed-start"     /* up to its options; empty if the rest is not known */
#define LAUNCH_TYPED_OPTIONS "typed-options" /* only an sbatch's include ours */
#define LAUNCH_TYPED_SCRIPT "typed-script"   /* an sbatch's; empty with --wrap */
#define TYPED_FROM_INPUT "sbatch" /* in its place: the name that Slurm gives such a job */
#define LAUNCH_TYPED_ARGUMENTS "typed-arguments"
#define LAUNCH_TYPED_VARIABLES "typed-variables" /* an sbatch's: see resuming.h */
#define LAUNCH_SPOOLED_SCRIPT "spooled-script"   /* Slurm's copy */

/* A coordinator that has no LAUNCH_JOB reads it from its link, padded with NULs to this size. */
#define LAUNCH_JOB_SIZE 16

/* For both: set if the batch step was killed whole for want of memory, and is only judged. */
#define LAUNCH_AFTER_OOM "after-oom"

/* For both, from `autoresume run`. */
#define LAUNCH_BY_COMMAND "by-command" /* always set */
#define LAUNCH_SCRIPT "script"         /* the pid of the batch script, if that is above the agent */
#define LAUNCH_IN_STEP "in-step"       /* set if it was started in a step */
#define LAUNCH_SHIMS "shims"           /* the folder of our srun, if tasks get their agents by it */
#define LAUNCH_TRUNCATES "truncates"   /* set if the job asked for its log to be overwritten */
#define LAUNCH_OUTPUT "output"         /* the paths of the job's logs */
#define LAUNCH_ERRORS "errors"
#define LAUNCH_RECORD "record" /* outside a job: descriptors from standalone.h */
#define LAUNCH_CLAIM "claim"

/* For the preflight. It prints the value for LAUNCH_PINNED_DIR. */
#define LAUNCH_LIMIT "limit"
#define LAUNCH_NAME "name"
#define LAUNCH_WORK_DIR "work-dir"
#define LAUNCH_ARRAY "array"
#define LAUNCH_NO_REQUEUE "no-requeue"
#define LAUNCH_PARTITIONS "partitions" /* parted by commas */
#define LAUNCH_QOS "qos"
#define LAUNCH_IN_JOB "in-job" /* set for an srun that asks for no allocation */

/* In the job's environment: the path of its batch script. */
#define VAR_SCRIPT "SLURM_AUTORESUME_SCRIPT"

/* In the environment of an srun that ours has run, and of its tasks: the step's limit, or "". */
#define VAR_SHIMMED "SLURM_AUTORESUME_SHIMMED"

/* In the environment of an srun that asks for a further allocation: "ATTEMPT:FIRST_JOB:LAST_JOB".
 * A run outside any job adds ":" and its LAUNCH_CLAIM. */
#define VAR_RERUN "AUTORESUME_RERUN"

/* The value of one of these variables, or "". */
static inline const char *launch_value(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

/* The same as a number, such as a descriptor or a pid. */
static inline int launch_number(const char *name, int otherwise)
{
    int64_t number;
    return text_to_number(launch_value(name), INT32_MAX, &number) < 0 ? otherwise : (int)number;
}

#endif
