/* Reads the probe's command line. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probe.h"

static const struct option known[] = {
    { "steps", required_argument, NULL, 'n' },
    { "total", required_argument, NULL, 'T' },
    { "until", required_argument, NULL, 'u' },
    { "expect", no_argument, NULL, 'x' },
    { "step-ms", required_argument, NULL, 't' },
    { "jitter-ms", required_argument, NULL, 'j' },
    { "save-ms", required_argument, NULL, 's' },
    { "save-bytes", required_argument, NULL, 'b' },
    { "save-every", required_argument, NULL, 'e' },
    { "keep-step", required_argument, NULL, 'k' },
    { "max-saves", required_argument, NULL, 'm' },
    { "collective", no_argument, NULL, 'c' },
    { "print-every", required_argument, NULL, 'p' },
    { "last-attempt", required_argument, NULL, 'l' },
    { "stall-votes", required_argument, NULL, 'v' },
    { "coordinator", required_argument, NULL, 'o' },
    { "dir", required_argument, NULL, 'd' },
    { "at", required_argument, NULL, 'a' },
    { NULL, 0, NULL, 0 },
};

void probe_refuse(const char *text)
{
    (void)fprintf(stderr, "probe: cannot use '%s'; see the top of tests/e2e/probe.c\n", text);
    exit(2);
}

double probe_number(const char *text)
{
    char *end = NULL;
    double number = strtod(text, &end);

    if (end == text || *end || number < 0)
        probe_refuse(text);
    return number;
}

static void parse_times(struct probe_times *times, char *text)
{
    for (times->count = 0; text && times->count < PROBE_MAX_RANKS; times->count++)
        times->ms[times->count] = probe_number(strsep(&text, ","));
}

static int64_t *count_of(struct probe_options *options, int letter)
{
    switch (letter) {
    case 'n':
        return &options->steps;
    case 'T':
        return &options->total;
    case 'b':
        return &options->save_bytes;
    case 'e':
        return &options->save_every;
    case 'k':
        return &options->keep_step;
    case 'm':
        return &options->max_saves;
    case 'p':
        return &options->print_every;
    case 'l':
        return &options->last_attempt;
    case 'v':
        return &options->stall_votes;
    case 'o':
        return &options->coordinator;
    default:
        return NULL;
    }
}

static bool take(struct probe_options *options, int letter, char *value)
{
    int64_t *count = count_of(options, letter);

    if (count)
        *count = (int64_t)probe_number(value);
    else if (letter == 't' || letter == 's')
        parse_times(letter == 't' ? &options->step_ms : &options->save_ms, value);
    else if (letter == 'j')
        options->jitter_ms = probe_number(value);
    else if (letter == 'x')
        options->expect = true;
    else if (letter == 'c')
        options->collective = true;
    else if (letter == 'u')
        options->until = value;
    else if (letter == 'd')
        options->dir = value;
    else if (letter == 'a' && options->rule_count < PROBE_MAX_RULES)
        probe_parse_rule(&options->rules[options->rule_count++], value);
    else
        return false;
    return true;
}

void probe_parse(struct probe_options *options, int argc, char **argv)
{
    int letter = 0;

    *options = (struct probe_options){
        .steps = 100, .keep_step = -1, .max_saves = INT64_MAX, .last_attempt = INT64_MAX
    };
    while ((letter = getopt_long(argc, argv, "", known, NULL)) >= 0) {
        if (!take(options, letter, optarg))
            probe_refuse(argv[optind - 1]);
    }
    if (optind < argc)
        probe_refuse(argv[optind]);
}
