/* Searches a run's folder, level by level, for what may be checkpoints. It opens no file. */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "survey/formats.h"
#include "survey/scan.h"
#include "util/files.h"
#include "util/fresh.h"
#include "util/text.h"

#define FOLDERS_MAX 200000
#define CANDIDATES_MAX 500000
#define LINKED_MAX 1000

struct walk {
    struct scan *scan;
    struct table queue;  /* folders, with their depths */
    struct table inside; /* real paths: the run's folder, then those that its links lead to */
    bool overflowed;
};

struct entry {
    const char *leaf;
    char name[PATH_MAX]; /* relative to the run's folder */
    char path[PATH_MAX];
};

static int entry_init(struct entry *entry, const struct scan *scan, const char *parent,
                      const char *leaf)
{
    entry->leaf = leaf;
    if (text_format(entry->name, PATH_MAX, "%s%s%s", parent, *parent ? "/" : "", leaf) < 0)
        return -1;
    return files_join(entry->path, scan->dir, entry->name);
}

static bool has_pattern(const struct walk *walk)
{
    return walk->scan->pattern->count > 0;
}

static bool holds(const char *outer, const char *inner)
{
    size_t length = strcmp(outer, "/") == 0 ? 0 : strlen(outer);
    return strncmp(outer, inner, length) == 0 && (inner[length] == '/' || inner[length] == '\0');
}

/* A link to something that we search anyway is only another name for it. Of those that lead out,
 * most lead to data sets or to other runs, so only a telling name is followed. */
static bool follows_link(struct walk *walk, const struct entry *entry, bool folder)
{
    const struct pattern *pattern = walk->scan->pattern;
    char target[PATH_MAX];
    bool asked = pattern_matches(pattern, entry->name, folder);
    bool way = folder && pattern_leads_through(pattern, entry->name);
    bool telling = strcasestr(entry->leaf, "checkpoint") || strcasestr(entry->leaf, "ckpt");
    bool wanted = asked || way || telling;
    if (!wanted || !realpath(entry->path, target))
        return false;
    if (name_is_ours(basename(target)) || holds(target, walk->inside.rows[0].text))
        return false;
    for (size_t i = 0; !way && i < walk->inside.count; i++) {
        const char *root = walk->inside.rows[i].text;
        if (holds(root, target))
            return asked && strlen(target) > strlen(root) &&
                   !pattern_matches(pattern, target + strlen(root) + 1, folder);
    }
    return !folder || (walk->inside.count < LINKED_MAX && table_add(&walk->inside, target, 0) == 0);
}

static bool is_shard(const char *leaf)
{
    return strstr(leaf, "-of-") && fnmatch("*-[0-9]*-of-[0-9]*", leaf, 0) == 0;
}

/* Two quick tests, which spare most files a closer look. */
static bool may_be_temporary(const char *leaf)
{
    return strstr(leaf, "tmp") || strstr(leaf, ".temp") || strstr(leaf, ".part") ||
           text_ends_with(leaf, ".incomplete");
}

static bool may_matter(const struct walk *walk, const char *leaf)
{
    return has_pattern(walk) || kinds_may_matter(leaf) || may_be_temporary(leaf) ||
           text_ends_with(leaf, ".finished");
}

static bool wants_file(const struct walk *walk, const struct entry *entry, const struct name *name)
{
    if (strcmp(entry->leaf, "training_args.bin") == 0 || text_ends_with(entry->leaf, "-unfinished"))
        return false;
    if (has_pattern(walk))
        return pattern_matches(walk->scan->pattern, entry->name, false);
    return entry->leaf[0] != '.' && !is_shard(entry->leaf) &&
           kinds_may_be_checkpoint(entry->leaf, name);
}

/* Will this temporary file become a checkpoint? */
static bool is_save(const struct walk *walk, const struct entry *entry, const struct name *name)
{
    char final[PATH_MAX];
    text_copy(final, sizeof(final), entry->name);
    char *ending = strrchr(final, '.');
    if (ending)
        *ending = '\0';
    return formats_holds_tensors(name->family) || (name->traits & TRAITS_OF_CHECKPOINTS) ||
           pattern_matches(walk->scan->pattern, final, false);
}

static bool is_export(const char *leaf, unsigned marks)
{
    if (!(listing_mark(leaf) & MARK_MODEL))
        return false;
    return (marks & (MARK_CONFIG | MARK_TRAINER)) || !text_starts_with(leaf, "model");
}

static int add(struct walk *walk, const char *name, const struct stat *status, bool exported)
{
    if (walk->scan->count >= CANDIDATES_MAX) {
        walk->overflowed = true;
        return 0;
    }
    struct candidate *candidate = candidate_add(walk->scan, name, status);
    if (candidate)
        candidate->exported = exported;
    return candidate ? 0 : -1;
}

