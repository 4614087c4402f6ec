/* `autoresume history JOB|DIR`: a row for each attempt. */
#include <stdio.h>
#include <string.h>

#include "cli/base/arguments.h"
#include "cli/base/command.h"
#include "cli/base/output.h"
#include "cli/history/words.h"
#include "cli/lookup/by_owner.h"
#include "util/say.h"
#include "util/text.h"

static const char *const HEADINGS[] = { "#",     "BEGAN",  "QUEUED", "RAN",   "STEPS",
                                        "SAVES", "SAVING", "LOST",   "ENDING" };
#define COLUMNS COUNT_OF(HEADINGS)

/* The nodes come after these, since their list may have any length. */
struct row {
    struct words cells[COLUMNS];
};

static struct row row_of(const struct history *history, const struct attempt *attempt)
{
    const struct sums *sums = &attempt->sums;
    struct words began = words_moment(attempt->began);
    began.text[strlen("2031-05-04 11:30")] = '\0';
    return (struct row){ { words_count((struct amount){ attempt->number, false }), began,
                           words_time(sums->queued), words_time(sums->ran),
                           words_steps(history, attempt), words_count(sums->saves),
                           words_time(sums->save_time), words_lost(sums), words_ending(attempt) } };
}

static void measure(const struct history *history, int widths[COLUMNS])
{
    for (size_t column = 0; column < COLUMNS; column++)
        widths[column] = (int)strlen(HEADINGS[column]);
    for (size_t i = 0; i < history->attempts.count; i++) {
        struct row row = row_of(history, &history->attempts.at[i]);
        for (size_t column = 0; column < COLUMNS; column++) {
            int width = (int)strlen(row.cells[column].text);
            widths[column] = width > widths[column] ? width : widths[column];
        }
    }
}

static void print_remark(void *indent, const char *line)
{
    printf("%*s    %s\n", *(int *)indent, "", line);
}

static void print_job(const struct history *history, const struct attempt *attempts, size_t count,
                      int widths[COLUMNS])
{
    const char *name = words_job_name(attempts, count);
    printf("\nJob %s%s%s%s%s\n", words_job(attempts).text, *attempts->cluster ? " on " : "",
           attempts->cluster, *name ? ": " : "", name);
    for (size_t column = 0; column < COLUMNS; column++)
        printf("%-*s  ", widths[column], HEADINGS[column]);
    puts("NODES");
    for (const struct attempt *attempt = attempts; attempt < attempts + count; attempt++) {
        struct row row = row_of(history, attempt);
        for (size_t column = 0; column < COLUMNS; column++)
            printf("%-*s  ", widths[column], row.cells[column].text);
        puts(words_nodes(attempt));
        words_remarks(history, attempt, print_remark, widths);
    }
}

static void print_totals(const struct history *history)
{
    const struct sums *sums = &history->sums;
    struct share useful = sums_useful(sums, false);
    struct share with_queue = sums_useful(sums, true);
    printf("\nIn all:  %zu attempt%s; queued %s; ran %s; saving %s\n", history->attempts.count,
           text_plural((int64_t)history->attempts.count), words_time(sums->queued).text,
           words_time(sums->ran).text, words_time(sums->save_time).text);
    printf("Lost:    %s\n", words_lost(sums).text);
    printf("Useful:  %s", words_share(useful).text);
    if (share_tells(useful))
        printf(" of the time that it ran");
    if (share_tells(useful) && with_queue.known)
        printf(", %s with the queue", words_share(with_queue).text);
    putchar('\n');
}

static void print_table(const struct history *history)
{
    int widths[COLUMNS];
    measure(history, widths);
    printf("Folder %s\n", history->journal.shown_dir);
    for (size_t first = 0, count; first < history->attempts.count; first += count) {
        count = attempts_of_job(history, first);
        print_job(history, &history->attempts.at[first], count, widths);
    }
    print_totals(history);
    fflush(stdout);
    for (size_t i = 0; i < history->journal.notes.count; i++)
        say("%s", history->journal.notes.at[i]);
}

static int show_history(const struct arguments *arguments)
{
    struct history history;
    int status = history_load(arguments->path, &history);
    if (status == STATUS_OK && arguments->json)
        output_json(history_json(&history, false));
    else if (status == STATUS_OK)
        print_table(&history);
    history_free(&history);
    return status;
}

static int run_history(int argc, char **argv)
{
    struct arguments arguments;
    if (arguments_read(argc, argv, "folder or job id", TAKES_JSON, &arguments) < 0)
        return STATUS_USAGE;
    return by_owner_run_one(&arguments, show_history);
}

const struct command command_history = {
    "history",
    "JOB|DIR [--json]",
    run_history,
    "Show each attempt's nodes, steps, ending, save time and lost work",
    "A + after a figure means at least that much.\n\n" JSON_HELP,
};
