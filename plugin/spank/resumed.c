/* Runs as the user, in sbatch. */
#include "spank/resumed.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "config/options.h"
#include "launch/resuming.h"
#include "spank/command.h"
#include "util/say.h"

static char origin[PATH_MAX];

/* The command gives the task and the folder first, in that order. */
static void check_option(void *context, const struct typed_option *option)
{
    bool *has_folder = context;
    bool is_folder = !strcmp(option->name, option_rows[OPTION_DIR].name);
    if (*has_folder && (is_folder || !strcmp(option->name, "array"))) {
        say("a run is resumed on its own folder, so leave out --%s; to branch off, give sbatch "
            "another --ckpt-dir, and --ckpt-from=PATH",
            option->name);
        exit(EXIT_FAILURE);
    }
    *has_folder |= is_folder;
}

void resumed_check(void)
{
    const char *script = getenv(VAR_RESUMED_SCRIPT);
    bool has_folder = false;
    if (!script)
        return;
    char *const *rest = command_each_option(check_option, &has_folder);
    if (rest && strcmp(*rest ? *rest : "", script) != 0) {
        say("the further options have a word that is no option, or lack a value; write each as "
            "--NAME=VALUE. The script and its arguments are the run's own");
        exit(EXIT_FAILURE);
    }
    if (getenv(VAR_RESUMED_ORIGIN))
        text_copy(origin, sizeof origin, getenv(VAR_RESUMED_ORIGIN));
    unsetenv(VAR_RESUMED_SCRIPT);
    unsetenv(VAR_RESUMED_ORIGIN);
}

const char *resumed_origin(void)
{
    return *origin ? origin : NULL;
}
