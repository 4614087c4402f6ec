/* `autoresume list JOB|DIR`: shows every checkpoint in a folder, with its verdict. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/base/arguments.h"
#include "cli/base/columns.h"
#include "cli/base/command.h"
#include "cli/base/output.h"
#include "cli/lookup/by_owner.h"
#include "cli/lookup/inventory.h"
#include "util/say.h"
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
    char step[24] = "-";
    text_format(name, sizeof name, "%c %s", latest ? '*' : ' ', checkpoint->name);
    if (checkpoint->step >= 0)
        text_format(step, sizeof step, "%" PRId64, checkpoint->step);
    text_format(verdict, sizeof verdict, "%s%s%s%s", survey_verdict_name(checkpoint->verdict),
                item->kept ? ", kept" : "", *checkpoint->reason ? ": " : "", checkpoint->reason);
    columns_add(table, (const char *[]){ name, step, text_size(checkpoint->bytes).text,
                                         output_local(checkpoint->mtime_ns).text, verdict });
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
    inventory_say_notes(inventory);
    if (!inventory->latest)
        inventory_say_none(inventory);
}

static int print_json(const struct inventory *inventory)
{
    const struct item *latest = inventory->latest;
    json_object *root = json_object_new_object();
    json_object *checkpoints = root ? json_object_new_array() : NULL;
    if (!checkpoints) {
        json_object_put(root);
        say("cannot list %s: out of memory", inventory->dir);
        return STATUS_TROUBLE;
    }
    for (size_t i = 0; i < inventory->count; i++)
        json_object_array_add(checkpoints, inventory_item_json(&inventory->items[i]));
    json_object_object_add(root, "dir", output_string(inventory->dir));
    json_object_object_add(root, "latest", latest ? output_string(latest->checkpoint.path) : NULL);
    json_object_object_add(root, "checkpoints", checkpoints);
    json_object_object_add(root, "notes", json_object_get(inventory->notes));
    output_json(root);
    return STATUS_OK;
}

static int list(const struct arguments *arguments)
{
    struct inventory inventory;
    int status = inventory_of_run(arguments->path, arguments->pattern, true, &inventory);
    if (status == STATUS_OK && arguments->json)
        status = print_json(&inventory);
    else if (status == STATUS_OK)
        print_table(&inventory);
    inventory_free(&inventory);
    return status;
}

static int run_list(int argc, char **argv)
{
    struct arguments arguments;
    if (arguments_read(argc, argv, "folder or job id", TAKES_JSON | TAKES_PATTERN, &arguments) < 0)
        return STATUS_USAGE;
    return by_owner_run_one(&arguments, list);
}

const struct command command_list = {
    "list",
    "JOB|DIR [--json] [--ckpt-pattern=GLOB]",
    run_list,
    "List a folder's checkpoints, newest first, and whether each is whole",
    JSON_HELP PATTERN_HELP,
};
