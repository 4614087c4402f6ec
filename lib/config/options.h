/* The options. Each is one row, from which the flag, the help and the site's default all come. */
#ifndef CONFIG_OPTIONS_H
#define CONFIG_OPTIONS_H

#include <stddef.h>

#include "config/values.h"

/* The plugin hands each given option to our programs in a variable: this, then the option's name.
 */
#define OPTION_VARIABLE "option:"

/* And in this one, the name that the site has given --auto-resume with option=NAME. */
#define OPTION_NAME_VARIABLE "option-name"
#define OPTION_NAME_MAX 64

struct settings {
    bool resume;
    char dir[VALUE_MAX];
    char from[VALUE_MAX];
    char pattern[VALUE_MAX];
    char until[VALUE_MAX];
    char notify[VALUE_MAX];
    msec_t fill;
    msec_t lead;
    msec_t interval;
    msec_t hang;
    int64_t keep;
    int64_t max;
    struct signal_choice signal;
    unsigned on;
};

enum option_id {
    OPTION_RESUME,
    OPTION_DIR,
    OPTION_FROM,
    OPTION_LEAD,
    OPTION_INTERVAL,
    OPTION_KEEP,
    OPTION_SIGNAL,
    OPTION_PATTERN,
    OPTION_ON,
    OPTION_MAX,
    OPTION_HANG,
    OPTION_UNTIL,
    OPTION_FILL,
    OPTION_NOTIFY,
    OPTION_COUNT
};

struct option_row {
    const char *name;
    const char *argument;
    value_parser *parse;
    size_t offset;
    const char *initial; /* NULL: none */
    bool site;           /* a site may change the default */
    const char *help;
    bool may_be_bare; /* it needs no value, and so takes one only after = */
};

extern const struct option_row option_rows[OPTION_COUNT];

/* The name by which users give the option at this site. For messages, in the plugin's programs. */
const char *options_name(enum option_id id);

/* Whether option=NAME may have this NAME. A fault's text goes on from "option=NAME ". */
int options_check_name(const char *name, struct fault *fault);

/* Refuses a value that is the next option, as where `--ckpt-dir $UNSET` stood before it. */
int options_check_given(enum option_id id, const char *value, struct fault *fault);

void options_reset(struct settings *settings);

/* A fault's text goes on from the option and its value, which the caller names. */
int options_set(struct settings *settings, enum option_id id, const char *text,
                struct fault *fault);

/* What the plugin handed to this program for an option, or NULL. */
const char *options_given(enum option_id id);

/* Applies all that the plugin handed to this program. */
int options_apply_given(struct settings *settings, struct fault *fault);

#endif
