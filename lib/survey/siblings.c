/* Doubts a checkpoint that falls short of the older ones of its family. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "survey/scan.h"
#include "util/text.h"

#define ELDERS_MAX 8
#define SMALL_FILE 4096

struct elders {
    const struct candidate *items[ELDERS_MAX]; /* the nearest first */
    size_t count;
};

static struct elders find_elders(const struct scan *scan, size_t index)
{
    struct elders elders = { 0 };
    for (size_t i = index + 1; i < scan->count && elders.count < ELDERS_MAX; i++) {
        const struct candidate *elder = &scan->candidates[i];
        if (elder->place == 0)
            break;
        if (!finding_is_flawed(elder->finding))
            elders.items[elders.count++] = elder;
    }
    return elders;
}

/* Does `folder` have the file that `model` calls `name`? A name may carry its folder's step. */
static bool has_like(const struct candidate *folder, const struct candidate *model,
                     const char *name)
{
    if (table_find(&folder->members, name))
        return true;
    for (const char *at = name; *(at += strcspn(at, "0123456789"));) {
        char digits[24];
        char other[PATH_MAX];
        int64_t number = -1;
        int length = (int)strspn(at, "0123456789");
        text_format(digits, sizeof(digits), "%.*s", length, at);
        if (text_to_number(digits, INT64_MAX, &number) == 0 && number == model->numbering.step) {
            text_format(other, sizeof(other), "%.*s%0*" PRId64 "%s", (int)(at - name), name,
                        *at == '0' ? length : 1, folder->numbering.step, at + length);
            if (table_find(&folder->members, other))
                return true;
        }
        at += length;
    }
    return false;
}

static const char *missing_file(const struct candidate *folder, const struct elders *elders)
{
    const struct candidate *model = elders->items[0];
    /* With as many files as before, some merely have times or hashes in their names. */
    if (folder->members.count >= model->members.count)
        return NULL;
    bool orbax = strcmp(folder->finding->layout, "orbax") == 0;
    for (size_t i = 0; i < model->members.count; i++) {
        const char *name = model->members.rows[i].text;
        bool usual = !(orbax && strstr(name, "/d/")) && !has_like(folder, model, name);
        for (size_t j = 1; usual && j < elders->count; j++)
            usual = has_like(elders->items[j], model, name);
        if (usual)
            return name;
    }
    return NULL;
}

static void compare_files(struct candidate *folder, const struct elders *elders)
{
    const char *name = missing_file(folder, elders);
    if (!name)
        return;
    char reason[REASON_MAX];
    text_format(reason, sizeof(reason), "it lacks %s, which the older ones all have", name);
    folder->suspect = true;
    if (folder->sealed)
        text_copy(folder->finding->reason, REASON_MAX, reason);
    else
        finding_doubt(folder->finding, "%s", reason);
}

/* The middle one of the nearest three, so that one torn elder excuses nothing. */
static int64_t usual_size(const struct elders *elders)
{
    int64_t a = elders->items[0]->shown.bytes;
    int64_t b = elders->count > 1 ? elders->items[1]->shown.bytes : a;
    int64_t c = elders->count > 2 ? elders->items[2]->shown.bytes : MAX(a, b);
    return MAX(MIN(a, b), MIN(MAX(a, b), c));
}

static void compare_sizes(struct candidate *candidate, const struct elders *elders)
{
    int64_t usual = usual_size(elders);
    int64_t least = usual < SMALL_FILE ? usual / 2 : usual - usual / 10;
    const struct finding *elder = elders->items[0]->finding;
    bool unlike = elder->weights && !candidate->finding->weights &&
                  !strcmp(candidate->finding->layout, "unknown");
    if (candidate->shown.bytes < least)
        finding_doubt(candidate->finding,
                      "it seems cut short: it has %" PRId64 " bytes, the older ones %" PRId64,
                      candidate->shown.bytes, usual);
    else if (!candidate->folder && unlike)
        finding_doubt(candidate->finding, "it is not in the format of the older ones");
}

void siblings_compare(struct scan *scan)
{
    /* Newest first, so that each elder is still as its own files showed it. */
    for (size_t i = 0; i < scan->count; i++) {
        struct candidate *candidate = &scan->candidates[i];
        struct finding *finding = candidate->finding;
        if (finding_is_flawed(finding))
            continue;
        struct elders elders = find_elders(scan, i);
        if (elders.count > 0 && candidate->folder)
            compare_files(candidate, &elders);
        if (elders.count > 0 && finding->opaque)
            compare_sizes(candidate, &elders);
    }
}
