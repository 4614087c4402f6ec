/* The rules by which each framework tells a finished save from an unfinished one. */
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "survey/scan.h"
#include "util/files.h"
#include "util/text.h"

#define MEGATRON_TRACKER "latest_checkpointed_iteration.txt"
#define DEEPSPEED_TRACKER "latest"

struct layout {
    const char *name;
    void (*check)(struct candidate *candidate, const struct listing *listing);
    bool unmarked;
    bool sealed;
};

static bool named(const struct candidate *candidate, const char *glob)
{
    return fnmatch(glob, basename(candidate->shown.name), 0) == 0;
}

/* Reads the first line of a file beside the candidate. */
static bool read_tracker(const struct candidate *candidate, const char *name,
                         char out[NAME_MAX + 1])
{
    char path[PATH_MAX];
    struct stat status;
    bool is_file = files_beside(path, candidate->path, name) == 0 && stat(path, &status) == 0 &&
                   S_ISREG(status.st_mode);
    if (!is_file || files_read_start(path, out, NAME_MAX + 1) < 0)
        return false;
    out[strcspn(out, " \r\n")] = '\0';
    return true;
}

/* A tracker is rewritten in place after each save. If it is caught empty, the save before the
 * newest one has still been recorded. */
static void check_tracker(struct candidate *candidate, const char *tracker, const char *text)
{
    struct name last;
    name_read(text, &last);
    if (strcmp(text, basename(candidate->path)) == 0)
        return;
    bool is_ahead =
        last.numbering.count > 0 && name_compare(&candidate->numbering, &last.numbering) > 0;
    if (!*text) {
        if (candidate->place == 0)
            finding_doubt(candidate->finding, "the file %s beside it is empty", tracker);
    } else if (is_ahead || strcmp(text, "release") == 0) {
        finding_torn(candidate->finding, "the file %s beside it still says %s", tracker, text);
    } else if (last.numbering.count == 0 || candidate->numbering.count == 0) {
        finding_opaque(candidate->finding, "its tracker file names another kind of checkpoint");
    }
}

static void check_megatron(struct candidate *candidate, const struct listing *listing)
{
    char text[NAME_MAX + 1];
    (void)listing;
    if (read_tracker(candidate, MEGATRON_TRACKER, text))
        check_tracker(candidate, MEGATRON_TRACKER, text);
    else
        finding_doubt(candidate->finding, "there is no " MEGATRON_TRACKER " beside it");
}

static void check_deepspeed(struct candidate *candidate, const struct listing *listing)
{
    char text[NAME_MAX + 1];
    (void)listing;
    if (read_tracker(candidate, DEEPSPEED_TRACKER, text))
        check_tracker(candidate, DEEPSPEED_TRACKER, text);
    else
        finding_opaque(candidate->finding, "there is no file " DEEPSPEED_TRACKER " beside it");
}

static void check_trainer(struct candidate *candidate, const struct listing *listing)
{
    if (listing->marks & MARK_INCOMPLETE)
        finding_torn(candidate->finding, "checkpoint-is-incomplete.txt is still there");
    if (!(listing->marks & MARK_TRAINER_STATE))
        finding_torn(candidate->finding, "trainer_state.json is missing");
}

/* The ranks' files are numbered from 0 without a gap. */
static void check_accelerate(struct candidate *candidate, const struct listing *listing)
{
    size_t ranks = 0;
    for (size_t i = 0; i < listing->entries.count; i++)
        ranks += fnmatch("random_states_[0-9]*.pkl", listing->entries.rows[i].text, 0) == 0;
    for (size_t rank = 0; rank == 0 || rank < ranks; rank++) {
        char name[64];
        text_format(name, sizeof(name), "random_states_%zu.pkl", rank);
        if (!table_find(&listing->entries, name))
            finding_torn(candidate->finding, "%s is missing", name);
    }
}

/* Lightning writes the shards first, and then the rest of its state. */
static void check_dcp(struct candidate *candidate, const struct listing *listing)
{
    if (named(candidate, "*.ckpt") && !(listing->marks & MARK_MEGATRON) &&
        !table_find(&listing->entries, "meta.pt"))
        finding_torn(candidate->finding, "meta.pt is missing");
}

static const struct layout TRAINER = { "huggingface", check_trainer, false, true };
static const struct layout ACCELERATE = { "accelerate", check_accelerate, true, false };
static const struct layout MEGATRON = { "megatron", check_megatron, false, false };
static const struct layout DEEPSPEED = { "deepspeed", check_deepspeed, false, false };
static const struct layout DCP = { "dcp", check_dcp, false, false };
static const struct layout ORBAX = { "orbax", NULL, false, true };
static const struct layout PLAIN = { "folder", NULL, true, false };

bool layouts_marks_suffice(unsigned marks)
{
    if ((marks & MARK_TRAINER_STATE) && (marks & MARK_OPTIMIZER_PT))
        return true;
    return marks & (MARK_RANDOM_STATES | MARK_DISTCP | MARK_DEEPSPEED | MARK_ORBAX);
}

