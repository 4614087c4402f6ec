/* Spells a history's figures, the same for the terminal and for the page. */
#include "cli/history/words.h"

#include <inttypes.h>
#include <string.h>

#include "store/changes.h"
#include "util/duration.h"
#include "util/text.h"

#define UNKNOWN "unknown"
#define STRETCHES_SHOWN 20
#define INCIDENTS_SHOWN 5

const char *const KIND_NAMES[KINDS] = {
    [KIND_TRAINING] = "training", [KIND_RUNNING] = "running", [KIND_SAVING] = "saving",
    [KIND_LOST] = "lost",         [KIND_UNKNOWN] = UNKNOWN,   [KIND_STOPPING] = "stopping",
    [KIND_STARTING] = "starting", [KIND_QUEUED] = "queued",
};

struct cell words_time(struct amount time)
{
    if (time.value <= 0 && time.partial)
        return cell_of(UNKNOWN);
    return cell_of("%s%s", duration_show(time.value).text, time.partial ? "+" : "");
}

struct cell words_count(struct amount count)
{
    if (count.value <= 0 && count.partial)
        return cell_of(UNKNOWN);
    return cell_of("%" PRId64 "%s", count.value, count.partial ? "+" : "");
}

/* Rounding must not turn a little into nothing, or most into all. */
struct cell words_percent(double share)
{
    double percent = 100 * share;
    bool extreme = (percent > 0 && percent < 1) || (percent > 99 && percent < 100);
    if (percent > 0 && percent < 0.1)
        return cell_of("<0.1%%");
    return cell_of("%.*f%%", extreme, extreme && percent > 99.9 ? 99.9 : percent);
}

struct cell words_share(struct share share)
{
    if (!share_tells(share))
        return cell_of(UNKNOWN);
    if (share.most - share.least < 0.005)
        return words_percent(share.least);
    if (share.least == 0)
        return cell_of("at most %s", words_percent(share.most).text);
    return cell_of("%s to %s", words_percent(share.least).text, words_percent(share.most).text);
}

struct cell words_lost_time(const struct sums *sums)
{
    if (sums->lost_time.value > 0)
        return words_time(sums->lost_time);
    if (!sums->lost_time.partial)
        return cell_of("none");
    if (sums->ran.partial)
        return cell_of(UNKNOWN);
    return cell_of("at most %s", duration_show(sums->time[KIND_UNKNOWN]).text);
}

struct cell words_lost(const struct sums *sums)
{
    struct amount steps = sums->lost_steps;
    bool tells_steps = steps.value > 0 || (sums->lost_time.value > 0 && !steps.partial);
    bool no_time = sums->lost_time.value == 0 && !sums->lost_time.partial;
    if (!tells_steps)
        return words_lost_time(sums);
    return cell_of("%s, %s step%s", no_time ? "0 s" : words_lost_time(sums).text,
                   words_count(steps).text, text_plural(steps.value));
}

static struct cell steps_of(const struct stretch *stretch)
{
    int64_t last = MAX(stretch->last, stretch->saved);
    const char *more = stretch->last_is_sure ? "" : "+";
    if (stretch->from == NO_STEP)
        return last == NO_STEP ? cell_of(UNKNOWN) : cell_of("to %" PRId64 "%s", last, more);
    if (last == NO_STEP)
        return cell_of("from %" PRId64, stretch->from);
    return cell_of("%" PRId64 "-%" PRId64 "%s", stretch->from, last, more);
}

struct cell words_steps(const struct history *history, const struct attempt *attempt)
{
    struct range all = attempt->stretches;
    if (all.count > 0)
        return steps_of(&history->stretches.at[all.first + all.count - 1]);
    return cell_of(attempt->damaged ? UNKNOWN : "none");
}

struct cell words_ending(const struct attempt *attempt)
{
    static const char *const last_anyway[] = { "finished", "failed",  "cancelled",
                                               "stop",     "refused", NULL };
    bool unexpected = attempt->resumes == ANSWER_NO && !attempt_ended_as_any(attempt, last_anyway);
    /* A later release may have other endings, but each is one plain word. */
    size_t length = strspn(attempt->ending, "abcdefghijklmnopqrstuvwxyz_-");
    const char *word = !attempt->ending[length] && length <= 20 ? attempt->ending : UNKNOWN;
    if (unexpected)
        return cell_of("%s, not resumed", word);
    return cell_of("%s%s", word, attempt_stuck_for(attempt) ? ", stuck" : "");
}

