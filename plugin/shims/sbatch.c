/* The sbatch that a command under `autoresume run` finds first. A job that it submits inherits
 * nothing from this one. Runs as the job's user. */
#include <stdlib.h>

#include "launch/step.h"
#include "nested/resubmit.h"
#include "shims/shims.h"

int launch_find_program(const char *name, char path[PATH_MAX])
{
    return launch_find_from("/proc/self/exe", "..", name, path);
}

int main(int argc, char **argv)
{
    if (argc < 1 || resubmit_is_needless())
        return EXIT_SUCCESS;
    step_forget_run();
    unsetenv("SLURM_OPEN_MODE");
    shims_leave_path();
    argv[0] = "sbatch";
    execute(argv);
}
