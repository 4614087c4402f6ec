/* Reads the command line of a subcommand that takes one path. */
#include "cli/arguments.h"

#include <getopt.h>
#include <stddef.h>

#include "survey/survey.h"
#include "util/say.h"

/* What getopt_long returns for a path, when the options begin with '-'. */
#define A_PATH 1

static const struct option OPTIONS[] = {
    { "json", no_argument, NULL, 'j' },
    { "ckpt-pattern", required_argument, NULL, 'p' },
    { 0 },
};

static int take_path(const char *command, const char *what, const char *path,
                     struct arguments *arguments)
{
    if (arguments->path) {
        say("%s takes one %s, but got '%s' too; quote a name that has spaces or wildcards", command,
            what, path);
        return -1;
    }
    arguments->path = path;
    return 0;
}

static int take_pattern(const char *pattern, struct arguments *arguments)
{
    struct fault fault;
    arguments->pattern = pattern;
    if (survey_check_pattern(pattern, &fault) == 0)
        return 0;
    say("%s", fault.text);
    return -1;
}

int arguments_read(int argc, char **argv, const char *what, unsigned takes,
                   struct arguments *arguments)
{
    int result = 0;
    *arguments = (struct arguments){ 0 };
    for (int at = optind, option;
         result == 0 && (option = getopt_long(argc, argv, "-:", OPTIONS, NULL)) != -1;
         at = optind) {
        if (option == A_PATH) {
            result = take_path(argv[0], what, optarg, arguments);
        } else if (option == 'j' && (takes & TAKES_JSON)) {
            arguments->json = true;
        } else if (option == 'p' && (takes & TAKES_PATTERN)) {
            result = take_pattern(optarg, arguments);
        } else {
            say("%s %s; see autoresume %s --help", argv[at],
                option == ':' ? "needs a value" : "is not an option here", argv[0]);
            result = -1;
        }
    }
    for (int i = optind; result == 0 && i < argc; i++)
        result = take_path(argv[0], what, argv[i], arguments);
    if (result == 0 && (!arguments->path || !*arguments->path)) {
        say("%s needs a %s; see autoresume %s --help", argv[0], what, argv[0]);
        result = -1;
    }
    return result;
}
