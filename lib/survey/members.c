/* Judges every file in a checkpoint that is a folder. */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "survey/formats.h"
#include "survey/scan.h"
#include "util/files.h"
#include "util/text.h"

struct search {
    struct scan *scan;
    struct candidate *candidate;
    struct extent *extent;
    struct table queue; /* subfolders, each ending in a slash, with their depths */
    size_t whole;
};

/* Either one .metadata covers all ranks, or each rank has its own. */
static void require_metadata(const struct table *entries, const char *folder, const char *data,
                             struct finding *finding)
{
    char own[NAME_MAX + 1];
    text_format(own, sizeof(own), "__%.*s.metadata", (int)strcspn(data + 2, "_"), data + 2);
    if (table_find(entries, ".metadata") || table_find(entries, own))
        return;
    bool by_rank = table_match(entries, "__*.metadata");
    finding_torn(finding, "%s%s is missing", folder, by_rank ? own : ".metadata");
}

static void require_companions(const struct listing *listing, const char *folder,
                               struct finding *finding)
{
    const struct table *entries = &listing->entries;
    bool indexed = (listing->marks & MARK_DISTCP) || table_match(entries, "*.index.json");
    for (size_t i = 0; i < entries->count && finding->verdict != SURVEY_TORN; i++) {
        const char *leaf = entries->rows[i].text;
        unsigned mark = listing_mark(leaf);
        if (mark & MARK_DISTCP)
            require_metadata(entries, folder, leaf, finding);
        else if (!indexed && (mark & MARK_MODEL) && strstr(leaf, "-of-"))
            finding_torn(finding, "the index of %s%s is missing", folder, leaf);
    }
}

static void see_file(struct search *search, const char *name, const char *path,
                     const struct stat *status)
{
    struct finding *finding = search->candidate->finding;
    const char *leaf = basename(name);
    inspect_add(search->extent, status);
    if (table_add(&search->candidate->members, name, 0) < 0)
        finding_doubt(finding, "it cannot be read (%s)", strerror(errno));
    finding->optimizer |= strstr(name, "optim") != NULL;
    if (search->candidate->unmarked && text_ends_with(leaf, ".tmp"))
        finding_torn(finding, "%s is still there", name);
    if (!formats_worth_opening(leaf))
        return;
    struct finding part;
    inspect_file(search->scan->inspector, path, status, &part, NULL);
    inspect_merge(finding, name, &part);
    search->whole +=
        part.verdict == SURVEY_WHOLE &&
        (part.generic ? kinds_is_plain_state(leaf) : part.weights || formats_holds_tensors(leaf));
}

static void see_member(struct search *search, struct row folder, const struct row *row)
{
    struct finding *finding = search->candidate->finding;
    char name[PATH_MAX];
    char path[PATH_MAX];
    struct stat status;
    bool deeper = row->value == DT_DIR;
    bool fits =
        text_format(name, sizeof(name), "%s%s%s", folder.text, row->text, deeper ? "/" : "") == 0 &&
        files_join(path, search->candidate->path, name) == 0;
    if (!fits || (deeper && folder.value >= DEPTH_MAX)) {
        finding_doubt(finding, "it is nested too deeply to check");
    } else if (deeper) {
        if (strstr(row->text, ".orbax-checkpoint-tmp"))
            finding_torn(finding, "%s is still there", name);
        if (table_add(&search->queue, name, folder.value + 1) < 0)
            finding_doubt(finding, "it cannot be read (%s)", strerror(errno));
    } else if (inspect_stat(search->scan->inspector, path, &status) == 0 &&
               S_ISREG(status.st_mode)) {
        see_file(search, name, path, &status);
    } else if (formats_worth_opening(row->text)) {
        finding_torn(finding, "%s is not a file that can be read", name);
    }
}

static void see_folder(struct search *search, struct row folder)
{
    char path[PATH_MAX];
    struct listing listing = { 0 };
    struct finding *finding = search->candidate->finding;
    if (files_join(path, search->candidate->path, folder.text) < 0 ||
        listing_read(path, &search->scan->budget, &listing) < 0) {
        finding_doubt(finding, "it cannot be read (%s)",
                      errno == E2BIG ? "too many files" : strerror(errno));
    } else {
        table_sort(&listing.entries);
        require_companions(&listing, folder.text, finding);
        for (size_t i = 0; i < listing.entries.count; i++)
            see_member(search, folder, &listing.entries.rows[i]);
    }
    table_clear(&listing.entries);
}

size_t members_judge(struct scan *scan, struct candidate *candidate, struct extent *extent)
{
    struct search search = { .scan = scan, .candidate = candidate, .extent = extent };
    see_folder(&search, (struct row){ "", 0 });
    for (size_t i = 0; i < search.queue.count; i++)
        see_folder(&search, search.queue.rows[i]);
    table_clear(&search.queue);
    table_sort(&candidate->members);
    return search.whole;
}
