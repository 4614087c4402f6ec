/* autoresume-task COMMAND: what our srun starts as each task. It needs libc only, as the agent
 * does. Runs as the job's user. */
#include <stdlib.h>

#include "launch/starter.h"
#include "shims/shims.h"
#include "util/say.h"

int launch_find_program(const char *name, char path[PATH_MAX])
{
    return launch_find_from("/proc/self/exe", ".", name, path);
}

int main(int argc, char **argv)
{
    if (argc >= 2)
        task_execute(argv + 1);
    say("this program starts the tasks of a job under autoresume run; see autoresume run --help");
    return EXIT_FAILURE;
}
