/* Without the plugin, tasks get their agents from an srun of ours that is first in PATH. Looks out
 * for a step that has gone round it, since its user would learn of that only at the limit. Runs as
 * the job's user. */
#include <sys/stat.h>

#include "agent/agent.h"
#include "agent/programs.h"
#include "launch/launch.h"
#include "protocol/variables.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

#define GAP_MAX (30 * SECOND)

static msec_t next;
static msec_t gap = SECOND / 2;

msec_t strays_wake(void)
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
    text_format(path, sizeof path, "/proc/%d/exe", pid);
    return stat(path, &theirs) < 0 ||
           (ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino);
}

static bool is_stray(const struct process *process)
{
    pid_t pid = process->id.pid;
    return names_is_srun(process) && !is_shim(pid) &&
           !process_has_string(pid, "environ", VAR_SHIMMED "=*") &&
           !process_has_string(pid, "cmdline", "*autoresume") &&
           !process_has_string(pid, "cmdline", "*" PROGRAM_TASK) &&
           process_has_string(pid, "environ", VAR_CONTACT "=*") && process_is_alive(process->id);
}

void strays_look(const struct agent *agent, bool at_once)
{
    if (strays_wake() == NEVER || (!at_once && clock_now() < next))
        return;
    gap = at_once ? gap : clock_earlier(2 * gap, GAP_MAX);
    next = clock_now() + gap;
    struct tree tree;
    life_read_tree(agent, &tree);
    for (size_t i = 0; i < tree.count && next != NEVER; i++) {
        if (!is_stray(&tree.at[i]))
            continue;
        say("WARNING: an srun (pid %d) was not started through the PATH that autoresume run sets, "
            "so its tasks have no agents and will not be saved. Call it as plain srun, or write: "
            "srun [OPTION]... autoresume run -- COMMAND",
            tree.at[i].id.pid);
        next = NEVER;
    }
    tree_free(&tree);
}
