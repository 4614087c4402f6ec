/* The srun that a command under `autoresume run` finds first. It runs Slurm's, with autoresume-task
 * before each command, so that every task gets an agent. Runs as the job's user.
 *
 * Which options take a value depends on the release and on the site's plugins, so Slurm's srun is
 * asked. With no command it starts nothing. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "launch/launch.h"
#include "launch/step.h"
#include "shims/shims.h"
#include "slurmtools/tool.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

#define LEAVE_OUT "--auto-resume=0"

struct step {
    const char *srun;
    const char *task;
    char **words; /* for Slurm's srun */
    size_t count;
    const char *obstacle; /* an option with which our program cannot be the task */
    const char *limit;
    bool left_out;
    bool has_command;
};

int launch_find_program(const char *name, char path[PATH_MAX])
{
    return launch_find_from("/proc/self/exe", "..", name, path);
}

static bool succeeds(const char *const argv[], struct fault *fault)
{
    char *output = tool_run(argv, NULL, TOOL_PATIENCE, fault);
    bool success = output != NULL;
    free(output);
    return success;
}

/* 1 if the option takes the next word, 0 if not, or -1 if srun will not say. */
static int takes_next(const char *srun, const char *option)
{
    struct fault fault;
    if (text_starts_with(option, "--") && strchr(option, '='))
        return 0;
    if (succeeds((const char *[]){ srun, option, "--version", NULL }, &fault))
        return 0;
    /* So a failure for another reason cannot put our program among the user's arguments. */
    bool lacks =
        !succeeds((const char *[]){ srun, option, NULL }, &fault) && strstr(fault.text, "--help");
    return lacks ? 1 : -1;
}

static void note_option(struct step *step, const char *option, const char *value)
{
    if (fnmatch("--@(multi|bcast|container)*", option, FNM_EXTMATCH) == 0)
        step->obstacle = option;
    if (!strcmp(option, "--time") || !strcmp(option, "-t"))
        step->limit = value;
    else if (text_starts_with(option, "--time="))
        step->limit = option + strlen("--time=");
    else if (text_starts_with(option, "-t"))
        step->limit = option + strlen("-t");
}

static bool ends_part(const char *word)
{
    return !word || !strcmp(word, ":");
}

/* Copies the options of one part of a heterogeneous step, and returns what follows them. */
static char **copy_options(struct step *step, char **at)
{
    while (!ends_part(*at) && **at == '-' && (*at)[1]) {
        char *option = *at++;
        if (!strcmp(option, LEAVE_OUT)) {
            step->left_out = true;
            continue;
        }
        step->words[step->count++] = option;
        if (!strcmp(option, "--"))
            break;
        int takes = ends_part(*at) ? 0 : takes_next(step->srun, option);
        note_option(step, option, takes > 0 ? *at : NULL);
        if (takes < 0)
            step->obstacle = option;
        if (takes > 0)
            step->words[step->count++] = *at++;
    }
    return at;
}

static void copy_words(struct step *step, char **at)
{
    while (*at) {
        at = copy_options(step, at);
        if (!ends_part(*at)) {
            step->words[step->count++] = (char *)step->task;
            step->has_command = true;
        }
        while (!ends_part(*at))
            step->words[step->count++] = *at++;
        if (*at)
            step->words[step->count++] = *at++;
    }
}

static void drop_task(struct step *step)
{
    size_t kept = 0;
    for (size_t i = 0; i < step->count; i++) {
        if (step->words[i] != step->task)
            step->words[kept++] = step->words[i];
    }
    step->words[kept] = NULL;
}

/* Slurm also takes minutes, D-H and D-H:M, which duration_parse does not. */
static void pass_limit(const char *limit)
{
    char text[64];
    const char *colon = strchr(limit, ':');
    const char *rest = !strchr(limit, '-')            ? (colon ? "" : "m")
                       : !colon                       ? ":00:00"
                       : colon == strrchr(limit, ':') ? ":00"
                                                      : "";
    text_format(text, sizeof text, "%s%s", limit, rest);
    setenv(VAR_SHIMMED, text, 1);
}

static void settle(struct step *step)
{
    if (!step->obstacle && getenv("SLURM_BCAST"))
        step->obstacle = "SLURM_BCAST";
    if (!step->obstacle && getenv("SLURM_CONTAINER"))
        step->obstacle = "SLURM_CONTAINER";
    if (step->left_out || step->obstacle)
        drop_task(step);
    /* Its programs must not save into the folder behind the coordinator's back. */
    if (step->left_out)
        step_forget_run();
    else if (step->obstacle && step->has_command)
        say("with %.80s we cannot give this srun's tasks their agents. They will not be saved "
            "unless each is started as: %s COMMAND. To leave the step out, add " LEAVE_OUT,
            step->obstacle, step->task);
    if (step->limit)
        pass_limit(step->limit);
}

int main(int argc, char **argv)
{
    static struct step step;
    static char task[PATH_MAX];
    char found[PATH_MAX];
    if (argc < 1 || launch_find_program(PROGRAM_TASK, found) < 0 || !realpath(found, task))
        return EXIT_FAILURE;
    shims_leave_path();
    if (!strchr(argv[0], '/') || files_are_same(argv[0], "/proc/self/exe"))
        argv[0] = "srun";
    if (!getenv(VAR_CONTACT))
        execute(argv);

    step = (struct step){ .srun = argv[0], .task = task };
    if (!(step.words = calloc(2 * (size_t)argc + 1, sizeof *step.words)))
        abort();
    step.words[step.count++] = argv[0];
    setenv(VAR_SHIMMED, "", 1);
    copy_words(&step, argv + 1);
    settle(&step);
    if (step.has_command)
        stay_above(step.words);
    execute(step.words);
}
