/* Runs sbatch, with no shell, from where the run was first submitted. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/resume/resume.h"
#include "launch/resuming.h"

static _Noreturn void become_sbatch(const struct resumption *resumption, int output)
{
    const char *dir = resumption_dir(resumption);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (chdir(dir) < 0 || dup2(output, STDOUT_FILENO) < 0 || dup2(nothing, STDIN_FILENO) < 0)
        _exit(COMPLAIN(STATUS_TROUBLE, "cannot start sbatch in %s: %s", dir, strerror(errno)));
    setenv("PWD", dir, 1);
    variables_restore_options(resumption);
    setenv(VAR_RESUMED_SCRIPT, resumption->script_path, 1);
    setenv(VAR_RESUMED_ORIGIN, resumption->origin.script, 1);
    struct command_line line = command_build(resumption, resumption->script_path);
    execvp(line.words.at[0], (char *const *)line.words.at);
    _exit(COMPLAIN(STATUS_TROUBLE, "cannot run sbatch: %s; resume the run on a login node",
                   strerror(errno)));
}

/* Line by line, since with --wait the job's id comes long before the end. Returns whether it has
 * come. */
static bool pass_on(struct resumption *resumption, int input)
{
    FILE *output = vector_need(fdopen(input, "r"));
    char *line = NULL;
    bool has_job = false;
    for (size_t room = 0; getline(&line, &room, output) > 0;) {
        if (!has_job && (has_job = once_note(resumption, line)))
            script_clear(resumption);
        fputs(line, stdout);
        fflush(stdout);
    }
    free(line);
    fclose(output);
    return has_job;
}

int submit_run(struct resumption *resumption)
{
    int ends[2];
    int status = -1;
    fflush(stdout);
    signal(SIGCHLD, SIG_DFL);
    pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0)
        return COMPLAIN(STATUS_TROUBLE, "cannot start sbatch: %s", strerror(errno));
    if (child == 0)
        become_sbatch(resumption, ends[1]);
    close(ends[1]);
    bool has_job = pass_on(resumption, ends[0]);
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (status == 0)
        return STATUS_OK;
    if (!has_job)
        say("sbatch has failed, so job %s's run is not resumed", resumption->run->where.label);
    return status == W_EXITCODE(STATUS_TROUBLE, 0) ? STATUS_TROUBLE : STATUS_REFUSED;
}
