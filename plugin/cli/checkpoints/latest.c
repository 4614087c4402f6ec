/* `autoresume latest JOB|DIR`: prints the checkpoint that a job would resume from. */
#include <stdio.h>

#include "cli/base/command.h"
#include "cli/base/output.h"
#include "cli/lookup/by_owner.h"
#include "cli/lookup/inventory.h"

static int report(const struct inventory *inventory, bool json)
{
    const struct item *latest = inventory->latest;
    inventory_explain(inventory);
    if (json)
        output_json(latest ? inventory_item_json(latest) : NULL);
    else if (latest)
        puts(latest->checkpoint.path);
    return latest ? STATUS_OK : STATUS_NO;
}

static int find_latest(const struct arguments *arguments)
{
    return inventory_show(arguments, false, report);
}

static int run_latest(int argc, char **argv)
{
    return by_owner_run_command(argc, argv, "folder or job id", TAKES_JSON | TAKES_PATTERN,
                                find_latest);
}

const struct command command_latest = {
    "latest",
    "JOB|DIR [--json] [--ckpt-pattern=GLOB]",
    run_latest,
    "Print the checkpoint that a job would resume from",
    JSON_HELP PATTERN_HELP "\nExits 1 if there is none. Skipped checkpoints are explained on "
                           "standard error.\n",
};
