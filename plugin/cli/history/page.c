/* The report's HTML. Text from the folder goes in through put_text only, and never into a tag. */
#include "cli/history/page.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "store/base/names.h"
#include "util/duration.h"
#include "util/text.h"

#define ROWS_MAX 500

static const enum kind ORDER[KINDS] = { KIND_QUEUED, KIND_STARTING, KIND_TRAINING, KIND_RUNNING,
                                        KIND_SAVING, KIND_STOPPING, KIND_LOST,     KIND_UNKNOWN };

static const char *const MEANINGS[KINDS] = {
    [KIND_QUEUED] = "Waiting for nodes",
    [KIND_STARTING] = "Up to the first step: the script, imports, loading a checkpoint",
    [KIND_TRAINING] = "Steps that were kept: the useful time",
    [KIND_RUNNING] = "Starting, training or saving; the record does not tell which",
    [KIND_SAVING] = "Standing still for a checkpoint; ticks mark it below an attempt's bar",
    [KIND_STOPPING] = "From the last checkpoint to the end of an orderly stop",
    [KIND_LOST] = "After the checkpoint that the run goes on from",
    [KIND_UNKNOWN] = "Kept or lost; the record does not tell which",
};

static void put_escaped(const char *text)
{
    for (; *text; text++) {
        if (strchr("&<>\"'", *text))
            printf("&#%d;", *text);
        else
            putchar(*text);
    }
}

/* In an element of its own, so that right-to-left text cannot reorder what is around it. */
static void put_text(const char *text)
{
    printf("<bdi>");
    put_escaped(text);
    printf("</bdi>");
}

static void put_head(const struct history *history)
{
    const char *dir = history->journal.shown_dir;
    const char *name = words_job_name(history->attempts.at, history->attempts.count);
    const char *title = *name ? name : name_last(dir);
    char zone[32] = "";
    struct tm fields;
    if (localtime_r(&(time_t){ history->now / SECOND }, &fields))
        strftime(zone, sizeof zone, "UTC%z", &fields);
    printf("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
           "<meta http-equiv=\"Content-Security-Policy\" "
           "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>");
    put_escaped(title);
    printf(" - autoresume report</title>\n<style>\n%s</style>\n</head>\n<body>\n<h1>", PAGE_STYLE);
    put_text(title);
    printf("</h1>\n<p class=\"soft\">");
    put_text(dir);
    printf("</p>\n<small>As of %s %s, by autoresume " PACKAGE_VERSION
           ". A + after a figure means at least that much.</small>\n",
           output_local(history->now).text, zone);
}

static void put_tile(const char *name, struct cell figure, const char *label, struct cell more)
{
    printf("<div><dt>%s</dt><dd><b>", name);
    put_escaped(figure.text);
    printf("</b><small>%s", label);
    put_escaped(more.text);
    printf("</small></dd></div>\n");
}

static void put_tiles(const struct history *history)
{
    const struct sums *sums = &history->sums;
    struct share useful = sums_useful(sums, false);
    struct share with_queue = sums_useful(sums, true);
    struct cell more = { "" };
    if (share_tells(useful))
        more = cell_of("of the time that it ran");
    if (share_tells(useful) && with_queue.known)
        more = cell_of("%s; %s with the queue", more.text, words_share(with_queue).text);
    size_t count = history->attempts.count;
    printf("<dl>\n");
    put_tile("Useful time", words_share(useful), "", more);
    put_tile("Ran", words_time(sums->ran), "queued: ", words_time(sums->queued));
    put_tile("Saving", words_time(sums->save_time), "saves: ", words_count(sums->saves));
    put_tile("Lost", words_lost_time(sums), "steps: ", words_count(sums->lost_steps));
    put_tile("Attempts", cell_of("%zu", count),
             "the last: ", words_ending(&history->attempts.at[count - 1]));
    printf("</dl>\n");
}

static void put_notes(const struct journal *journal)
{
    if (journal->notes.count == 0)
        return;
    printf("<ul class=\"notes\">\n");
    for (size_t i = 0; i < journal->notes.count; i++) {
        printf("<li>");
        put_text(journal->notes.at[i]);
        printf("</li>\n");
    }
    printf("</ul>\n");
}

