/* Groups the files of each save, and doubts a save that is torn in one of them or lacks one. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "survey/scan.h"
#include "util/text.h"

#define PAIRS_MAX 300000
#define TOGETHER (600 * NANOSECONDS) /* at the most */
#define TRAITS_APART (TRAIT_BEST | TRAIT_WRECK)

static bool is_part(const struct candidate *candidate)
{
    return candidate->aside || offer_is_part(candidate);
}

static bool is_complete(const struct candidate *candidate)
{
    return candidate->finding->optimizer && !candidate->finding->modelless;
}

/* Without a number, little but a part can be told to belong to another file. */
static bool may_join(const struct candidate *candidate)
{
    return candidate->numbering.count > 0 || is_part(candidate) ||
           ((candidate->traits & TRAIT_LAST) && !candidate->finding->optimizer);
}

static int compare_numbers(const struct candidate *a, const struct candidate *b)
{
    if (a->numbering.count != b->numbering.count)
        return a->numbering.count < b->numbering.count ? 1 : -1;
    int order = name_compare(&b->numbering, &a->numbering);
    return order || a->numbering.count > 0 ? order : candidate_compare_folders(a, b);
}

static int by_number(const void *left, const void *right)
{
    const struct candidate *a = *(struct candidate *const *)left;
    const struct candidate *b = *(struct candidate *const *)right;
    int order = compare_numbers(a, b);
    return order ? order : may_join(b) - may_join(a);
}

/* The last folder of its name, which has no slash if there is none. */
static const char *folder_of(const struct candidate *candidate)
{
    const char *name = candidate->shown.name;
    const char *leaf = basename(name);
    const char *slash = leaf > name ? memrchr(name, '/', (size_t)(leaf - 1 - name)) : NULL;
    return slash ? slash + 1 : name;
}

/* Is `state` in a folder such as optimizers/ or training_states/, beside that of `weights`? */
static bool is_next_door(const struct candidate *weights, const struct candidate *state)
{
    if (weights->finding->optimizer || !(is_part(state) || state->finding->modelless))
        return false;
    const char *folder = folder_of(state);
    size_t above = (size_t)(folder - state->shown.name);
    if (!strchr(folder, '/') || folder_of(weights) != weights->shown.name + above ||
        strncmp(weights->shown.name, state->shown.name, above) != 0)
        return false;
    char text[NAME_MAX + 1];
    struct name name;
    text_format(text, sizeof(text), "%.*s", (int)strcspn(folder, "/"), folder);
    name_read(text, &name);
    return (name.traits & (TRAIT_PART | TRAIT_MODEL)) && !strpbrk(text, "0123456789");
}

/* The two have the same numbers. */
static bool may_belong(const struct candidate *holder, const struct candidate *other)
{
    if (holder == other || ((holder->traits ^ other->traits) & TRAITS_APART) ||
        holder->numbering.variant != other->numbering.variant ||
        holder->numbering.version != other->numbering.version ||
        candidate_same_family(holder, other))
        return false;
    if (holder->numbering.count == 0)
        return is_part(other) || (may_join(holder) && !is_complete(holder));
    return candidate_compare_folders(holder, other) == 0 || is_next_door(holder, other) ||
           is_next_door(other, holder);
}

static int64_t time_between(const struct candidate *a, const struct candidate *b)
{
    return llabs(a->shown.mtime_ns - b->shown.mtime_ns);
}

/* Two programs may reach the same numbers, but not sooner than either saves again. */
static bool belongs(const struct scan *scan, const struct candidate *holder,
                    const struct candidate *mate)
{
    int64_t most = TOGETHER;
    if (holder->place > 0)
        most = MIN(most, time_between(holder, holder - 1));
    if (holder + 1 < scan->candidates + scan->count && holder[1].place > 0)
        most = MIN(most, time_between(holder, holder + 1));
    return is_part(mate) || holder->finding->modelless || time_between(holder, mate) <= most;
}

static int add_mate(struct candidate *holder, struct candidate *mate)
{
    struct candidate **mates = table_grow(holder->mates, &holder->mate_room, holder->mate_count,
                                          sizeof(struct candidate *));
    if (!mates)
        return -1;
    holder->mates = mates;
    mates[holder->mate_count++] = mate;
    return 0;
}

/* The highest numbers come first, so that it is old saves which stay apart if the budget ends. */
static int find_mates(struct candidate **files, size_t count)
{
    int64_t budget = PAIRS_MAX;
    qsort(files, count, sizeof(struct candidate *), by_number);
    for (size_t i = 0, first = 0; i < count && budget > 0; i++) {
        if (compare_numbers(files[first], files[i]) != 0)
            first = i;
        for (size_t j = first; !is_part(files[i]) && j < count && may_join(files[j]) &&
                               compare_numbers(files[i], files[j]) == 0;
             j++, budget--)
            if (may_belong(files[i], files[j]) && add_mate(files[i], files[j]) < 0)
                return -1;
    }
    return 0;
}

static const struct candidate *mate_like(const struct candidate *holder,
                                         const struct candidate *model)
{
    for (size_t i = 0; i < holder->mate_count; i++)
        if (candidate_same_family(holder->mates[i], model))
            return holder->mates[i];
    return NULL;
}

