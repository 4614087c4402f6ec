/* Recognises the runtimes and tools that catch a signal for ends of their own, whatever program
 * they run. In /proc that looks like a handler that saves. Runs as the job's user. */
#include <string.h>

#include "agent/edge.h"
#include "config/values.h"
#include "util/say.h"

static bool is_running(const struct process *process, const struct recipe_command *command,
                       const struct recipe *runtime)
{
    return recipe_matches(runtime, command) ||
           (!strcmp(runtime->name, "node") && node_is_in(process->id.pid));
}

/* Says so, once for each kind. */
bool host_keeps_signal(const struct process *process, int signal, const char *node)
{
    static bool said[RECIPES_MAX];
    const struct recipes *recipes = recipes_table();
    const struct recipe_command *command = programs_read_command(process);
    for (size_t i = 0; i < recipes->count; i++) {
        const struct recipe *runtime = &recipes->at[i];
        if (!recipe_keeps(runtime, signal) || !is_running(process, command, runtime))
            continue;
        const char *why = runtime->value[RECIPE_WHY];
        if (!said[i])
            say("%s (pid %d on %s) does not get SIG%s: %s. Only if that program saves on it, give "
                "--ckpt-signal=%s",
                command->program, process->id.pid, node, signal_name(signal),
                *why ? why : "its recipe says that it keeps it", signal_name(signal));
        said[i] = true;
        return true;
    }
    return false;
}
