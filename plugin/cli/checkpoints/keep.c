/* `autoresume keep PATH`: protects one of our checkpoints from pruning. */
#include <errno.h>

#include "cli/base/command.h"
#include "cli/lookup/by_owner.h"
#include "store/store.h"
#include "util/say.h"

static int keep(const struct arguments *arguments)
{
    struct fault fault;
    if (store_keep(arguments->path, &fault) == 0) {
        say("%s will not be pruned", arguments->path);
        return STATUS_OK;
    }
    say("%s", fault.text);
    if (errno == EINVAL)
        say("autoresume never deletes another program's checkpoint, but that program may; to be "
            "safe, copy it");
    return errno == EINVAL || errno == ENOENT ? STATUS_NO : STATUS_TROUBLE;
}

static int run_keep(int argc, char **argv)
{
    return by_owner_run_command(argc, argv, "checkpoint", 0, keep);
}

const struct command command_keep = {
    "keep",
    "PATH",
    run_keep,
    "Protect one of autoresume's checkpoints from pruning",
    "PATH is a folder such as DIR/step-000000120, or DIR/latest.\n",
};