/* The next older one in the same folder that is not flawed itself, or NULL. */
static const struct candidate *elder_of(const struct scan *scan, const struct candidate *candidate)
{
    for (const struct candidate *elder = candidate + 1;
         elder < scan->candidates + scan->count && elder->place > 0; elder++)
        if (!finding_is_flawed(elder->finding) && candidate_compare_folders(candidate, elder) == 0)
            return elder;
    return NULL;
}

/* One older save shows that a part is needed; for other files it takes two, if there are two. A
 * file with the whole state needs no export or note beside it. */
static void compare_with_elders(const struct scan *scan, struct candidate *holder)
{
    const struct candidate *elder = elder_of(scan, holder);
    const struct candidate *second = elder ? elder_of(scan, elder) : NULL;
    for (size_t i = 0; elder && i < elder->mate_count; i++) {
        const struct candidate *usual = elder->mates[i];
        bool part = offer_is_part(usual);
        if (usual->harmed || !belongs(scan, elder, usual) ||
            (!part && is_complete(holder) && !usual->finding->optimizer) ||
            (!part && second && !mate_like(second, usual)))
            continue;
        const struct candidate *mate = mate_like(holder, usual);
        if (!mate)
            finding_doubt(holder->finding, "it lacks a file like %s, which the save before has",
                          usual->shown.name);
        else if (mate->harmed)
            finding_torn(holder->finding, "%s beside it is torn", basename(mate->path));
    }
}

static void judge_save(const struct scan *scan, struct candidate *holder)
{
    for (size_t i = 0; i < holder->mate_count; i++) {
        const struct candidate *mate = holder->mates[i];
        bool part = offer_is_part(mate);
        holder->completed |=
            part && (mate->finding->optimizer || strstr(basename(mate->path), "opt"));
        /* A note that does not parse may never have. */
        bool needed = !mate->aside || (part && !name_ends_in(mate->path, "json"));
        if (mate->harmed && needed && !is_complete(holder) && belongs(scan, holder, mate))
            finding_torn(holder->finding, "%s beside it is torn", basename(mate->path));
    }
    if (!finding_is_flawed(holder->finding))
        compare_with_elders(scan, holder);
}

/* A folder's members lie below it, and the shards of an index beside it. */
static int add_files(struct table *files, const struct candidate *candidate)
{
    const char *name = candidate->shown.name;
    bool below = candidate->folder && strcmp(name, ".") != 0;
    int length = (int)(below ? strlen(name) : (size_t)(basename(name) - name));
    for (size_t i = 0; i < candidate->members.count; i++) {
        char file[PATH_MAX];
        text_format(file, sizeof(file), "%.*s%s%s", length, name, below ? "/" : "",
                    candidate->members.rows[i].text);
        if (table_add(files, file, 0) < 0)
            return -1;
    }
    return candidate->folder ? 0 : table_add(files, name, 0);
}

static int show_files(const struct scan *scan, struct candidate *candidate)
{
    for (size_t i = 0; i < candidate->mate_count; i++)
        if (belongs(scan, candidate, candidate->mates[i]) &&
            add_files(&candidate->files, candidate->mates[i]) < 0)
            return -1;
    if (add_files(&candidate->files, candidate) < 0)
        return -1;
    table_sort(&candidate->files);
    candidate->listed = calloc(candidate->files.count + 1, sizeof(char *));
    if (!candidate->listed)
        return -1;
    for (size_t i = 0; i < candidate->files.count; i++)
        candidate->listed[i] = candidate->files.rows[i].text;
    candidate->shown.files = candidate->listed;
    candidate->shown.file_count = candidate->files.count;
    return 0;
}

/* Where there is a rank 0, its file stands for the save. Otherwise rank8 may be LoRA's. */
static void mark_followers(struct scan *scan)
{
    unsigned traits = 0;
    for (size_t i = 0; i < scan->count; i++)
        traits |= scan->candidates[i].traits;
    for (size_t i = 0; (traits & TRAIT_LEADER) && i < scan->count; i++) {
        struct candidate *candidate = &scan->candidates[i];
        candidate->finding->part |= !candidate->folder && (candidate->traits & TRAIT_FOLLOWER);
    }
}

int saves_group(struct scan *scan)
{
    size_t count = 0;
    struct candidate **files = calloc(scan->count + 1, sizeof(struct candidate *));
    if (!files)
        return -1;
    for (size_t i = 0; i < scan->count; i++) {
        struct candidate *candidate = &scan->candidates[i];
        candidate->harmed = candidate->finding->verdict == SURVEY_TORN;
        if (!candidate->folder)
            files[count++] = candidate;
    }
    mark_followers(scan);
    int result = find_mates(files, count);
    free(files);
    /* Newest first, so that each elder is still as its own file showed it. */
    for (size_t i = 0; result == 0 && i < scan->count; i++) {
        struct candidate *candidate = &scan->candidates[i];
        if (!candidate->folder && !is_part(candidate))
            judge_save(scan, candidate);
        result = show_files(scan, candidate);
    }
    return result;
}
