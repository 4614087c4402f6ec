/* The options. */
#include "config/options.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define FIELD(name) offsetof(struct settings, name)
#define SHOWN_MAX 80

const struct option_row option_rows[OPTION_COUNT] = {
    [OPTION_RESUME] = { "auto-resume", "1|0", value_switch, FIELD(resume), "0", false,
                        "checkpoint before time runs out, requeue, and carry on; needs no value",
                        .may_be_bare = true },
    [OPTION_DIR] = { "ckpt-dir", "DIR", value_folder, FIELD(dir), "autoresume-%j", true,
                     "the run's folder; takes %j %x %u %A %a" },
    [OPTION_FROM] = { "ckpt-from", "latest|none|PATH", value_path, FIELD(from), "latest", false,
                      "where the first attempt starts" },
    [OPTION_LEAD] = { "ckpt-lead", "TIME|auto", value_time_or_auto, FIELD(lead), "auto", true,
                      "ask for a checkpoint this long before the limit" },
    [OPTION_INTERVAL] = { "ckpt-interval", "TIME|auto|off", value_interval, FIELD(interval), "auto",
                          true, "ask for a checkpoint this often" },
    [OPTION_KEEP] = { "ckpt-keep", "N|all", value_keep, FIELD(keep), "2", true,
                      "how many of this job's checkpoints to keep" },
    [OPTION_SIGNAL] = { "ckpt-signal", "[B:]SIG|none", value_signal, FIELD(signal), "USR1", true,
                        "the signal on which the program saves; B: for the batch shell" },
    [OPTION_PATTERN] = { "ckpt-pattern", "GLOB", value_path, FIELD(pattern), NULL, false,
                         "what counts as a checkpoint in the folder" },
    [OPTION_ON] = { "auto-resume-on", "LIST", value_interruptions, FIELD(on), "timeout,preempt",
                    true, "resume after these: timeout,preempt,failure,hang, or all" },
    [OPTION_MAX] = { "auto-resume-max", "N", value_count, FIELD(max), "100", true,
                     "resume at most this many times" },
    [OPTION_HANG] = { "auto-resume-hang", "TIME|auto", value_time_or_auto, FIELD(hang), "auto",
                      true, "this long without a step is a hang" },
    [OPTION_UNTIL] = { "auto-resume-until", "GLOB", value_folder, FIELD(until), NULL, false,
                       "the run has finished only once this file exists" },
    [OPTION_FILL] = { "auto-resume-fill", "TIME|auto|off", value_fill, FIELD(fill), "off", true,
                      "take any hole in the schedule that is at least this long",
                      .may_be_bare = true },
    [OPTION_NOTIFY] = { "auto-resume-notify", "COMMAND", value_path, FIELD(notify), NULL, true,
                        "run this when the run needs you" },
};

const char *options_name(enum option_id id)
{
    const char *name = id == OPTION_RESUME ? getenv(OPTION_NAME_VARIABLE) : NULL;
    return name ? name : option_rows[id].name;
}

int options_check_name(const char *name, struct fault *fault)
{
    if (*name < 'a' || strlen(name) >= OPTION_NAME_MAX ||
        name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-")])
        return fault_set(fault, EINVAL,
                         "is not a name for an option; write one such as option=ckpt-resume, in "
                         "small letters, digits and inner dashes");
    for (enum option_id id = OPTION_DIR; id < OPTION_COUNT; id++) {
        if (!strcmp(name, option_rows[id].name))
            return fault_set(fault, EINVAL,
                             "is another of our options; write one such as option=ckpt-resume");
    }
    return 0;
}

int options_check_given(enum option_id id, const char *value, struct fault *fault)
{
    bool is_option =
        value && *value == '-' && (value[1] == '-' || isalpha((unsigned char)value[1]));
    if (option_rows[id].may_be_bare || !is_option)
        return 0;
    return fault_set(fault, EINVAL,
                     "--%s has no value, and would take the option %.*s for one; is a variable "
                     "empty? Give it a value, or leave it out",
                     option_rows[id].name, SHOWN_MAX, value);
}

int options_set(struct settings *settings, enum option_id id, const char *text, struct fault *fault)
{
    return option_rows[id].parse(text, (char *)settings + option_rows[id].offset, fault);
}

void options_reset(struct settings *settings)
{
    struct fault unused;
    *settings = (struct settings){ 0 };
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (option_rows[id].initial)
            options_set(settings, id, option_rows[id].initial, &unused);
    }
}

const char *options_given(enum option_id id)
{
    char variable[64];
    text_format(variable, sizeof variable, OPTION_VARIABLE "%s", option_rows[id].name);
    return getenv(variable);
}

int options_apply_given(struct settings *settings, struct fault *fault)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const char *text = options_given(id);
        if (text && options_set(settings, id, text, fault) < 0)
            return fault_set(fault, errno, "--%s=%.*s%s %s", options_name(id), SHOWN_MAX, text,
                             strlen(text) > SHOWN_MAX ? "..." : "", fault->text);
    }
    return 0;
}
