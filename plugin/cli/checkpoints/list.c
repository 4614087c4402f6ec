/* `autoresume list JOB|DIR`: shows every checkpoint in a folder, with its verdict. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/base/arguments.h"
#include "cli/base/command.h"
#include "cli/base/output.h"
#include "cli/lookup/by_owner.h"
#include "cli/lookup/inventory.h"
#include "util/say.h"
#include "util/text.h"

#define WIDTH_MAX 60
#define ROW "%c %-*s  %9s  %10s  %-19s  %s"

static int name_width(const struct inventory *inventory)
{
    size_t width = strlen("CHECKPOINT");
    for (size_t i = 0; i < inventory->count; i++) {
        size_t length = strlen(inventory->items[i].checkpoint.name);
        if (length > width && length <= WIDTH_MAX)
            width = length;
    }
    return (int)width;
}

static void print_row(const struct item *item, bool latest, int width)
{
    const struct survey_checkpoint *checkpoint = &item->checkpoint;
    char line[2 * PATH_MAX];
    char step[24] = "-";
    if (checkpoint->step >= 0)
        text_format(step, sizeof(step), "%" PRId64, checkpoint->step);
    text_format(line, sizeof(line), ROW "%s%s%s", latest ? '*' : ' ', width, checkpoint->name, step,
                text_size(checkpoint->bytes).text, output_local(checkpoint->mtime_ns).text,
                survey_verdict_name(checkpoint->verdict), item->kept ? ", kept" : "",
                *checkpoint->reason ? ": " : "", checkpoint->reason);
    text_make_printable(line);
    puts(line);
}

static void print_table(const struct inventory *inventory)
{
    int width = name_width(inventory);
    if (inventory->count > 0)
        printf(ROW "\n", ' ', width, "CHECKPOINT", "STEP", "SIZE", "SAVED", "VERDICT");
    for (size_t i = 0; i < inventory->count; i++)
        print_row(&inventory->items[i], &inventory->items[i] == inventory->latest, width);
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