static void see_finished(struct scan *scan, const char *path)
{
    struct survey_marker *newest = &scan->finished;
    struct stat status;
    if (inspect_stat(scan->inspector, path, &status) < 0 ||
        (*newest->path && files_stamp(&status) <= newest->mtime_ns))
        return;
    text_copy(newest->path, sizeof(newest->path), path);
    newest->mtime_ns = files_stamp(&status);
}

static int see_file(struct walk *walk, const struct entry *entry, unsigned marks)
{
    if (text_ends_with(entry->leaf, ".finished")) {
        see_finished(walk->scan, entry->path);
        return 0;
    }
    if (!may_be_temporary(entry->leaf) && has_pattern(walk) && !wants_file(walk, entry, NULL))
        return 0;
    struct name name;
    struct stat status;
    name_read(entry->leaf, &name);
    bool temporary = name.traits & TRAIT_TEMPORARY;
    bool wanted = wants_file(walk, entry, &name) || (temporary && is_save(walk, entry, &name));
    /* A candidate is asked about if it comes to be judged. */
    if (!wanted ||
        (temporary ? inspect_stat(walk->scan->inspector, entry->path, &status)
                   : stat(entry->path, &status)) < 0 ||
        !S_ISREG(status.st_mode))
        return 0;
    if (temporary)
        return table_add(&walk->scan->temporaries, entry->path, files_stamp(&status));
    return add(walk, entry->name, &status, is_export(entry->leaf, marks));
}

static int see_folder(struct walk *walk, const struct entry *entry, int64_t depth)
{
    const struct pattern *pattern = walk->scan->pattern;
    bool shunned = entry->leaf[0] == '.' || strcmp(entry->leaf, "site-packages") == 0 ||
                   strcmp(entry->leaf, "node_modules") == 0;
    if (shunned && !pattern_matches(pattern, entry->name, true) &&
        !pattern_leads_through(pattern, entry->name))
        return 0;
    if (walk->queue.count < FOLDERS_MAX)
        return table_add(&walk->queue, entry->name, depth);
    walk->overflowed = true;
    return 0;
}

static int see_entry(struct walk *walk, struct row parent, const struct row *row, unsigned marks)
{
    struct entry entry;
    struct stat status;
    int64_t type = row->value;
    bool ignored = (type == DT_REG && !may_matter(walk, row->text)) || name_is_ours(row->text);
    if (ignored || entry_init(&entry, walk->scan, parent.text, row->text) < 0)
        return 0;
    if (type == DT_LNK && stat(entry.path, &status) == 0 &&
        follows_link(walk, &entry, S_ISDIR(status.st_mode)))
        type = IFTODT(status.st_mode);
    if (type == DT_DIR)
        return see_folder(walk, &entry, parent.value + 1);
    return type == DT_REG ? see_file(walk, &entry, marks) : 0;
}

/* Adds the files that may belong to the checkpoints found in this folder, which begin at `first`.
 */
static int see_companions(struct walk *walk, const char *folder, const struct listing *listing,
                          size_t first)
{
    struct scan *scan = walk->scan;
    size_t next = first;
    size_t end = scan->count;
    for (size_t i = 0; end > first && i < listing->entries.count; i++) {
        const struct row *row = &listing->entries.rows[i];
        if (next < end && strcmp(row->text, basename(scan->candidates[next].path)) == 0) {
            next++;
            continue;
        }
        bool known = kinds_may_matter(row->text) || strstr(row->text, ".json");
        if (row->value != DT_REG || row->text[0] == '.' || !known || is_shard(row->text) ||
            formats_is_index(row->text))
            continue;
        struct name name;
        struct entry entry;
        struct stat status;
        size_t index = scan->count;
        name_read(row->text, &name);
        if (!kinds_may_accompany(&name) || entry_init(&entry, scan, folder, row->text) < 0 ||
            stat(entry.path, &status) < 0)
            continue;
        if (add(walk, entry.name, &status, false) < 0)
            return -1;
        if (index < scan->count)
            scan->candidates[index].aside = true;
    }
    return 0;
}

/* Does it hold a series of checkpoints, although its own name or files suggest just one? */
static bool holds_series(const struct listing *listing, const struct name *own, bool marked)
{
    for (size_t i = 0; i < listing->entries.count; i++) {
        const struct row *row = &listing->entries.rows[i];
        bool folder = row->value == DT_DIR;
        if (!folder && (marked || !formats_holds_tensors(row->text)))
            continue;
        struct name name;
        name_read(row->text, &name);
        if (marked && text_starts_with(row->text, "global_step"))
            continue;
        bool counted = folder ? name_suits_folder(row->text, &name) : name.traits & TRAIT_LABELLED;
        bool other_step = counted && name.numbering.step != own->numbering.step;
        if (other_step || (!folder && (name.traits & TRAIT_LAST)))
            return true;
    }
    return false;
}

