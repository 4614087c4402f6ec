/* Finds and starts programs as the job would. Runs as the user. */
#include "launch/job_programs.h"

#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "launch/gpu_variables.h"
#include "launch/launch.h"
#include "util/files.h"

#define USUAL_PATH "/usr/local/bin:/usr/bin:/bin"

/* The preflight has it under its own name. */
static const char *job_path(void)
{
    const char *path = getenv(GPU_VARIABLE_PREFIX "PATH");
    path = path ? path : getenv("PATH");
    return path ? path : USUAL_PATH;
}

bool job_programs_can_run(const char *path)
{
    struct stat status;
    return *path == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           access(path, X_OK) == 0;
}

bool job_programs_find(const char *name, char path[PATH_MAX])
{
    return files_search(job_path(), name, job_programs_can_run, path) ||
           files_search(USUAL_PATH, name, job_programs_can_run, path);
}

void job_environment_add(struct job_environment *environment, const char *name, const char *value)
{
    char *variable;
    bool fits = environment->count + 1 < COUNT_OF(environment->variables);
    if (value && fits && asprintf(&variable, "%s=%s", name, value) >= 0)
        environment->variables[environment->count++] = variable;
}

void job_environment_free(struct job_environment *environment)
{
    while (environment->count > 0)
        free(environment->variables[--environment->count]);
}

void job_environment_begin(struct job_environment *environment)
{
    static const char *const inherited[] = { "SLURM_CONF", "SLURM_CONF_SERVER", "TZ" };
    char room[4096];
    struct passwd entry;
    struct passwd *user = NULL;
    getpwuid_r(getuid(), &entry, room, sizeof room, &user);
    const char *home = *launch_value(LAUNCH_HOME) || !user ? getenv(LAUNCH_HOME) : user->pw_dir;
    *environment = (struct job_environment){ 0 };
    job_environment_add(environment, "HOME", home);
    job_environment_add(environment, "USER", user ? user->pw_name : NULL);
    job_environment_add(environment, "LOGNAME", user ? user->pw_name : NULL);
    job_environment_add(environment, "PATH", job_path());
    job_environment_add(environment, "LD_LIBRARY_PATH",
                        getenv(GPU_VARIABLE_PREFIX "LD_LIBRARY_PATH"));
    for (size_t i = 0; i < COUNT_OF(inherited); i++)
        job_environment_add(environment, inherited[i], getenv(inherited[i]));
}
