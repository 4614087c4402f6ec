/* Reads the command line of a subcommand that takes paths or job ids. */
#include "cli/base/arguments.h"

#include <getopt.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "config/options.h"
#include "config/spelling.h"
#include "survey/survey.h"
#include "util/duration.h"
#include "util/fresh.h"
#include "util/text.h"

/* What getopt_long returns for a path, when the options begin with '-'. */
#define A_PATH 1

#define WATCH_DEFAULT (10 * SECOND)
#define SLIPS_MAX 2

static const struct {
    struct option option;
    enum takes takes;
} ROWS[] = {
    { { "json", no_argument, NULL, 'j' }, TAKES_JSON },
    { { "ckpt-pattern", required_argument, NULL, 'p' }, TAKES_PATTERN },
    { { "output", required_argument, NULL, 'o' }, TAKES_OUTPUT },
    { { "watch", optional_argument, NULL, 'w' }, TAKES_WATCH },
    { { "all", no_argument, NULL, 'a' }, TAKES_ALL },
    { { "node", required_argument, NULL, 'n' }, TAKES_NODE },
    { { "timeout", required_argument, NULL, 't' }, TAKES_WAITING },
    { { "no-wait", no_argument, NULL, 'W' }, TAKES_WAITING },
    { { "force", no_argument, NULL, 'f' }, TAKES_FORCE },
    { { "keep", required_argument, NULL, 'k' }, TAKES_PRUNING },
    { { "dry-run", no_argument, NULL, 'd' }, TAKES_PRUNING },
};

/* getopt_long never looks back at a word that it has passed, so the paths can gather there. */
static int take_path(char **argv, const char *what, unsigned takes, char *path,
                     struct arguments *arguments)
{
    if (arguments->path && !(takes & TAKES_MANY))
        return COMPLAIN(
            -1, "%s takes one %s, but got '%s' too; quote a name that has spaces or wildcards",
            argv[0], what, path);
    if (!*path)
        return COMPLAIN(-1, "%s needs a %s, but got an empty word; see autoresume %s --help",
                        argv[0], what, argv[0]);
    fresh_path(path); /* it may have been looked for before a job made it */
    argv[++arguments->count] = path;
    arguments->typed++;
    arguments->path = argv[1];
    return 0;
}

static int take_pattern(const char *pattern, struct arguments *arguments)
{
    struct fault fault;
    arguments->pattern = pattern;
    if (options_check_given(OPTION_PATTERN, pattern, &fault) == 0 &&
        survey_check_pattern(pattern, &fault) == 0)
        return 0;
    return COMPLAIN(-1, "%s", fault.text);
}

static int take_time(const char *name, const char *text, msec_t *length)
{
    if (duration_parse(text, length) == 0 && *length > 0)
        return 0;
    return COMPLAIN(-1,
                    "--%s=%.80s is not a time of a second or more; write it as 30s, 5m or 1:30:00",
                    name, text);
}

static int take_word(const char *name, const char *text, const char **word)
{
    if (!*text || *word)
        return COMPLAIN(-1, "--%s %s", name,
                        *text ? "is given twice; give it once" : "needs a value");
    *word = text;
    return 0;
}

static int take_keep(const char *text, int64_t *keep)
{
    if (text_to_number(text, INT64_MAX, keep) == 0 && *keep > 0)
        return 0;
    return COMPLAIN(-1, "--keep=%.80s is not a number of checkpoints; give 1 or more", text);
}

static int take_option(int option, const char *value, struct arguments *arguments)
{
    switch (option) {
    case 'p':
        return take_pattern(value, arguments);
    case 'o':
        return take_word("output", value, &arguments->output);
    case 'n':
        return take_word("node", value, &arguments->node);
    case 't':
        return take_time("timeout", value, &arguments->timeout);
    case 'k':
        return take_keep(value, &arguments->keep);
    case 'w':
        arguments->watch = WATCH_DEFAULT;
        return value ? take_time("watch", value, &arguments->watch) : 0;
    default:
        arguments->json |= option == 'j';
        arguments->dry_run |= option == 'd';
        arguments->all |= option == 'a';
        arguments->no_wait |= option == 'W';
        arguments->force |= option == 'f';
        return 0;
    }
}

/* getopt_long takes an optional value only after '=', but `--watch 5s` is as clear. */
static const char *value_of(int option, int argc, char **argv)
{
    msec_t length;
    if (option != 'w' || optarg || optind >= argc)
        return optarg;
    bool is_time = duration_parse(argv[optind], &length) == 0 && access(argv[optind], F_OK) < 0;
    return is_time ? argv[optind++] : NULL;
}

static int refuse_option(const char *command, const char *word, const struct option *options)
{
    char name[64];
    const char *nearest = NULL;
    const char *bare = word + strspn(word, "-");
    size_t least = SLIPS_MAX + 1;
    text_format(name, sizeof name, "%.*s", (int)strcspn(bare, "="), bare);
    for (; options->name; options++) {
        size_t slips = spelling_distance(name, options->name);
        if (slips < least && slips < strlen(name) / 2) {
            least = slips;
            nearest = options->name;
        }
    }
    if (nearest)
        return COMPLAIN(-1, "%s is not an option here; did you mean --%s?", word, nearest);
    return COMPLAIN(-1, "%s is not an option here; see autoresume %s --help", word, command);
}

int arguments_read(int argc, char **argv, const char *what, unsigned takes,
                   struct arguments *arguments)
{
    struct option options[COUNT_OF(ROWS) + 1] = { 0 };
    for (size_t i = 0, count = 0; i < COUNT_OF(ROWS); i++)
        if (takes & ROWS[i].takes)
            options[count++] = ROWS[i].option;
    const char *letters = takes & TAKES_OUTPUT ? "-:o:" : "-:";
    *arguments = (struct arguments){ argv[0], .paths = (const char *const *)argv + 1 };
    for (int at = optind, option; (option = getopt_long(argc, argv, letters, options, NULL)) != -1;
         at = optind) {
        if (option == ':')
            return COMPLAIN(-1, "%s needs a value; see autoresume %s --help", argv[at], argv[0]);
        if (option == '?')
            return refuse_option(argv[0], argv[at], options);
        int result = option == A_PATH
                         ? take_path(argv, what, takes, optarg, arguments)
                         : take_option(option, value_of(option, argc, argv), arguments);
        if (result < 0)
            return -1;
    }
    for (int i = optind; i < argc; i++)
        if (take_path(argv, what, takes, argv[i], arguments) < 0)
            return -1;
    if (!arguments->path && !(takes & TAKES_MANY))
        return COMPLAIN(-1, "%s needs a %s; see autoresume %s --help", argv[0], what, argv[0]);
    return 0;
}
