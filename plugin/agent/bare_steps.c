/* Without the plugin, tasks get their agents from an srun of ours that is first in PATH. Looks out
 * for a step that has gone round it, since its user would learn of that only at the limit. Runs as
 * the job's user. */
#include <sys/stat.h>

#include "agent/edge.h"
#include "launch/launch.h"
#include "protocol/variables.h"
#include "util/files.h"
#include "util/say.h"

#define GAP_MAX (30 * SECOND)

static msec_t next;
static msec_t gap = SECOND / 2;

msec_t bare_steps_wake(void)
{
    return *launch_value(LAUNCH_SHIMS) ? next : NEVER;
}

static bool is_shim(pid_t pid)
{
    char path[PATH_MAX];
    struct stat ours;
    struct stat theirs;
    if (files_join(path, launch_value(LAUNCH_SHIMS), "srun") < 0 || stat(path, &ours) < 0)
        return false;
    return stat(process_path(pid, "exe").text, &theirs) < 0 ||
           (ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino);
}

static bool gives_agents(pid_t srun)
{
    return is_shim(srun) || process_has_string(srun, "environ", VAR_SHIMMED "=*") ||
           process_has_string(srun, "cmdline", "*autoresume") ||
           process_has_string(srun, "cmdline", "*" PROGRAM_TASK);
}

static bool starts_bare_step(const struct process *process)
{
    pid_t pid = process->id.pid;
    if (!host_is_srun(process) || gives_agents(pid))
        return false;
    return process_has_string(pid, "environ", VAR_CONTACT "=*") && process_is_alive(process->id);
}

void bare_steps_look(struct host *host, bool at_once)
{
    if (bare_steps_wake() == NEVER || (!at_once && clock_now() < next))
        return;
    gap = at_once ? gap : clock_earlier(2 * gap, GAP_MAX);
    next = clock_now() + gap;
    struct tree tree = host_read_tree(host);
    for (size_t i = 0; i < tree.count && next != NEVER; i++) {
        if (!starts_bare_step(&tree.at[i]))
            continue;
        say("WARNING: an srun (pid %d) was not started through the PATH that autoresume run sets, "
            "so its tasks have no agents and will not be saved. Call it as plain srun, or write: "
            "srun [OPTION]... autoresume run -- COMMAND",
            tree.at[i].id.pid);
        next = NEVER;
    }
    free(tree.at);
}
