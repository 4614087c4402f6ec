/* Under OOMKillStep the kernel kills all of a batch step at once, with the agent and the
 * coordinator that would have requeued it. Sparing them would give the user processes that no limit
 * can kill. So the step dies as the site wants, and another pair judges the attempt while the job
 * is still running. They run where Slurm runs a task's epilog, and as the user. This file runs as
 * root, and reads only the kernel's files. */
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spank/plugin.h"
#include "util/clock.h"
#include "util/files.h"
#include "util/proc.h"
#include "util/text.h"

/* Well within UnkillableStepTimeout, after which Slurm would drain the node. */
#define PATIENCE (30 * SECOND)

/* With cgroup v2, slurmstepd is in STEP/slurm and the tasks are below STEP/user. */
static bool tasks_file_has(const char *name, const char *text)
{
    char own[PATH_MAX] = "\n";
    char path[PATH_MAX];
    char content[512];
    files_read_start("/proc/self/cgroup", own + 1, sizeof own - 1);
    const char *unified = strstr(own, "\n0::");
    if (!unified)
        return false;
    unified += strlen("\n0::");
    text_format(path, sizeof path, "/sys/fs/cgroup%.*s/../user/%s", (int)strcspn(unified, "\n"),
                unified, name);
    return files_read_start(path, content, sizeof content) > 0 && strstr(content, text);
}

/* SIGKILL alone is no evidence: scancel --batch sends it too. */
static bool was_killed_whole(spank_t spank)
{
    uint32_t step = 0;
    int status = 0;
    spank_get_item(spank, S_JOB_STEPID, &step);
    spank_get_item(spank, S_TASK_EXIT_STATUS, &status);
    bool script_was_killed =
        step == SLURM_BATCH_SCRIPT && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    return script_was_killed && tasks_file_has("memory.oom.group", "1") &&
           !tasks_file_has("memory.events", "\noom_kill 0\n");
}

/* slurmstepd's standard error is the job's log. Its other files are none of the user's. */
static int keep_only_log(void)
{
    if (process_close_descriptors(-1, -1) < 0)
        return -1;
    close(STDIN_FILENO);
    return open("/dev/null", O_RDONLY) == STDIN_FILENO ? dup2(STDERR_FILENO, STDOUT_FILENO) : -1;
}

/* slurmstepd is exempt from the out-of-memory killer, and its children would be too. */
static int become_killable(void)
{
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    int result = fd < 0 ? -1 : files_write_all(fd, "0", 1);
    files_close(fd);
    return result;
}

static int become_user(spank_t spank)
{
    uid_t user;
    gid_t group;
    gid_t *groups;
    int count;
    if (spank_get_item(spank, S_JOB_UID, &user) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_GID, &group) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &groups, &count) != ESPANK_SUCCESS)
        return -1;
    if (setgroups((size_t)count, groups) < 0 || setresgid(group, group, group) < 0)
        return -1;
    return setresuid(user, user, user);
}

static _Noreturn void judge(spank_t spank)
{
    setsid();
    if (keep_only_log() >= 0 && become_killable() == 0 && become_user(spank) == 0)
        task_judge_oom(spank);
    _exit(EXIT_SUCCESS);
}

void oom_follow(spank_t spank)
{
    pid_t child = was_killed_whole(spank) ? fork() : -1;
    if (child == 0)
        judge(spank);
    if (child < 0)
        return;
    /* It is left to slurmstepd to reap, so that its group's id cannot pass to another. */
    siginfo_t ended = { 0 };
    for (msec_t end = clock_now() + PATIENCE; !ended.si_pid && clock_now() < end;) {
        clock_sleep(SECOND / 50);
        if (waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) < 0)
            return;
    }
    kill(-child, SIGKILL);
    kill(child, SIGKILL);
}
