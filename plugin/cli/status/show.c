/* Prints runs for people. */
#include "cli/status/show.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/base/output.h"
#include "cli/status/facts.h"
#include "util/text.h"

#define DAY (24 * HOUR)
#define ALARMS_MAX 5

/* The name is last, so that its width does not matter. */
static const char *const HEADINGS[] = { "JOB",  "STATE",      "GPUS", "ATTEMPT", "STEP",
                                        "RATE", "CHECKPOINT", "NEXT", "WAY" };
#define COLUMNS COUNT_OF(HEADINGS)

/* On a narrow terminal, in this order: WAY, ATTEMPT, NEXT and RATE. */
static const size_t DISPENSABLE[] = { 8, 3, 7, 5 };
#define NAME_LEAST 8
#define GAP 2

/* Of a table: the lines above it, its heading, two notes, and the cursor's line. */
#define LINES_AROUND_TABLE 8
#define LINES_OF_ALARM 3

struct layout {
    int widths[COLUMNS]; /* 0 for one that is left out */
    int name;            /* its longest */
};

/* With no rows or columns if the output is not a terminal. */
static struct winsize screen(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size : (struct winsize){ 0 };
}

static struct cell word(const char *text)
{
    struct cell cell;
    text_copy(cell.text, sizeof cell.text, *text ? text : "-");
    return cell;
}

static struct cell count_from(int64_t least, int64_t number)
{
    struct cell cell = { "-" };
    if (number >= least)
        text_format(cell.text, sizeof cell.text, "%" PRId64, number);
    return cell;
}

/* In one unit, as "40 s", "12 min", "5 h" or "3 d", between `before` and `after`. */
static struct cell rough(const char *before, msec_t length, const char *after)
{
    struct cell cell;
    length = length > 0 ? length : 0;
    msec_t unit = length >= 2 * DAY      ? DAY
                  : length >= 2 * HOUR   ? HOUR
                  : length >= 2 * MINUTE ? MINUTE
                                         : SECOND;
    text_format(cell.text, sizeof cell.text, "%s%" PRId64 " %s%s", before, length / unit,
                unit == DAY      ? "d"
                : unit == HOUR   ? "h"
                : unit == MINUTE ? "min"
                                 : "s",
                after);
    return cell;
}

static struct cell ago(msec_t time)
{
    return time ? rough("", clock_wall() - time, " ago") : word("");
}

static struct cell from_now(msec_t time)
{
    return !time                  ? word("")
           : time <= clock_wall() ? word("due")
                                  : rough("in ", time - clock_wall(), "");
}

static struct cell rate(int64_t step_us)
{
    struct cell cell = { "-" };
    bool slow = step_us > 1000000;
    double value = slow ? (double)step_us / 1e6 : 1e6 / (double)(step_us ? step_us : 1);
    if (step_us > 0)
        text_format(cell.text, sizeof cell.text, "%.*f%s", value < 100, value,
                    slow ? " s/step" : "/s");
    return cell;
}

static struct cell state(const struct run *run)
{
    struct cell cell = word(run_state_word(run));
    for (char *at = cell.text; *at && run_needs_attention(run); at++)
        *at = (char)toupper((unsigned char)*at);
    return cell;
}

static void print_line(bool alarm, char *line)
{
    const char *plain = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    bool red = alarm && isatty(STDOUT_FILENO) && !(plain && *plain) && terminal &&
               strcmp(terminal, "dumb") != 0;
    text_make_printable(line);
    printf(red ? "\033[1;31m%s\033[m\n" : "%s\n", line);
}

static void print_alarm(const struct run *run, const struct facts *facts)
{
    char line[2048];
    text_format(line, sizeof line, "! job %s %s", run->where.label, facts->remark);
    print_line(true, line);
}

static void fill_row(const struct run *run, const struct facts *facts, struct cell row[COLUMNS])
{
    row[0] = word(run->where.label);
    row[1] = state(run);
    if (run_is_unseen(run))
        text_append(row[1].text, sizeof row[1].text, "?");
    row[2] = count_from(1, facts->gpus);
    row[3] = count_from(0, run->attempt);
    row[4] = count_from(0, facts->step);
    row[5] = rate(facts->step_us);
    row[6] = ago(facts->checkpoint_time);
    row[7] = from_now(facts->next_request);
    row[8] = word(facts->way);
}

static void print_row(bool alarm, const struct cell row[COLUMNS], const struct layout *layout,
                      const char *name)
{
    char line[1024];
    text_copy(line, sizeof line, alarm ? "! " : "  ");
    for (size_t i = 0; i < COLUMNS; i++)
        if (layout->widths[i] > 0)
            text_append(line, sizeof line, "%-*s", layout->widths[i] + GAP, row[i].text);
    bool cut = (int)strlen(name) > layout->name;
    int length = layout->name - cut;
    while (cut && length > 0 && (name[length] & 0xc0) == 0x80) /* inside a UTF-8 character */
        length--;
    text_append(line, sizeof line, "%.*s%s", length, *name ? name : "-", cut ? "+" : "");
    print_line(alarm, line);
}

static void widen(int *width, const char *text)
{
    if ((int)strlen(text) > *width)
        *width = (int)strlen(text);
}

static int room_for_name(const struct layout *layout, int columns)
{
    int room = columns - (int)strlen("! ");
    for (size_t i = 0; i < COLUMNS; i++)
        room -= layout->widths[i] > 0 ? layout->widths[i] + GAP : 0;
    return room;
}

