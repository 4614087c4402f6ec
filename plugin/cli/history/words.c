/* Spells a history's figures, the same for the terminal and for the page. */
#include "cli/history/words.h"

#include <inttypes.h>
#include <string.h>

#include "cli/base/output.h"
#include "util/duration.h"
#include "util/text.h"

#define UNKNOWN "unknown"
#define STRETCHES_SHOWN 20
#define INCIDENTS_SHOWN 5
#define SPELL(words, ...) text_format((words).text, sizeof(words).text, __VA_ARGS__)

const char *const KIND_NAMES[KINDS] = {
    [KIND_TRAINING] = "training", [KIND_RUNNING] = "running", [KIND_SAVING] = "saving",
    [KIND_LOST] = "lost",         [KIND_UNKNOWN] = UNKNOWN,   [KIND_STOPPING] = "stopping",
    [KIND_STARTING] = "starting", [KIND_QUEUED] = "queued",
};

struct words words_time(struct amount time)
{
    struct words words = { UNKNOWN };
    if (time.value > 0 || !time.partial)
        SPELL(words, "%s%s", duration_show(time.value).text, time.partial ? "+" : "");
    return words;
}

struct words words_count(struct amount count)
{
    struct words words = { UNKNOWN };
    if (count.value > 0 || !count.partial)
        SPELL(words, "%" PRId64 "%s", count.value, count.partial ? "+" : "");
    return words;
}

struct words words_moment(msec_t time)
{
    struct words words;
    SPELL(words, "%s", output_local(time * NANOSECONDS_PER_MSEC).text);
    return words;
}

/* Rounding must not turn a little into nothing, or most into all. */
struct words words_percent(double share)
{
    struct words words;
    double percent = 100 * share;
    bool extreme = (percent > 0 && percent < 1) || (percent > 99 && percent < 100);
    if (percent > 0 && percent < 0.1)
        SPELL(words, "<0.1%%");
    else
        SPELL(words, "%.*f%%", extreme, extreme && percent > 99.9 ? 99.9 : percent);
    return words;
}

struct words words_share(struct share share)
{
    struct words words = { UNKNOWN };
    if (!share_tells(share))
        return words;
    if (share.most - share.least < 0.005)
        return words_percent(share.least);
    if (share.least == 0)
        SPELL(words, "at most %s", words_percent(share.most).text);
    else
        SPELL(words, "%s to %s", words_percent(share.least).text, words_percent(share.most).text);
    return words;
}

struct words words_lost_time(const struct sums *sums)
{
    struct words words = words_time(sums->lost_time);
    if (sums->lost_time.value > 0)
        return words;
    if (!sums->lost_time.partial)
        SPELL(words, "none");
    else if (!sums->ran.partial)
        SPELL(words, "at most %s", duration_show(sums->time[KIND_UNKNOWN]).text);
    return words;
}

struct words words_lost(const struct sums *sums)
{
    struct amount steps = sums->lost_steps;
    struct words words = words_lost_time(sums);
    if (steps.value > 0 && sums->lost_time.value == 0 && !sums->lost_time.partial)
        SPELL(words, "0 s");
    if (steps.value > 0 || (sums->lost_time.value > 0 && !steps.partial))
        text_append(words.text, sizeof words.text, ", %s step%s", words_count(steps).text,
                    text_plural(steps.value));
    return words;
}

static struct words steps_of(const struct stretch *stretch)
{
    struct words words = { UNKNOWN };
    int64_t last = stretch->last > stretch->saved ? stretch->last : stretch->saved;
    const char *more = stretch->last_is_sure ? "" : "+";
    if (stretch->from != NO_STEP && last != NO_STEP)
        SPELL(words, "%" PRId64 "-%" PRId64 "%s", stretch->from, last, more);
    else if (stretch->from != NO_STEP)
        SPELL(words, "from %" PRId64, stretch->from);
    else if (last != NO_STEP)
        SPELL(words, "to %" PRId64 "%s", last, more);
    return words;
}

struct words words_steps(const struct history *history, const struct attempt *attempt)
{
    struct range all = attempt->stretches;
    if (all.count > 0)
        return steps_of(&history->stretches.at[all.first + all.count - 1]);
    return attempt->damaged ? (struct words){ UNKNOWN } : (struct words){ "none" };
}

struct words words_ending(const struct attempt *attempt)
{
    static const char *const last_anyway[] = { "finished", "failed",  "cancelled",
                                               "stop",     "refused", NULL };
    struct words words;
    bool unexpected = attempt->resumes == ANSWER_NO && !attempt_ended_as_any(attempt, last_anyway);
    /* A later release may have other endings, but each is one plain word. */
    size_t length = strspn(attempt->ending, "abcdefghijklmnopqrstuvwxyz_-");
    SPELL(words, "%s%s", !attempt->ending[length] && length <= 20 ? attempt->ending : UNKNOWN,
          unexpected                   ? ", not resumed"
          : attempt_stuck_for(attempt) ? ", stuck"
                                       : "");
    return words;
}

const char *words_nodes(const struct attempt *attempt)
{
    return attempt->start && *attempt->start->nodes ? attempt->start->nodes : UNKNOWN;
}

struct words words_job(const struct attempt *attempt)
{
    const struct event *start = attempt->start;
    struct words words;
    if (start && start->array_job >= 0 && start->array_task >= 0)
        SPELL(words, "%" PRId64 "_%" PRId64, start->array_job, start->array_task);
    else
        SPELL(words, "%" PRId64, attempt->job);
    return words;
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

void words_remarks(const struct history *history, const struct attempt *attempt,
                   void (*take)(void *context, const char *line), void *context)
{
    struct listener listener = { take, context, "" };
    remark_on_stretches(history, attempt, &listener);
    remark_on_incidents(history, attempt, &listener);
    if (attempt_stuck_for(attempt))
        REMARK(&listener, "no progress for %s", duration_show(attempt_stuck_for(attempt)).text);
    if (*attempt->detail && !attempt_ended_as(attempt, "finished") &&
        strcmp(attempt->detail, "cancelled") != 0)
        REMARK(&listener, "%s: %s", attempt->ending, attempt->detail);
    if (attempt->damaged)
        REMARK(&listener, "a part of its record is missing");
}
