/* Takes a scan through its stages, and keeps what one scan has to know of the one before. */
#include "survey/survey.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "survey/scan.h"
#include "util/clock.h"
#include "util/files.h"
#include "util/text.h"

#define WRITING_LULL (30 * SECOND)
#define QUESTIONS 64 /* to the file server in a later scan, for each family */

struct survey {
    char dir[PATH_MAX];
    char family[PATH_MAX];
    struct pattern pattern;
    struct evidence seen;
    struct table misfits; /* their times */

    struct inspector inspector;
    struct table stamps; /* of each path that the scan before saw */
    bool scanned;
    struct scan scan;
};

static void scan_clear(struct scan *scan)
{
    for (size_t i = 0; i < scan->count; i++)
        candidate_free(&scan->candidates[i]);
    free(scan->candidates);
    table_clear(&scan->temporaries);
    table_clear(&scan->notes);
    *scan =
        (struct scan){ .dir = scan->dir, .pattern = scan->pattern, .inspector = scan->inspector };
}

static int configure(struct survey *survey, const char *dir, const char *pattern,
                     const char *family, struct fault *fault)
{
    if (!*dir)
        return fault_set(fault, EINVAL, "the folder's name is empty");
    if (text_copy(survey->dir, sizeof(survey->dir), dir) < 0)
        return fault_errno(fault, "cannot look for checkpoints in %.200s...", dir);
    for (size_t end = strlen(dir) - 1; end > 0 && dir[end] == '/'; end--)
        survey->dir[end] = '\0';
    text_copy(survey->family, sizeof(survey->family), family ? family : "");
    survey->scan.dir = survey->dir;
    survey->scan.pattern = &survey->pattern;
    survey->scan.inspector = &survey->inspector;
    return pattern && *pattern ? pattern_parse(pattern, &survey->pattern, fault) : 0;
}

struct survey *survey_create(const char *dir, const char *pattern, const char *family,
                             struct fault *fault)
{
    struct survey *survey = calloc(1, sizeof(*survey));
    if (!survey) {
        fault_errno(fault, "cannot look for checkpoints in %s", dir);
    } else if (configure(survey, dir, pattern, family, fault) < 0) {
        survey_destroy(survey);
        return NULL;
    }
    return survey;
}

void survey_destroy(struct survey *survey)
{
    int error = errno;
    if (survey) {
        scan_clear(&survey->scan);
        inspect_turn(&survey->inspector);
        inspect_turn(&survey->inspector);
        table_clear(&survey->stamps);
        table_clear(&survey->misfits);
    }
    free(survey);
    errno = error;
}

void survey_prefer(struct survey *survey, const char *name)
{
    if (name && strcmp(name, survey->seen.name) == 0)
        return;
    text_copy(survey->seen.name, sizeof(survey->seen.name), name ? name : "");
    survey->seen.mtime_ns = 0;
}

int survey_add_misfit(struct survey *survey, int64_t mtime_ns)
{
    return table_add(&survey->misfits, "", mtime_ns);
}

static bool changed(const struct survey *survey, const char *path, int64_t stamp)
{
    const struct row *before = table_find(&survey->stamps, path);
    return survey->scanned && (!before || before->value != stamp);
}

/* Both ways, as the file server's clock may be ahead of ours. This node's own may be the one. */
static bool recent(int64_t mtime_ns)
{
    msec_t age = clock_wall() - mtime_ns / (NANOSECONDS / SECOND);
    return llabs(age) < WRITING_LULL || llabs(age - clock_skew()) < WRITING_LULL;
}

static void conclude(struct survey *survey, struct candidate *candidate)
{
    struct finding *finding = candidate->finding;
    bool moved = changed(survey, candidate->path, (int64_t)candidate->stamp);
    for (size_t i = 0; i < survey->misfits.count; i++) {
        int64_t later = candidate->shown.mtime_ns - survey->misfits.rows[i].value;
        if (candidate->shown.has_holes && later >= 0 && later <= SURVEY_RETRY_NANOS)
            finding_torn(finding, "it has holes, and there was no room left when it was saved");
    }
    offer_weigh(&survey->scan, candidate);
    if (finding_is_flawed(finding))
        survey->scan.writing |= moved || recent(candidate->shown.mtime_ns);
    bool unproven = candidate->unmarked || finding->opaque;
    if (candidate->shown.usable && unproven && moved) {
        candidate->shown.usable = false;
        text_copy(finding->reason, REASON_MAX, "it may still be being written");
        survey->scan.writing = true;
    }
    text_make_printable(finding->reason);
    candidate->shown.layout = finding->layout;
    candidate->shown.verdict = finding->verdict;
    candidate->shown.reason = finding->reason;
}