/* Rows that wrap cannot be read at a glance. */
static void fit(struct layout *layout, int columns)
{
    int least = layout->name < NAME_LEAST ? layout->name : NAME_LEAST;
    for (size_t i = 0; i < COUNT_OF(DISPENSABLE) && room_for_name(layout, columns) < least; i++)
        layout->widths[DISPENSABLE[i]] = 0;
    int room = room_for_name(layout, columns);
    if (room < layout->name)
        layout->name = room > least ? room : least;
}

static struct layout lay_out(const struct run *runs, size_t rows)
{
    struct facts facts;
    struct cell row[COLUMNS];
    struct layout layout = { .name = (int)strlen("NAME") };
    for (size_t column = 0; column < COLUMNS; column++)
        widen(&layout.widths[column], HEADINGS[column]);
    for (size_t i = 0; i < rows; i++) {
        facts_of(&runs[i], &facts);
        fill_row(&runs[i], &facts, row);
        widen(&layout.name, facts.name);
        for (size_t column = 0; column < COLUMNS; column++)
            widen(&layout.widths[column], row[column].text);
    }
    if (screen().ws_col > 0)
        fit(&layout, screen().ws_col);
    return layout;
}

static void print_alarms(const struct run *runs, size_t count)
{
    struct facts facts;
    size_t alarms = 0;
    for (size_t i = 0; i < count; i++) {
        if (!run_needs_attention(&runs[i]) || alarms++ >= ALARMS_MAX)
            continue;
        if (alarms == 1)
            putchar('\n');
        facts_of(&runs[i], &facts);
        print_alarm(&runs[i], &facts);
    }
    if (alarms > ALARMS_MAX) {
        char line[64];
        text_format(line, sizeof line, "! and %zu more", alarms - ALARMS_MAX);
        print_line(true, line);
    }
}

size_t show_rows_that_fit(const struct run *runs, size_t count)
{
    size_t height = screen().ws_row;
    size_t taken = LINES_AROUND_TABLE;
    for (size_t i = 0; i < count && i < ALARMS_MAX; i++)
        taken += run_needs_attention(&runs[i]) ? LINES_OF_ALARM : 0;
    return !height ? count : height > taken + ALARMS_MAX ? height - taken : ALARMS_MAX;
}

void show_table(const struct run *runs, size_t count, size_t rows)
{
    struct facts facts;
    struct cell row[COLUMNS];
    bool any_unseen = false;
    rows = rows < count ? rows : count;
    struct layout layout = lay_out(runs, rows);
    for (size_t column = 0; column < COLUMNS; column++)
        row[column] = word(HEADINGS[column]);
    print_row(false, row, &layout, "NAME");
    for (size_t i = 0; i < rows; i++) {
        facts_of(&runs[i], &facts);
        fill_row(&runs[i], &facts, row);
        print_row(run_needs_attention(&runs[i]), row, &layout, facts.name);
        any_unseen |= run_is_unseen(&runs[i]);
    }
    if (rows < count)
        printf("  and %zu more; --all lists every one\n", count - rows);
    if (any_unseen)
        puts("  ? saves only on a signal, so whether it advances cannot be told");
    print_alarms(runs, count);
}

static void show_progress(const struct facts *facts)
{
    if (*facts->stage)
        output_line("Stage         %s", facts->stage);
    if (*facts->way)
        output_line("Way           %s", facts->way);
    if (facts->step >= 0)
        output_line("Step          %" PRId64 "%s%s", facts->step, facts->step_us ? ", at " : "",
                    facts->step_us ? rate(facts->step_us).text : "");
    if (facts->idle >= 2 * MINUTE)
        output_line("Progress      %s", rough("none seen for ", facts->idle, "").text);
    if (facts->checkpoint_step >= 0)
        output_line("Checkpoint    step %" PRId64 ", %s", facts->checkpoint_step,
                    ago(facts->checkpoint_time).text);
    else
        output_line("Checkpoint    %s",
                    facts->checkpoint_time ? ago(facts->checkpoint_time).text : "none seen");
    if (facts->next_request)
        output_line("Next request  %s (%s)", from_now(facts->next_request).text,
                    facts->next_reason);
    if (facts->limit)
        output_line("Time limit    %s", from_now(facts->limit).text);
}

void show_one(const struct run *run)
{
    struct facts facts;
    facts_of(run, &facts);
    bool alarm = run_needs_attention(run);
    bool remark = *facts.remark && !alarm;
    output_line("Job           %s%s%s", run->where.label, *facts.name ? ", " : "", facts.name);
    output_line("State         %s%s%s", state(run).text, remark ? ": it " : "",
                remark ? facts.remark : "");
    if (!*run->where.dir)
        return;
    output_line("Folder        %s", run->where.dir);
    output_line("Attempt       %s%s%s", count_from(0, run->attempt).text,
                facts.began ? ", began " : "", facts.began ? ago(facts.began).text : "");
    if (*facts.nodes)
        output_line("Nodes         %s", facts.nodes);
    if (facts.gpus > 0)
        output_line("GPUs          %" PRId64, facts.gpus);
    show_progress(&facts);
    if (facts.updated)
        output_line("As of         %s", ago(facts.updated).text);
    if (*run_go_on(run))
        output_line("To go on      %s", run_go_on(run));
    if (alarm) {
        putchar('\n');
        print_alarm(run, &facts);
    }
}
