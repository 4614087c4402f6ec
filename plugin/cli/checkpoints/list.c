/* `autoresume list JOB|DIR`: shows every checkpoint in a folder, with its verdict. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/base/columns.h"
#include "cli/base/command.h"
#include "cli/base/output.h"
#include "cli/lookup/by_owner.h"
#include "cli/lookup/inventory.h"
#include "util/text.h"

/* Padded, so that the columns stay put as a run grows. */
static const char *const HEADINGS[] = { "  CHECKPOINT", "     STEP", "      SIZE",
                                        "SAVED",        "VERDICT",   NULL };
#define FLUSH_RIGHT (1 << 1 | 1 << 2)

static void add_row(struct libscols_table *table, const struct item *item, bool latest)
{
    const struct survey_checkpoint *checkpoint = &item->checkpoint;
    char name[PATH_MAX + 2];
    char verdict[PATH_MAX];
    struct cell step = checkpoint->step < 0 ? cell_of("-") : cell_of("%" PRId64, checkpoint->step);
    text_format(name, sizeof name, "%c %s", latest ? '*' : ' ', checkpoint->name);
    text_format(verdict, sizeof verdict, "%s%s%s%s", survey_verdict_name(checkpoint->verdict),
                item->kept ? ", kept" : "", *checkpoint->reason ? ": " : "", checkpoint->reason);
    columns_add(table,
                (const char *[]){ name, step.text, text_size(checkpoint->bytes).text,
                                  output_local(checkpoint->mtime_ns / NANOSECONDS_PER_MSEC).text,
                                  verdict });
}

static void print_table(const struct inventory *inventory)
{
    struct libscols_table *table = columns_new(HEADINGS, FLUSH_RIGHT);
    for (size_t i = 0; i < inventory->count; i++)
        add_row(table, &inventory->items[i], &inventory->items[i] == inventory->latest);
    char *text = columns_render(table);
    if (inventory->count > 0)
        puts(text);
    free(text);
    columns_free(table);
    fflush(stdout);
    inventory_explain(inventory);
}

static void print_json(const struct inventory *inventory)
{
    const struct item *latest = inventory->latest;
    json_object *root = output_object();
    output_put(root, "dir", output_string(inventory->dir));
    output_put(root, "latest", latest ? output_string(latest->checkpoint.path) : NULL);
    json_object *checkpoints = output_put(root, "checkpoints", output_array());
    for (size_t i = 0; i < inventory->count; i++)
        output_put(checkpoints, NULL, inventory_item_json(&inventory->items[i]));
    output_put(root, "notes", json_object_get(inventory->notes));
    output_json(root);
}

static int report(const struct inventory *inventory, bool json)
{
    (json ? print_json : print_table)(inventory);
    return STATUS_OK;
}

static int list(const struct arguments *arguments)
{
    return inventory_show(arguments, true, report);
}

static int run_list(int argc, char **argv)
{
    return by_owner_run_command(argc, argv, "folder or job id", TAKES_JSON | TAKES_PATTERN, list);
}

const struct command command_list = {
    "list",
    "JOB|DIR [--json] [--ckpt-pattern=GLOB]",
    run_list,
    "List a folder's checkpoints, newest first, and whether each is whole",
    JSON_HELP PATTERN_HELP,
};
