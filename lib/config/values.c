/* Reads the values of options. */
#include "config/values.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <strings.h>

#include "protocol/message.h"
#include "util/duration.h"
#include "util/text.h"

#define COUNT_MAX 1000000

static const struct {
    const char *name;
    int number;
} signals[] = {
    { "USR1", SIGUSR1 }, { "USR2", SIGUSR2 }, { "TERM", SIGTERM }, { "INT", SIGINT },
    { "HUP", SIGHUP },   { "QUIT", SIGQUIT }, { "ALRM", SIGALRM }, { "URG", SIGURG },
    { "XCPU", SIGXCPU }, { "PWR", SIGPWR },
};

/* Slurm hands a bare flag on as "" or as "(null)". */
static bool is_bare(const char *text)
{
    return !*text || !strcmp(text, "(null)");
}

int value_switch(const char *text, void *field, struct fault *fault)
{
    bool on = is_bare(text) || !strcmp(text, "1");
    if (!on && strcmp(text, "0") != 0)
        return fault_set(fault, EINVAL, "is neither on nor off; write 1 or 0, or give no value");
    *(bool *)field = on;
    return 0;
}

int value_boolean(const char *text, void *field, struct fault *fault)
{
    static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!strcasecmp(text, words[i])) {
            *(bool *)field = i % 2;
            return 0;
        }
    }
    return fault_set(fault, EINVAL, "is neither true nor false; write one of those");
}

int value_path(const char *text, void *field, struct fault *fault)
{
    char copy[VALUE_MAX];
    if (!*text)
        return fault_set(fault, EINVAL, "is empty; give it a value, or leave the option out");
    if (text_copy(copy, sizeof copy, text) < 0)
        return fault_set(fault, ENAMETOOLONG, "is too long; keep it below %d bytes", VALUE_MAX);
    text_make_printable(copy);
    if (strcmp(copy, text) != 0)
        return fault_set(fault, EINVAL,
                         "has a control character, such as a tab or a line end; remove it");
    return text_copy(field, VALUE_MAX, text);
}

int value_folder(const char *text, void *field, struct fault *fault)
{
    for (const char *at = strchr(text, '%'); at; at = strchr(at + 2, '%')) {
        if (!at[1] || !strchr("jxuAa%", at[1]))
            return fault_set(fault, EINVAL,
                             "has an unknown %% field; use %%j, %%x, %%u, %%A or %%a, or %%%% for "
                             "a percent sign");
    }
    return value_path(text, field, fault);
}

static int read_time(const char *text, msec_t *field, const char *words, struct fault *fault)
{
    msec_t length;
    if (*text && !text[strspn(text, "0123456789")] && text[strspn(text, "0")])
        return fault_set(fault, EINVAL, "has no unit; write %.20ss or %.20sm", text, text);
    errno = 0;
    if (duration_parse(text, &length) == 0 && length > 0) {
        *field = length;
        return 0;
    }
    if (errno == ERANGE)
        return fault_set(fault, ERANGE, "is more than ten years; give a shorter time");
    return fault_set(fault, EINVAL,
                     "is not a time above zero; write one such as 90s, 5m, 1h30m or 1:30:00%s",
                     words);
}

int value_time(const char *text, void *field, struct fault *fault)
{
    return read_time(text, field, "", fault);
}

int value_time_or_auto(const char *text, void *field, struct fault *fault)
{
    if (strcmp(text, "auto") != 0)
        return read_time(text, field, ", or auto", fault);
    *(msec_t *)field = TIME_AUTO;
    return 0;
}

int value_interval(const char *text, void *field, struct fault *fault)
{
    if (strcmp(text, "auto") != 0 && strcmp(text, "off") != 0)
        return read_time(text, field, ", or auto, or off", fault);
    *(msec_t *)field = *text == 'a' ? TIME_AUTO : TIME_OFF;
    return 0;
}

int value_fill(const char *text, void *field, struct fault *fault)
{
    return value_interval(is_bare(text) ? "auto" : text, field, fault);
}

int value_keep(const char *text, void *field, struct fault *fault)
{
    int64_t count = KEEP_ALL;
    if (strcmp(text, "all") != 0 && (text_to_number(text, COUNT_MAX, &count) < 0 || count < 1))
        return fault_set(fault, EINVAL,
                         "is not a number of checkpoints; write one from 1 to %d, or all",
                         COUNT_MAX);
    *(int64_t *)field = count;
    return 0;
}

int value_count(const char *text, void *field, struct fault *fault)
{
    if (text_to_number(text, COUNT_MAX, field) < 0)
        return fault_set(fault, EINVAL, "is not a count; write a whole number from 0 to %d",
                         COUNT_MAX);
    return 0;
}

int value_signal(const char *text, void *field, struct fault *fault)
{
    struct signal_choice choice = { .script = strncasecmp(text, "B:", 2) == 0 };
    const char *name = text + (choice.script ? 2 : 0);
    int64_t number = 0;
    text_to_number(name, INT32_MAX, &number);
    name += strncasecmp(name, "SIG", 3) == 0 ? 3 : 0;
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        if (!strcasecmp(name, signals[i].name) || number == signals[i].number)
            choice.number = signals[i].number;
    }
    if (strchr(text, '@'))
        return fault_set(fault, EINVAL, "has a time; give the time to --ckpt-lead instead");
    if (!choice.number && strcmp(text, "none") != 0)
        return fault_set(fault, EINVAL,
                         "is not a signal to save on; write USR1, USR2, TERM, INT, HUP, QUIT, "
                         "ALRM, URG, XCPU or PWR, with B: before it for the batch shell, or none");
    *(struct signal_choice *)field = choice;
    return 0;
}

const char *signal_name(int number)
{
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        if (signals[i].number == number)
            return signals[i].name;
    }
    return "none";
}

static unsigned interruption_bits(const char *word, size_t length)
{
    static const enum reason kinds[] = { REASON_TIMEOUT, REASON_PREEMPT, REASON_FAILURE,
                                         REASON_HANG };
    bool is_all = length == 3 && !strncmp(word, "all", 3);
    unsigned bits = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *name = reason_name(kinds[i]);
        if (is_all || (length == strlen(name) && !strncmp(word, name, length)))
            bits |= 1U << kinds[i];
    }
    return bits;
}

int value_interruptions(const char *text, void *field, struct fault *fault)
{
    unsigned all = 0;
    do {
        text += strspn(text, " ");
        size_t length = strcspn(text, ",");
        unsigned bits = interruption_bits(text, length);
        if (!bits)
            return fault_set(fault, EINVAL,
                             "is not a list of interruptions; join some of timeout, preempt, "
                             "failure and hang with commas, or write all");
        all |= bits;
        text += length;
    } while (*text++);
    *(unsigned *)field = all;
    return 0;
}
