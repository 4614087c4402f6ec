/* Prints how far a run is, and when it will finish. Plain ASCII, which suits every locale. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "cli/base/output.h"
#include "cli/status/show.h"
#include "util/duration.h"
#include "util/text.h"

#define DAY (24 * HOUR)
#define BAR_MOST 30
#define BAR_LEAST 5

/* No finer than an estimate deserves: "40 s", "12 min", "5 h 10 min", "3 d 4 h". */
static struct cell about(msec_t length)
{
    msec_t grain = length >= 10 * HOUR ? HOUR : length >= 2 * MINUTE ? MINUTE : SECOND;
    msec_t round = (MAX(length, 0) + grain / 2) / grain * grain;
    if (round < 2 * DAY)
        return cell_of("%s", duration_show(round).text);
    if (round % DAY == 0)
        return cell_of("%" PRId64 " d", round / DAY);
    return cell_of("%" PRId64 " d %" PRId64 " h", round / DAY, round % DAY / HOUR);
}

static void show_bar(const struct prospect *prospect, size_t width)
{
    char bar[BAR_MOST + 1] = "";
    int percent = prospect_percent(prospect);
    struct cell words = cell_of("%d%%, %" PRId64 " of %" PRId64 " steps%s", percent, prospect->done,
                                prospect->total, prospect->saved ? " saved" : "");
    size_t taken = strlen("Done          [] ") + strlen(words.text);
    if (width < taken + BAR_LEAST) {
        output_line("Done          %s", words.text);
        return;
    }
    size_t length = MIN(width - taken, BAR_MOST);
    memset(bar, '-', length);
    memset(bar, '#', length * (size_t)percent / 100);
    output_line("Done          [%s] %s", bar, words.text);
}

static void show_waits(const struct prospect *prospect)
{
    struct cell now = { "" };
    if (prospect->waiting >= 0)
        now = cell_of("; this one %s so far", about(prospect->waiting).text);
    if (prospect->waits > 0)
        output_line("Queued        %s in %s%" PRId64 " wait%s%s", about(prospect->waited).text,
                    prospect->more ? "the last " : "", prospect->waits,
                    text_plural(prospect->waits), now.text);
}

static void show_left(const struct prospect *prospect)
{
    const struct forecast *forecast = &prospect->forecast;
    int64_t attempts = forecast->attempts;
    struct cell where = cell_of("in this attempt");
    struct cell waits = { "" };
    if (attempts > 0)
        where = cell_of("%" PRId64 " more attempt%s", attempts, text_plural(attempts));
    if (attempts > (prospect->waiting >= 0) && forecast->wait >= 0 && prospect->waits > 0)
        waits = cell_of(", waits of about %s", about(forecast->wait).text);
    if (attempts >= 0)
        output_line("Left          %s of work, %s%s", about(forecast->work).text, where.text,
                    waits.text);
}

static struct cell finish_of(const struct prospect *prospect)
{
    const struct forecast *forecast = &prospect->forecast;
    struct cell time = output_local(forecast->finish + MINUTE / 2);
    switch (forecast->outlook) {
    case OUTLOOK_NO_PACE:
        return cell_of("unknown until some steps have been timed");
    case OUTLOOK_NO_END:
        return cell_of("not in sight: its attempts get too little done");
    case OUTLOOK_REACHED:
        return cell_of(prospect->done > prospect->total ? "unknown: it is past its total"
                                                        : "it has reached its total");
    case OUTLOOK_OUT_OF_RESUMES:
        if (prospect->resumes_left == 0)
            return cell_of("NOT IN THIS JOB: it may not resume after this attempt");
        return cell_of("NOT IN THIS JOB: it may resume only %" PRId64 " more time%s",
                       prospect->resumes_left, text_plural(prospect->resumes_left));
    case OUTLOOK_OUT_OF_TIME:
        return cell_of("NOT IN THIS JOB: the site's limit on its total time comes first");
    default:
        return cell_of("about %.*s, in %s%s", (int)strlen("2031-05-04 11:30"), time.text,
                       about(forecast->finish - clock_wall()).text,
                       forecast->or_later ? ", or later" : "");
    }
}

void show_prospect(const struct prospect *prospect, bool of_stage, size_t width)
{
    if (!prospect->total)
        return;
    show_bar(prospect, width);
    show_waits(prospect);
    show_left(prospect);
    if (prospect->forecast.outlook != OUTLOOK_NONE)
        output_line("%-14s%s", of_stage ? "Stage ends" : "Finish", finish_of(prospect).text);
}
