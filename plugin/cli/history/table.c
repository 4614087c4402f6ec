/* `autoresume history JOB|DIR`: a row for each attempt. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/columns.h"
#include "cli/base/command.h"
#include "cli/history/words.h"
#include "cli/lookup/by_owner.h"
#include "util/say.h"
#include "util/text.h"

static const char *const HEADINGS[] = { "#",      "BEGAN", "QUEUED", "RAN",   "STEPS", "SAVES",
                                        "SAVING", "LOST",  "ENDING", "NODES", NULL };

static void add_row(struct libscols_table *table, const struct history *history,
                    const struct attempt *attempt)
{
    const struct sums *sums = &attempt->sums;
    struct cell began = output_local(attempt->began);
    began.text[strlen("2031-05-04 11:30")] = '\0';
    columns_add(table,
                (const char *[]){ cell_of("%" PRId64, attempt->number).text, began.text,
                                  words_time(sums->queued).text, words_time(sums->ran).text,
                                  words_steps(history, attempt).text, words_count(sums->saves).text,
                                  words_time(sums->save_time).text, words_lost(sums).text,
                                  words_ending(attempt).text, words_nodes(attempt) });
}

static void print_remark(void *indent, const char *line)
{
    printf("%*s  %s\n", *(int *)indent, "", line);
}

static void print_job(const struct attempt *attempts, size_t count)
{
    const char *name = words_job_name(attempts, count);
    printf("\nJob %s%s%s%s%s\n", words_job(attempts).text, *attempts->cluster ? " on " : "",
           attempts->cluster, *name ? ": " : "", name);
}

/* All jobs share one table, so that their columns line up. */
static void print_attempts(const struct history *history)
{
    const struct attempt *attempts = history->attempts.at;
    struct libscols_table *table = columns_new(HEADINGS, 0);
    for (size_t i = 0; i < history->attempts.count; i++)
        add_row(table, history, &attempts[i]);
    char *rows = columns_render(table);
    char *heading = strsep(&rows, "\n");
    int indent = (int)(strstr(heading, HEADINGS[1]) - heading);
    for (size_t i = 0, next_job = 0; i < history->attempts.count; i++) {
        if (i == next_job) {
            next_job += attempts_of_job(history, i);
            print_job(&attempts[i], next_job - i);
            puts(heading);
        }
        puts(strsep(&rows, "\n"));
        words_remarks(history, &attempts[i], print_remark, &indent);
    }
    free(heading);
    columns_free(table);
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

static void print_table(struct history *history)
{
    printf("Folder %s\n", history->journal.shown_dir);
    print_attempts(history);
    print_totals(history);
    fflush(stdout);
    for (size_t i = 0; i < history->journal.notes.count; i++)
        say("%s", history->journal.notes.at[i]);
}

static int show_history(const struct arguments *arguments)
{
    return history_show(arguments, print_table, false);
}

static int run_history(int argc, char **argv)
{
    return by_owner_run_command(argc, argv, "folder or job id", TAKES_JSON, show_history);
}

const struct command command_history = {
    "history",
    "JOB|DIR [--json]",
    run_history,
    "Show each attempt's nodes, steps, ending, save time and lost work",
    "A + after a figure means at least that much.\n\n" JSON_HELP,
};
