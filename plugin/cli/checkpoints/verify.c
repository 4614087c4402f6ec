/* `autoresume verify JOB|DIR`: reads our checkpoints in a folder, and compares their digests. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/base/output.h"
#include "cli/checkpoints/target.h"
#include "cli/lookup/below.h"
#include "cli/lookup/by_owner.h"
#include "store/base/names.h"
#include "store/digests.h"
#include "util/fresh.h"
#include "util/text.h"

static void print_intact(const char *name, const struct store_entry *entry,
                         const struct digests_tally *tally)
{
    if (entry->bytes > 0 && tally->checked == 0)
        output_line("%s: unchecked: it has no digests", name);
    else if (tally->checked < tally->total)
        output_line("%s: partly checked: %s of %s has no digest", name,
                    text_size(tally->total - tally->checked).text, text_size(tally->total).text);
    else
        output_line("%s: intact (%s)", name, text_size(tally->total).text);
}

static int verify_one(const struct store_entry *entry, const char *name)
{
    struct digests_tally tally = { 0 };
    char reason[REASON_SIZE];
    text_copy(reason, sizeof reason, entry->reason);
    int intact = entry->whole ? digests_check(entry->path, NEVER, &tally, reason) : 0;
    int error = errno;
    if (intact > 0) {
        print_intact(name, entry, &tally);
        return STATUS_OK;
    }
    if (fresh_stat(AT_FDCWD, entry->path, &(struct stat){ 0 }, 0) < 0 && errno == ENOENT) {
        output_line("%s: unchecked: it has just been moved or deleted", name);
        return STATUS_OK;
    }
    if (intact == 0) {
        output_line("%s: damaged: %s", name, reason);
        return STATUS_NO;
    }
    output_line("%s: unchecked: cannot read %s: %s", name, *reason ? reason : "it",
                strerror(error));
    return STATUS_TROUBLE;
}

struct totals {
    size_t top_length;
    size_t count;
};

static int verify_folder(void *context, const char *dir)
{
    struct totals *totals = context;
    struct store_listing listing;
    struct fault fault;
    if (store_list(dir, &listing, &fault) < 0)
        return COMPLAIN(STATUS_TROUBLE, "%s", fault.text);
    int status = STATUS_OK;
    for (size_t i = 0; i < listing.count; i++) {
        const struct store_entry *entry = &listing.entries[i];
        status = status_worse(status, verify_one(entry, entry->path + totals->top_length + 1));
        (void)fflush(stdout);
    }
    totals->count += listing.count;
    store_list_free(&listing);
    return status_worse(status, below_each(dir, verify_folder, totals));
}

static int verify(const struct arguments *arguments)
{
    char dir[PATH_MAX];
    int status = target_find(arguments->path, dir);
    if (status != STATUS_OK)
        return status;
    struct totals totals = { .top_length = strlen(dir) };
    status = verify_folder(&totals, dir);
    if (status != STATUS_OK || totals.count > 0)
        return status;
    if (name_to_step(name_last(dir)) >= 0)
        return COMPLAIN(STATUS_USAGE, "%s is one checkpoint; give the run's folder, which holds it",
                        dir);
    return COMPLAIN(STATUS_NO,
                    "%s has no checkpoint of autoresume's; autoresume list judges other programs'",
                    dir);
}

static int run_verify(int argc, char **argv)
{
    return by_owner_run_command(argc, argv, "folder or job id", 0, verify);
}

const struct command command_verify = {
    "verify",
    "JOB|DIR",
    run_verify,
    "Read autoresume's checkpoints in a folder, and compare their digests",
    "It changes nothing. Exits 1 if one is damaged or there is none, and 3 if one cannot be\n"
    "read.\n",
};