static bool holds_match(const struct walk *walk, const char *name, const struct listing *listing)
{
    for (size_t i = 0; i < listing->entries.count; i++) {
        const struct row *row = &listing->entries.rows[i];
        struct entry entry;
        if (entry_init(&entry, walk->scan, name, row->text) == 0 &&
            pattern_matches(walk->scan->pattern, entry.name, row->value == DT_DIR))
            return true;
    }
    return false;
}

/* A bare number may as well be a job's id or a seed, unless its place or its files say more. */
static bool is_bare_step(const char *name, const struct name *own, unsigned marks)
{
    if (strcmp(own->family, "#") != 0 || own->numbering.count != 1)
        return false;
    return (marks & MARK_DEFAULT) || fnmatch("*checkpoints/[0-9]*", name, 0) == 0;
}

/* CKPT+DATE and step500-unsharded could as well hold a start's saves, unless they have the parts of
 * one save and nothing numbered. */
static bool holds_one_save(const char *leaf, const struct name *own, const struct listing *listing)
{
    bool has_part = false;
    bool dated = (own->traits & TRAIT_CHECKPOINT) && (own->traits & TRAIT_DATED);
    if (!dated && !((own->traits & TRAIT_LABELLED) && text_starts_with(leaf, "step")))
        return false;
    for (size_t i = 0; i < listing->entries.count; i++) {
        struct name name;
        if (!formats_holds_tensors(listing->entries.rows[i].text))
            continue;
        name_read(listing->entries.rows[i].text, &name);
        if (name.numbering.sure)
            return false;
        has_part |= name.traits & TRAIT_PART;
    }
    return has_part;
}

static bool is_checkpoint(const struct walk *walk, const char *name, const struct listing *listing)
{
    struct name own;
    const char *leaf = basename(name);
    bool marked = layouts_marks_suffice(listing->marks);
    name_read(leaf, &own);
    if (has_pattern(walk))
        return *name && pattern_matches(walk->scan->pattern, name, true) &&
               (own.numbering.count > 0 || !holds_match(walk, name, listing));
    if (strstr(leaf, ".orbax-checkpoint-tmp"))
        return true;
    bool unfinished =
        (own.traits & TRAIT_TEMPORARY) && (own.traits & (TRAIT_CHECKPOINT | TRAIT_LABELLED));
    bool named = name_suits_folder(leaf, &own) || is_bare_step(name, &own, listing->marks) ||
                 holds_one_save(leaf, &own, listing) || unfinished;
    if (named == marked)
        return named;
    return !holds_series(listing, &own, marked);
}

static int search(struct walk *walk, struct row folder, const char *path,
                  const struct listing *listing)
{
    struct stat status;
    if (folder.value > 0 && (listing->marks & (MARK_RUN | MARK_ENVIRONMENT)))
        return 0;
    if (is_checkpoint(walk, folder.text, listing))
        return stat(path, &status) < 0 ? 0 : add(walk, folder.text, &status, false);
    size_t first = walk->scan->count;
    for (size_t i = 0; folder.value < DEPTH_MAX && i < listing->entries.count; i++)
        if (see_entry(walk, folder, &listing->entries.rows[i], listing->marks) < 0)
            return -1;
    return see_companions(walk, folder.text, listing, first);
}

static int visit(struct walk *walk, struct row folder)
{
    char path[PATH_MAX];
    struct listing listing = { 0 };
    int result = files_join(path, walk->scan->dir, folder.text);
    if (result == 0)
        result = listing_read(path, &walk->scan->budget, &listing);
    if (result == 0 || errno == E2BIG) {
        result = search(walk, folder, path, &listing);
    } else if (folder.value > 0 && errno != ENOMEM) {
        if (errno != ENOENT && errno != ENOTDIR)
            notes_add(walk->scan, "cannot look for checkpoints in %s: %s", path, strerror(errno));
        result = 0;
    }
    table_clear(&listing.entries);
    return result;
}

static int visit_all(struct walk *walk)
{
    char root[PATH_MAX];
    fresh_path(walk->scan->dir);
    if (!realpath(walk->scan->dir, root))
        return errno == ENOENT ? 0 : -1;
    if (table_add(&walk->inside, root, 0) < 0 || table_add(&walk->queue, "", 0) < 0)
        return -1;
    for (size_t i = 0; i < walk->queue.count && walk->scan->budget >= 0; i++)
        if (visit(walk, walk->queue.rows[i]) < 0)
            return -1;
    return 0;
}

int walk_folder(struct scan *scan, struct fault *fault)
{
    struct walk walk = { .scan = scan };
    scan->budget = ENTRIES_MAX;
    int result = visit_all(&walk);
    if (result < 0)
        fault_errno(fault, "cannot look for checkpoints in %s", scan->dir);
    else if (walk.overflowed || scan->budget < 0)
        notes_add(scan,
                  "%s has too many files to search them all; give --ckpt-dir a folder of the "
                  "run's own",
                  scan->dir);
    table_clear(&walk.queue);
    table_clear(&walk.inside);
    return result;
}