static const struct layout *layout_by_marks(const struct candidate *candidate, unsigned marks)
{
    char text[NAME_MAX + 1];
    if (marks & MARK_TRAINER)
        return &TRAINER;
    if (marks & MARK_RANDOM_STATES)
        return &ACCELERATE;
    if ((marks & MARK_MEGATRON) && named(candidate, "iter_[0-9]*"))
        return &MEGATRON;
    if (candidate->numbering.count == 1 && read_tracker(candidate, MEGATRON_TRACKER, text))
        return &MEGATRON;
    if (marks & MARK_DEEPSPEED)
        return &DEEPSPEED;
    if (named(candidate, "global_step[0-9]*") && read_tracker(candidate, DEEPSPEED_TRACKER, text))
        return &DEEPSPEED;
    if (marks & MARK_DISTCP)
        return &DCP;
    if ((marks & MARK_ORBAX) || named(candidate, "*.orbax-checkpoint-tmp*"))
        return &ORBAX;
    return NULL;
}

/* A save that was cut off early has none of its framework's own files yet. */
static const struct layout *layout_by_guess(const struct candidate *candidate, unsigned marks)
{
    if (named(candidate, "checkpoint-[0-9]*") && (marks & MARK_MODEL))
        return &TRAINER;
    if ((marks & MARK_OPTIMIZER_BIN) && (marks & MARK_MODEL))
        return &ACCELERATE;
    if (named(candidate, "checkpoint_[0-9]*") && (marks & MARK_MODEL) &&
        !(marks & (MARK_CONFIG | MARK_OPTIMIZER_PT)))
        return &ACCELERATE;
    return (marks & MARK_DEFAULT) && named(candidate, "[0-9]*") ? &ORBAX : &PLAIN;
}

static void judge_folder(struct scan *scan, struct candidate *candidate, struct extent *extent)
{
    struct finding *finding = candidate->finding;
    struct listing listing;
    int64_t budget = scan->budget;
    /* members_judge lists it again, and reports a failure. */
    bool listed = listing_read(candidate->path, &budget, &listing) == 0;
    table_sort(&listing.entries);
    const struct layout *layout = layout_by_marks(candidate, listing.marks);
    if (!layout)
        layout = scan->pattern->count ? &PLAIN : layout_by_guess(candidate, listing.marks);
    finding->layout = layout->name;
    candidate->unmarked = layout->unmarked;
    candidate->sealed = layout->sealed;
    if (candidate->traits & TRAIT_TEMPORARY)
        finding_torn(finding, "it still has its temporary name");
    if (listed && layout->check)
        layout->check(candidate, &listing);
    table_clear(&listing.entries);

    size_t whole = members_judge(scan, candidate, extent);
    if (extent->bytes == 0 && !finding_is_flawed(finding))
        finding_torn(finding, "it is empty");
    if (layout == &PLAIN && whole == 0)
        finding_opaque(finding, "none of its files has a format that we know");
    /* Those who name their saves so keep a tracker, which the first save writes at its end. */
    if (layout == &PLAIN && named(candidate, "global_step*") && !finding->optimizer)
        finding_opaque(finding, "it has no optimizer's state, and no tracker file is beside it");
    bool exported = (listing.marks & MARK_CONFIG) && (listing.marks & MARK_MODEL);
    finding->weights_only = !finding->optimizer && (layout == &TRAINER || exported);
}

static void check_nemo(struct candidate *candidate)
{
    static const char *const endings[] = { ".nemo", ".ckpt", "-EMA" };
    char marker[PATH_MAX];
    text_copy(marker, sizeof(marker), candidate->path);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(marker, endings[i]))
            marker[strlen(marker) - strlen(endings[i])] = '\0';
    if (text_append(marker, sizeof(marker), "-unfinished") == 0 && access(marker, F_OK) == 0)
        finding_torn(candidate->finding, "%s is still beside it", basename(marker));
}

int layouts_judge(struct scan *scan, struct candidate *candidate)
{
    struct finding *finding = calloc(1, sizeof(*finding));
    struct extent extent = { .files = &candidate->members };
    struct stat status;
    if (!finding)
        return -1;
    candidate->finding = finding;
    finding->layout = "unknown";
    /* A folder's files are asked about one by one. */
    if ((candidate->folder ? stat(candidate->path, &status)
                           : inspect_stat(scan->inspector, candidate->path, &status)) < 0) {
        finding_doubt(finding, "it cannot be read (%s)", strerror(errno));
    } else if (candidate->folder) {
        judge_folder(scan, candidate, &extent);
    } else {
        inspect_add(&extent, &status);
        inspect_file(scan->inspector, candidate->path, &status, finding, &extent);
        finding->weights_only |= candidate->exported;
        candidate->unmarked = finding->opaque;
    }
    check_nemo(candidate);
    candidate->stamp = extent.stamp;
    candidate->shown.bytes = extent.bytes;
    candidate->shown.has_holes = extent.has_holes;
    if (extent.mtime_ns > 0)
        candidate->shown.mtime_ns = extent.mtime_ns;
    return 0;
}
