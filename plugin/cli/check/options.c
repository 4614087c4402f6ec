/* The command line of `autoresume check`: the plugin's options, and a few of its own. */
#include <getopt.h>
#include <string.h>
#include <unistd.h>

#include "cli/check/check.h"
#include "config/folder.h"
#include "survey/survey.h"
#include "util/duration.h"
#include "util/text.h"

#define DETAILS_MAX 4096
#define TIMEOUT_DEFAULT (15 * MINUTE)
#define KEY_ROWS 256 /* then one for each row */

static const struct option OWN[] = {
    { "after", required_argument, NULL, 'a' },     { "timeout", required_argument, NULL, 't' },
    { "site-file", required_argument, NULL, 's' }, { "json", no_argument, NULL, 'j' },
    { "force", no_argument, NULL, 'f' },
};

char check_details[DETAILS_MAX];

static void describe(const char *name, const char *argument, const char *help)
{
    char flag[64];
    text_format(flag, sizeof flag, "--%s%s%s", name, *argument ? "=" : "", argument);
    text_append(check_details, DETAILS_MAX, "  %-30s %s\n", flag, help);
}

/* The help is a constant of the command's, and has to come from the rows. */
__attribute__((constructor)) static void write_details(void)
{
    describe("after", "TIME", "let it run at least this long before it is interrupted");
    describe("timeout", "TIME", "give up after this long in all; 15m unless given");
    describe("force", "", "start though COMMAND names, or runs in, a folder with checkpoints");
    describe("json", "", "print JSON");
    describe("ckpt-dir", "DIR", "a scratch folder that COMMAND saves in; else a temporary one");
    for (enum option_id id = OPTION_LEAD; id < OPTION_COUNT; id++)
        describe(option_rows[id].name, option_rows[id].argument, option_rows[id].help);
    describe("site-file", "FILE", "read this in place of the installation's autoresume.yaml");
    text_append(check_details, DETAILS_MAX,
                "\nExits 0 if the run resumes, 1 if it would not, 5 if a run could be harmed, and "
                "6 if it cannot tell.\n");
}

static int take_time(const char *name, const char *text, msec_t *length)
{
    if (duration_parse(text, length) == 0 && *length >= SECOND)
        return 0;
    return COMPLAIN(-1,
                    "--%s=%.80s is not a time of a second or more; write it as 30s, 5m or 1:30:00",
                    name, text);
}

static int take_dir(struct check *check, const char *path)
{
    char here[PATH_MAX];
    struct fault fault;
    struct folder_job job = { .work_dir = getcwd(here, sizeof here) };
    if (!job.work_dir)
        return COMPLAIN(-1, "cannot name the working directory; change to another");
    if (strchr(path, '%'))
        return COMPLAIN(-1,
                        "--ckpt-dir=%.200s has a %% field, and a check is no job; name a "
                        "scratch folder",
                        path);
    folder_find_user(&job);
    if (folder_absolute(path, &job, check->dir, &fault) < 0)
        return COMPLAIN(-1, "%s", fault.text);
    return 0;
}

static int take_row(struct check *check, enum option_id id, const char *value)
{
    static struct settings settings;
    struct fault fault;
    check->given[id] = value;
    if (id == OPTION_FROM)
        return COMPLAIN(-1, "a check starts from nothing; leave out --ckpt-from");
    if (options_check_given(id, value, &fault) < 0 ||
        (id == OPTION_PATTERN && survey_check_pattern(value, &fault) < 0))
        return COMPLAIN(-1, "%s", fault.text);
    if (options_set(&settings, id, value, &fault) < 0)
        return COMPLAIN(-1, "--%s=%.80s %s", option_rows[id].name, value, fault.text);
    if (id == OPTION_RESUME && !settings.resume)
        return COMPLAIN(-1, "a check always resumes; leave out --auto-resume=%s", value);
    return id == OPTION_DIR ? take_dir(check, value) : 0;
}

static int take(struct check *check, int key, const char *word)
{
    switch (key) {
    case 'a':
        return take_time("after", optarg, &check->after);
    case 't':
        return take_time("timeout", optarg, &check->timeout);
    case 's':
        check->site_file = optarg;
        return 0;
    case 'j':
        check->json = true;
        return 0;
    case 'f':
        check->force = true;
        return 0;
    case ':':
        return COMPLAIN(-1, "%.80s needs a value; see autoresume check --help", word);
    case '?':
        return COMPLAIN(-1, "check has no option %.80s; see autoresume check --help", word);
    default:
        return take_row(check, key - KEY_ROWS, optarg ? optarg : "");
    }
}

static int check_command(const struct check *check)
{
    const char *name = basename(check->command[0]);
    if (!strcmp(name, "srun") || !strcmp(name, "sbatch") || !strcmp(name, "salloc"))
        return COMPLAIN(-1,
                        "a check runs on this machine alone, so what %s starts would be out of its "
                        "reach. Give it the program itself, as in: srun -n1 autoresume check -- "
                        "python train.py",
                        name);
    if (2 * check->after >= check->timeout)
        return COMPLAIN(-1, "two starts of %s do not fit in %s; give a longer --timeout",
                        duration_show(check->after).text, duration_show(check->timeout).text);
    return 0;
}

int check_read_options(struct check *check, int argc, char **argv)
{
    struct option table[OPTION_COUNT + COUNT_OF(OWN) + 1] = { 0 };
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        table[id] =
            (struct option){ option_rows[id].name,
                             option_rows[id].may_be_bare ? optional_argument : required_argument,
                             NULL, KEY_ROWS + (int)id };
    memcpy(table + OPTION_COUNT, OWN, sizeof OWN);
    int end = 1;
    while (end < argc && strcmp(argv[end], "--") != 0)
        end++;
    *check = (struct check){ .timeout = TIMEOUT_DEFAULT, .command = argv + end + 1 };
    for (int key, at = 1; (key = getopt_long(end, argv, "+:", table, NULL)) != -1; at = optind) {
        if (take(check, key, argv[at]) < 0)
            return -1;
    }
    if (optind < end || end + 1 >= argc)
        return COMPLAIN(-1, "write: autoresume check [OPTION]... -- COMMAND [ARGUMENT]...");
    return check_command(check);
}
