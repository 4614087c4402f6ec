/* The command line of `autoresume run`: the plugin's options, and two of its own. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/run/run.h"
#include "util/duration.h"
#include "util/text.h"

#define DETAILS_MAX 4096

enum {
    KEY_ROWS = 256, /* then one for each row */
    KEY_TIME = KEY_ROWS + OPTION_COUNT,
    KEY_SITE_FILE
};

char run_details[DETAILS_MAX];

static void describe(const char *name, const char *argument, const char *help)
{
    char flag[64];
    text_format(flag, sizeof flag, "--%s=%s", name, argument);
    text_append(run_details, DETAILS_MAX, "  %-30s %s\n", flag, help);
}

/* The help is a constant of the command's, and has to come from the rows. */
__attribute__((constructor)) static void write_details(void)
{
    describe("time", "TIME", "outside a job: stop each attempt by then, and start another");
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_row *row = &option_rows[id];
        describe(row->name, row->argument,
                 id == OPTION_RESUME ? "on unless 0, which saves and does not resume" : row->help);
    }
    describe("site-file", "FILE", "read this in place of the installation's autoresume.yaml");
    text_append(run_details, DETAILS_MAX,
                "\nIn a batch script, make this the last line:\n"
                "  exec autoresume run --ckpt-dir=DIR -- srun python train.py\n"
                "Exits as the command does, or with 75 if the run stopped unfinished.\n");
}

static int take_time(struct run *run, const char *text)
{
    run->time = text;
    if (duration_parse(text, &run->limit) == 0 && run->limit >= SECOND)
        return 0;
    bool all_digits = !text[strspn(text, "0123456789")];
    if (all_digits && text[strspn(text, "0")])
        return COMPLAIN(-1, "--time=%.20s has no unit; write %.20ss or %.20sm", text, text, text);
    return COMPLAIN(-1,
                    "--time=%.80s is no time from a second to ten years; write one such as 90s, "
                    "5m, 1h30m or H:M:S, or leave it out for no limit",
                    text);
}

static int take_site_file(struct run *run, const char *path)
{
    if (realpath(path, run->site_file))
        return 0;
    return COMPLAIN(-1, "--site-file=%.200s: %s", path, strerror(errno));
}

static int take_row(struct run *run, enum option_id id, char *value)
{
    struct fault fault;
    run->given[id] = value;
    if (options_check_given(id, value, &fault) == 0)
        return 0;
    return COMPLAIN(-1, "%s", fault.text);
}

static int take(struct run *run, int key, const char *word)
{
    if (key == KEY_TIME)
        return take_time(run, optarg);
    if (key == KEY_SITE_FILE)
        return take_site_file(run, optarg);
    if (key >= KEY_ROWS)
        return take_row(run, key - KEY_ROWS, optarg ? optarg : "");
    if (key == ':')
        return COMPLAIN(-1, "%.80s needs a value; see autoresume run --help", word);
    return COMPLAIN(-1, "run has no option %.80s; see autoresume run --help", word);
}

int run_read_options(struct run *run, int argc, char **argv)
{
    struct option table[OPTION_COUNT + 3] = {
        [OPTION_COUNT] = { "time", required_argument, NULL, KEY_TIME },
        { "site-file", required_argument, NULL, KEY_SITE_FILE },
    };
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        table[id] =
            (struct option){ option_rows[id].name,
                             option_rows[id].may_be_bare ? optional_argument : required_argument,
                             NULL, KEY_ROWS + (int)id };
    int end = 1;
    while (end < argc && strcmp(argv[end], "--") != 0)
        end++;
    *run = (struct run){ .limit = NEVER, .site_file = SITE_FILE, .command = argv + end + 1 };
    for (int key, at = 1; (key = getopt_long(end, argv, "+:", table, NULL)) != -1; at = optind) {
        if (take(run, key, argv[at]) < 0)
            return -1;
    }
    if (optind < end || end + 1 >= argc)
        return COMPLAIN(-1, "write: autoresume run [OPTION]... -- COMMAND [ARGUMENT]...");
    if (getcwd(run->work_dir, sizeof run->work_dir))
        return 0;
    return COMPLAIN(-1, "cannot name the working directory: %s; change to another",
                    strerror(errno));
}
