/* Prints runs for people. */
#include "cli/status/show.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/base/columns.h"
#include "cli/base/output.h"
#include "cli/status/facts.h"
#include "util/text.h"

#define DAY (24 * HOUR)
#define ALARMS_MAX 5
#define WORD_MAX 31 /* an array's label can be longer */

/* The name is last, so that it can be cut. */
static const char *const HEADINGS[] = { "  JOB",  "STATE",      "GPUS", "ATTEMPT", "STEP",
                                        "RATE",   "CHECKPOINT", "NEXT", "WAY",     "DONE",
                                        "FINISH", "NAME",       NULL };

/* On a narrow terminal, in this order. */
static const char *const DISPENSABLE[] = { "WAY", "ATTEMPT", "NEXT", "RATE", "DONE", "FINISH" };
#define NAME_LEAST 8

/* Of a table: the lines above it, its heading, two notes, and the cursor's line. */
#define LINES_AROUND_TABLE 8
#define LINES_OF_ALARM 3

/* With no rows or columns if the output is not a terminal. */
static struct winsize screen(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size : (struct winsize){ 0 };
}

static size_t screen_width(void)
{
    return screen().ws_col ? screen().ws_col : SIZE_MAX;
}

static struct cell word(const char *text)
{
    return cell_of("%.*s", WORD_MAX, *text ? text : "-");
}

static struct cell count_from(int64_t least, int64_t number)
{
    return number >= least ? cell_of("%" PRId64, number) : word("");
}

/* In one unit, as "40 s", "12 min", "5 h" or "3 d". */
static struct cell rough(msec_t length)
{
    if (length >= 2 * DAY)
        return cell_of("%" PRId64 " d", length / DAY);
    if (length >= 2 * HOUR)
        return cell_of("%" PRId64 " h", length / HOUR);
    if (length >= 2 * MINUTE)
        return cell_of("%" PRId64 " min", length / MINUTE);
    return cell_of("%" PRId64 " s", length > 0 ? length / SECOND : 0);
}

static struct cell ago(msec_t time)
{
    return time ? cell_of("%s ago", rough(clock_wall() - time).text) : word("");
}

static struct cell from_now(msec_t time)
{
    if (!time)
        return word("");
    return time <= clock_wall() ? word("due") : cell_of("in %s", rough(time - clock_wall()).text);
}

static struct cell rate(int64_t step_us)
{
    if (step_us <= 0)
        return word("");
    bool slow = step_us > 1000000;
    double value = slow ? (double)step_us / 1e6 : 1e6 / (double)step_us;
    return cell_of("%.*f%s", value < 100, value, slow ? " s/step" : "/s");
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
    bool has_colour = isatty(STDOUT_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
    bool wants_plain = plain && *plain;
    bool red = alarm && has_colour && !wants_plain;
    text_make_printable(line);
    printf(red ? "\033[1;31m%s\033[m\n" : "%s\n", line);
}

static void print_alarm(const struct run *run)
{
    struct facts facts;
    char line[2048];
    facts_of(run, &facts);
    text_format(line, sizeof line, "! job %s %s", run->where.label, facts.remark);
    print_line(true, line);
}

static struct cell done(const struct prospect *prospect)
{
    return prospect->total ? cell_of("%d%%", prospect_percent(prospect)) : word("");
}

static struct cell finish(const struct prospect *prospect, const struct facts *facts)
{
    const struct forecast *forecast = &prospect->forecast;
    if (prospect_falls_short(prospect))
        return word("falls short");
    if (!forecast->finish)
        return word("");
    return cell_of("%s%s%s", *facts->stage ? "stage " : "", from_now(forecast->finish).text,
                   forecast->or_later ? "+" : "");
}

/* Returns the length of its name. */
static size_t add_row(struct libscols_table *table, const struct run *run)
{
    struct facts facts;
    struct prospect prospect;
    facts_of(run, &facts);
    prospect_of(run, &facts, &prospect);
    struct cell job =
        cell_of("%c %s", run_needs_attention(run) ? '!' : ' ', word(run->where.label).text);
    struct cell shown = cell_of("%s%s", state(run).text, run_is_unseen(run) ? "?" : "");
    columns_add(table,
                (const char *[]){ job.text, shown.text, count_from(1, facts.gpus).text,
                                  count_from(0, run->attempt).text, count_from(0, facts.step).text,
                                  rate(facts.step_us).text, ago(facts.checkpoint_time).text,
                                  from_now(facts.next_request).text, word(facts.way).text,
                                  done(&prospect).text, finish(&prospect, &facts).text,
                                  *facts.name ? facts.name : "-" });
    return strlen(facts.name);
}

static void cut_line(char *line, size_t width)
{
    if (strlen(line) <= width)
        return;
    size_t end = width - 1;
    while (end > 0 && (line[end] & 0xc0) == 0x80) /* inside a UTF-8 character */
        end--;
    text_copy(line + end, sizeof "+", "+");
}

/* Rows that wrap cannot be read at a glance, so columns give way, and then the names' ends. */
static void print_rows(const struct run *runs, size_t count)
{
    struct libscols_table *table = columns_new(HEADINGS, 0);
    size_t name = strlen("NAME");
    bool any_total = false;
    for (size_t i = 0; i < count; i++) {
        size_t length = add_row(table, &runs[i]);
        name = length > name ? length : name;
        any_total |= prospect_has_total(&runs[i]);
    }
    if (!any_total) {
        columns_hide(table, "DONE");
        columns_hide(table, "FINISH");
    }
    size_t width = screen_width();
    size_t needed;
    char *text;
    for (size_t hidden = 0;; hidden++) {
        text = columns_render(table);
        needed = (size_t)(strstr(text, "NAME") - text) + (name < NAME_LEAST ? name : NAME_LEAST);
        if (needed <= width || hidden == COUNT_OF(DISPENSABLE))
            break;
        columns_hide(table, DISPENSABLE[hidden]);
        free(text);
    }
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        cut_line(line, needed > width ? needed : width);
        print_line(*line == '!', line);
    }
    free(text);
    columns_free(table);
}

static void print_alarms(const struct run *runs, size_t count)
{
    size_t alarms = 0;
    for (size_t i = 0; i < count; i++) {
        if (!run_needs_attention(&runs[i]) || alarms++ >= ALARMS_MAX)
            continue;
        if (alarms == 1)
            putchar('\n');
        print_alarm(&runs[i]);
    }
    if (alarms > ALARMS_MAX) {
        struct cell more = cell_of("! and %zu more", alarms - ALARMS_MAX);
        print_line(true, more.text);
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
    bool any_unseen = false;
    rows = rows < count ? rows : count;
    print_rows(runs, rows);
    for (size_t i = 0; i < rows; i++)
        any_unseen |= run_is_unseen(&runs[i]);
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
        output_line("Progress      none seen for %s", rough(facts->idle).text);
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
    struct prospect prospect;
    facts_of(run, &facts);
    prospect_of(run, &facts, &prospect);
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
    show_prospect(&prospect, *facts.stage, screen_width());
    if (facts.updated)
        output_line("As of         %s", ago(facts.updated).text);
    if (*run_go_on(run))
        output_line("To go on      %s", run_go_on(run));
    if (alarm) {
        putchar('\n');
        print_alarm(run);
    }
}