static void put_kinds(const struct sums *sums)
{
    double whole = (double)sums->ran.value + (double)sums->queued.value;
    if (whole == 0)
        return;
    printf("<h2>Where the time went</h2>\n");
    bar_of_sums(sums, ORDER, whole);
    printf(
        "\n<table class=\"kinds\">\n<thead><tr><th>Kind</th><th class=\"figure\">Time</th>"
        "<th class=\"figure\">Share</th><th class=\"wide\">Meaning</th></tr></thead>\n<tbody>\n");
    for (const enum kind *kind = ORDER; kind < ORDER + KINDS; kind++) {
        msec_t time = sums->time[*kind];
        if (time == 0)
            continue;
        printf("<tr><th scope=\"row\"><i class=\"%s\"></i>%s</th><td class=\"figure\">%s</td>"
               "<td class=\"figure\">",
               KIND_NAMES[*kind], KIND_NAMES[*kind], duration_show(time).text);
        put_escaped(words_percent((double)time / whole).text);
        printf("</td><td class=\"wide soft\">%s</td></tr>\n", MEANINGS[*kind]);
    }
    printf("</tbody>\n</table>\n");
}

static void put_remark(void *context, const char *line)
{
    (void)context;
    printf("<small>");
    put_text(line);
    printf("</small>");
}

static void put_figure(const char *name, struct cell words, bool alarm)
{
    printf("<td class=\"figure%s\" data-name=\"%s\">", alarm ? " alarm" : "", name);
    put_escaped(words.text);
    printf("</td>");
}

static void put_attempt(const struct history *history, const struct attempt *attempt, msec_t scale)
{
    const struct sums *sums = &attempt->sums;
    const struct event *start = attempt->start;
    printf("<tr><th scope=\"row\">%" PRId64 "</th><td class=\"wide\">", attempt->number);
    bar_of_attempts(history, attempt, 1, attempt->began, scale);
    printf("<small>%s &middot; nodes: ", output_local(attempt->began).text);
    put_text(words_nodes(attempt));
    if (start && start->gpus > 0)
        printf(" &middot; %" PRId64 "&nbsp;GPU%s", start->gpus, text_plural(start->gpus));
    printf("</small>");
    words_remarks(history, attempt, put_remark, NULL);
    printf("</td>");
    put_figure("Queued", words_time(sums->queued), false);
    put_figure("Ran", words_time(sums->ran), false);
    put_figure("Steps", words_steps(history, attempt), false);
    put_figure("Saves", words_count(sums->saves), false);
    put_figure("Saving", words_time(sums->save_time), false);
    put_figure("Lost", words_lost(sums), sums->lost_time.value > 0);
    put_figure("Ending", words_ending(attempt), attempt_stuck_for(attempt) > 0);
    printf("</tr>\n");
}

static void put_attempts(const struct history *history, const struct attempt *attempts,
                         size_t count)
{
    msec_t scale = 0;
    for (size_t i = 0; i < count; i++)
        scale = MAX(scale, attempts[i].sums.ran.value);
    printf("<table class=\"attempts\">\n<thead><tr><th>Attempt</th><th class=\"wide\">As it ran; "
           "the full width is %s</th><th>Queued</th><th>Ran</th><th>Steps</th><th>Saves</th>"
           "<th>Saving</th><th>Lost</th><th>Ending</th></tr></thead>\n<tbody>\n",
           duration_show(scale).text);
    for (size_t i = 0; i < count; i++)
        put_attempt(history, &attempts[i], scale);
    printf("</tbody>\n</table>\n");
}

static void put_job(const struct history *history, const struct attempt *attempts, size_t count)
{
    const char *name = words_job_name(attempts, count);
    msec_t from = attempts->queued ? attempts->queued : attempts->began;
    msec_t to = from;
    for (size_t i = 0; i < count; i++)
        to = MAX(to, attempts[i].ended);
    printf("<h2>Job %s%s", words_job(attempts).text, *attempts->cluster ? " on " : "");
    put_text(attempts->cluster);
    printf("%s", *name ? ": " : "");
    put_text(name);
    printf("</h2>\n");
    bool has_gap = bar_of_attempts(history, attempts, count, from, to - from);
    printf("\n<div class=\"axis soft\"><span>%s</span><span>%s</span></div>\n",
           output_local(from).text, output_local(to).text);
    if (has_gap)
        printf(
            "<p class=\"key soft\"><i class=\"unrecorded\"></i>unrecorded: between two attempts, "
            "and in no total</p>\n");
    put_attempts(history, attempts, count);
}

void page_print(struct history *history)
{
    size_t first = history->attempts.count > ROWS_MAX ? history->attempts.count - ROWS_MAX : 0;
    if (first > 0)
        journal_note(&history->journal,
                     "the totals are of all %zu attempts, but only the last %d are drawn; "
                     "autoresume history lists all",
                     history->attempts.count, ROWS_MAX);
    put_head(history);
    put_tiles(history);
    put_notes(&history->journal);
    put_kinds(&history->sums);
    for (size_t count; first < history->attempts.count; first += count) {
        count = attempts_of_job(history, first);
        put_job(history, &history->attempts.at[first], count);
    }
    printf("</body>\n</html>\n");
}