const char *words_nodes(const struct attempt *attempt)
{
    return attempt->start && *attempt->start->nodes ? attempt->start->nodes : UNKNOWN;
}

struct cell words_job(const struct attempt *attempt)
{
    const struct event *start = attempt->start;
    if (start && start->array_job >= 0 && start->array_task >= 0)
        return cell_of("%" PRId64 "_%" PRId64, start->array_job, start->array_task);
    return cell_of("%" PRId64, attempt->job);
}

const char *words_job_name(const struct attempt *attempts, size_t count)
{
    while (count-- > 0) {
        if (attempts[count].start && *attempts[count].start->name)
            return attempts[count].start->name;
    }
    return "";
}

struct listener {
    void (*take)(void *context, const char *line);
    void *context;
    char line[3 * EVENT_TEXT_MAX]; /* so that no character is cut in two */
};

#define REMARK(listener, ...)                                                                      \
    (text_format((listener)->line, sizeof(listener)->line, __VA_ARGS__),                           \
     (listener)->take((listener)->context, (listener)->line))

static void remark_on_stretches(const struct history *history, const struct attempt *attempt,
                                struct listener *listener)
{
    size_t count = attempt->stretches.count;
    for (size_t i = 0; i < count && i < STRETCHES_SHOWN; i++) {
        const struct stretch *stretch = &history->stretches.at[attempt->stretches.first + i];
        if (*stretch->stage || count > 1)
            REMARK(listener, "%s%s: steps %s", *stretch->stage ? "stage " : "outside the stages",
                   stretch->stage, steps_of(stretch).text);
    }
    if (count > STRETCHES_SHOWN)
        REMARK(listener, "and %zu more runs of stages", count - STRETCHES_SHOWN);
}

static void remark_on_incidents(const struct history *history, const struct attempt *attempt,
                                struct listener *listener)
{
    const struct event *events = history->journal.events.at + attempt->events.first;
    size_t count = 0;
    int64_t background = 0;
    for (const struct event *event = events; event < events + attempt->events.count; event++) {
        const char *what = event->type == EVENT_ABANDONED ? "a save was abandoned"
                           : event->type == EVENT_HANG    ? "the program seemed to hang"
                           : event->type == EVENT_RERUN   ? "a stage was run again in place"
                           : event->type == EVENT_GPU     ? "the GPUs failed their check"
                                                          : NULL;
        background += event->background;
        if (what && count++ < INCIDENTS_SHOWN)
            REMARK(listener, "after %s, %s%s%s", duration_show(event->time - attempt->began).text,
                   what, *event->detail ? ": " : "", event->detail);
    }
    if (count > INCIDENTS_SHOWN)
        REMARK(listener, "and %zu more such events", count - INCIDENTS_SHOWN);
    if (background > 0)
        REMARK(listener, "%" PRId64 " background save%s, whose pause counts as training",
               background, text_plural(background));
}

static bool is_first_code(const struct history *history, const struct attempt *attempt)
{
    const struct attempt *before = attempt;
    while (before > history->attempts.at && !before[-1].code)
        before--;
    return before == history->attempts.at;
}

static void remark_on_code(const struct history *history, const struct attempt *attempt,
                           struct listener *listener)
{
    const struct event *code = attempt->code;
    bool is_new = attempt->changes & (CHANGE_COMMIT | CHANGE_UNCOMMITTED);
    if (attempt->changes)
        REMARK(listener, "changed since the attempt before: %s",
               changes_describe(attempt->changes).text);
    if (code && (is_new || is_first_code(history, attempt)))
        REMARK(listener, "at commit %.*s%s", (int)MIN(strspn(code->detail, "0123456789abcdef"), 12),
               code->detail, code->uncommitted ? ", with uncommitted changes" : "");
}

void words_remarks(const struct history *history, const struct attempt *attempt,
                   void (*take)(void *context, const char *line), void *context)
{
    struct listener listener = { take, context, "" };
    remark_on_code(history, attempt, &listener);
    remark_on_stretches(history, attempt, &listener);
    remark_on_incidents(history, attempt, &listener);
    if (attempt_stuck_for(attempt))
        REMARK(&listener, "no progress for %s", duration_show(attempt_stuck_for(attempt)).text);
    bool says_more = *attempt->detail && strcmp(attempt->detail, "cancelled") != 0;
    if (says_more && !attempt_ended_as(attempt, "finished"))
        REMARK(&listener, "%s: %s", attempt->ending, attempt->detail);
    if (attempt->damaged)
        REMARK(&listener, "a part of its record is missing");
}
