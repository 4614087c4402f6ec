/* Has a job wait for the one that submits it, if both have the same folder. Runs as the user, in
 * sbatch. */
#include <string.h>
#include <unistd.h>

#include "config/folder.h"
#include "launch/launch.h"
#include "spank/command.h"
#include "spank/plugin.h"
#include "util/files.h"
#include "util/say.h"

static char parents_dir[PATH_MAX];

void successor_note_parent(void)
{
    if (getenv("SLURM_JOB_ID"))
        text_copy(parents_dir, sizeof parents_dir, launch_value(VAR_CARRIER VAR_DIR));
}

static bool shares_parents_folder(const char *pinned)
{
    char here[PATH_MAX];
    char given[PATH_MAX];
    char work_dir[VALUE_MAX];
    char dir[VALUE_MAX];
    char common[VALUE_MAX];
    struct fault ignored;
    struct folder_job job = { .work_dir = getcwd(here, sizeof here) ? here : "/",
                              .name = "",
                              .user = launch_value("USER"),
                              .home = launch_value("HOME"),
                              .in_array = command_has("array"),
                              .task_id = (uint32_t)launch_number("SLURM_ARRAY_TASK_ID", 0) };
    const char *chdir = command_get("chdir", given, sizeof given);
    if (folder_absolute(chdir ? chdir : ".", &job, work_dir, &ignored) < 0)
        return false;
    job.work_dir = work_dir;
    return folder_expand(pinned, &job, dir, common, &ignored) == 0 &&
           files_are_same(dir, parents_dir);
}

/* With --wait, each would wait for the other. */
void successor_queue(const char *pinned)
{
    char list[PATH_MAX] = "";
    if (!*parents_dir || command_has("wait") || !shares_parents_folder(pinned))
        return;
    command_get("dependency", list, sizeof list);
    const char *parent = getenv("SLURM_JOB_ID");
    bool is_choice = strchr(list, '?') != NULL; /* which no further term can be joined to */
    text_append(list, sizeof list, "%safterany:%s", *list ? "," : "", parent);
    if (!is_choice && command_set("dependency", list) == 0)
        say("the new job has the folder of job %s, so it waits for that to end", parent);
}
