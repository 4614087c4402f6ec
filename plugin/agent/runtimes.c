/* The runtimes and tools that catch a signal for ends of their own, whatever program they run. In
 * /proc that looks like a handler that saves. Runs as the job's user. */
#include <signal.h>

#include "agent/edge.h"
#include "config/values.h"
#include "util/say.h"
#include "util/text.h"

#define USR1 SIGNAL_BIT(SIGUSR1)
#define USR2 SIGNAL_BIT(SIGUSR2)

/* A site may make any signal the default, so these are not only about USR1. */
static const struct runtime {
    uint64_t signals;
    const char *executable; /* patterns, as programs_match takes them */
    const char *program;
    bool (*is_in)(pid_t pid); /* recognises it under any other name; or NULL */
    const char *use;
} runtimes[] = {
    { USR1, "@(node|nodejs|electron|deno|bun)", "*", node_is_in,
      "Node.js and its kin keep it to open a debugger, which any user of the node could enter" },
    { SIGNAL_BIT(SIGPWR), "bun", "*", NULL, "Bun keeps it to stop its threads" },
    { USR1, "beam?(.smp)", "*", NULL, "Erlang keeps it to dump its state and halt" },
    { USR1 | USR2, "R", "*", NULL, "R keeps it to overwrite .RData and quit" },
    { USR1 | USR2, "julia", "*", NULL, "Julia keeps it for its profiler and its threads" },
    { USR2 | SIGNAL_BIT(SIGQUIT), "java", "*", NULL, "Java keeps it to stop or list its threads" },
    { USR1, PROGRAMS_MAKE, "*", NULL, "make keeps it to switch its debugging output" },
    { USR1 | USR2, PROGRAMS_PERL, "parallel", NULL, "GNU parallel keeps it to show its progress" },
    { USR1, "python*", "@(jupyter?([-_])@(lab|notebook|server)|notebook)", NULL,
      "Jupyter keeps it to print its address, which holds its token" },
    { USR1 | USR2, "python*", "gunicorn?(:*)", NULL,
      "Gunicorn keeps it to reopen its logs or restart" },
};

static bool is_running(const struct process *process, const struct runtime *runtime)
{
    return programs_match(process, runtime->executable, runtime->program) ||
           (runtime->is_in && runtime->is_in(process->id.pid));
}

/* Says so, once for each kind. */
bool host_keeps_signal(const struct process *process, int signal, const char *node)
{
    static bool said[COUNT_OF(runtimes)];
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        if (!(runtimes[i].signals & SIGNAL_BIT(signal)) || !is_running(process, &runtimes[i]))
            continue;
        char name[PROGRAM_NAME_MAX];
        host_name_program(process->id.pid, name);
        if (!said[i])
            say("%s (pid %d on %s) does not get SIG%s: %s. Only if that program saves on it, give "
                "--ckpt-signal=%s",
                name, process->id.pid, node, signal_name(signal), runtimes[i].use,
                signal_name(signal));
        said[i] = true;
        return true;
    }
    return false;
}