static int remember_stamps(struct survey *survey)
{
    struct scan *scan = &survey->scan;
    for (size_t i = 0; i < scan->temporaries.count; i++) {
        const struct row *row = &scan->temporaries.rows[i];
        scan->writing |= changed(survey, row->text, row->value) || recent(row->value);
    }
    table_clear(&survey->stamps);
    survey->stamps = scan->temporaries;
    scan->temporaries = (struct table){ 0 };
    int result = 0;
    for (size_t i = 0; result == 0 && i < scan->count; i++) {
        const struct candidate *candidate = &scan->candidates[i];
        result = table_add(&survey->stamps, candidate->path, (int64_t)candidate->stamp);
    }
    table_sort(&survey->stamps);
    survey->scanned = true;
    return result;
}

static bool is_aside(const struct candidate *candidate)
{
    return candidate->aside;
}

/* A program overwrites one of a few names, so a long series need not be asked about to its end at
 * each look. Of one save, all files are asked about or none. */
static int judge(struct survey *survey, struct candidate *candidate, int64_t *asked)
{
    if (candidate->place == 0)
        *asked = 0;
    bool asks = !survey->scanned || candidate->place < 2 || *asked < QUESTIONS;
    int64_t allowed = survey->inspector.questions = asks ? INT64_MAX : 0;
    int result = layouts_judge(&survey->scan, candidate);
    *asked += allowed - survey->inspector.questions;
    return result;
}

static int judge_all(struct survey *survey)
{
    struct scan *scan = &survey->scan;
    int64_t asked = 0;
    scan->budget = ENTRIES_MAX;
    for (size_t i = 0; i < scan->count; i++)
        if (judge(survey, &scan->candidates[i], &asked) < 0)
            return -1;
    if (scan->pattern->count == 0)
        candidate_drop(scan, kinds_is_mere_data);
    return 0;
}

static int run_stages(struct survey *survey, struct fault *fault)
{
    struct scan *scan = &survey->scan;
    survey->inspector.questions = survey->scanned ? QUESTIONS : INT64_MAX;
    if (walk_folder(scan, fault) < 0)
        return -1;
    order_trim(scan);
    if (judge_all(survey) < 0)
        return fault_errno(fault, "cannot judge the checkpoints in %s", scan->dir);
    inspect_turn(&survey->inspector);
    order_by_family(scan);
    steps_settle(scan);
    order_by_family(scan);
    siblings_compare(scan);
    if (saves_group(scan) < 0)
        return fault_errno(fault, "cannot judge the checkpoints in %s", scan->dir);
    candidate_drop(scan, is_aside);
    order_by_family(scan);
    for (size_t i = 0; i < scan->count; i++)
        conclude(survey, &scan->candidates[i]);
    if (remember_stamps(survey) < 0)
        return fault_errno(fault, "cannot judge the checkpoints in %s", scan->dir);
    order_by_time(scan);
    starts_supersede(scan);
    evidence_apply(scan, &survey->seen);
    offer_choose(scan, survey->family);
    notes_explain(scan);
    return 0;
}

int survey_scan(struct survey *survey, struct fault *fault)
{
    scan_clear(&survey->scan);
    if (run_stages(survey, fault) == 0)
        return 0;
    int error = errno;
    scan_clear(&survey->scan);
    errno = error;
    return -1;
}

size_t survey_count(const struct survey *survey)
{
    return survey->scan.count;
}

const struct survey_checkpoint *survey_at(const struct survey *survey, size_t index)
{
    return index < survey->scan.count ? &survey->scan.candidates[index].shown : NULL;
}

const struct survey_checkpoint *survey_offer(const struct survey *survey)
{
    return survey->scan.offer ? &survey->scan.offer->shown : NULL;
}

size_t survey_note_count(const struct survey *survey)
{
    return survey->scan.notes.count;
}

const char *survey_note(const struct survey *survey, size_t index)
{
    return index < survey->scan.notes.count ? survey->scan.notes.rows[index].text : NULL;
}

const struct survey_marker *survey_finished(const struct survey *survey)
{
    return *survey->scan.finished.path ? &survey->scan.finished : NULL;
}

bool survey_writing(const struct survey *survey)
{
    return survey->scan.writing;
}

int64_t survey_read_anew_at(const struct survey *survey, const char *name)
{
    char path[PATH_MAX];
    return files_join(path, survey->dir, name) < 0 ? NEVER
                                                   : inspect_read_anew_at(&survey->inspector, path);
}
