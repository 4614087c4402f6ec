/* Draws time as bars, to scale, with a bounded number of pieces however long the run. */
#include <stdio.h>

#include "cli/history/page.h"
#include "util/duration.h"

/* Pieces shorter than this part of the width are gathered by kind. */
#define GRAINS 200

struct bar {
    msec_t scale;
    /* The short pieces that are not drawn yet: */
    msec_t lengths[KINDS];
    enum kind order[KINDS];
    int kinds;
    msec_t held;
};

/* Widths in percent would each be rounded down, and a bar of many would end short. */
static void draw(const char *name, msec_t length, double whole)
{
    printf("<i class=\"%s\" style=\"flex:%.6f\" title=\"%s: %s\"></i>", name,
           (double)length / whole, name, duration_show(length).text);
}

static void flush(struct bar *bar)
{
    for (int i = 0; i < bar->kinds; i++)
        draw(KIND_NAMES[bar->order[i]], bar->lengths[bar->order[i]], (double)bar->scale);
    *bar = (struct bar){ .scale = bar->scale };
}

static void add(struct bar *bar, enum kind kind, msec_t length)
{
    if (length >= bar->scale / GRAINS)
        flush(bar);
    if (bar->lengths[kind] == 0)
        bar->order[bar->kinds++] = kind;
    bar->lengths[kind] += length;
    bar->held += length;
    if (bar->held >= bar->scale / GRAINS)
        flush(bar);
}

bool bar_of_attempts(const struct history *history, const struct attempt *attempts, size_t count,
                     msec_t from, msec_t scale)
{
    struct bar bar = { .scale = scale };
    msec_t end = from + scale;
    bool has_gap = false;
    printf("<div class=\"bar\" aria-hidden=\"true\">");
    for (const struct attempt *attempt = attempts; attempt < attempts + count; attempt++) {
        for (size_t i = 0; i < attempt->timeline.count; i++) {
            const struct piece *piece = &history->timeline.at[attempt->timeline.first + i];
            msec_t to = clock_earlier(piece->to, end);
            if (to <= from)
                continue;
            if (piece->from > from) {
                flush(&bar);
                draw("unrecorded", clock_earlier(piece->from, to) - from, (double)scale);
                has_gap = true;
                from = clock_earlier(piece->from, to);
            }
            if (to > from)
                add(&bar, piece->kind, to - from);
            from = to;
        }
    }
    flush(&bar);
    printf("</div>");
    return has_gap;
}

void bar_of_sums(const struct sums *sums, const enum kind order[KINDS], double whole)
{
    printf("<div class=\"bar\" aria-hidden=\"true\">");
    for (int i = 0; i < KINDS; i++) {
        if (sums->time[order[i]] > 0)
            draw(KIND_NAMES[order[i]], sums->time[order[i]], whole);
    }
    printf("</div>");
}
