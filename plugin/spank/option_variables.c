/* The variables in which Slurm carries our options, and facts of the submission, to a job. Runs as
 * the user.
 *
 * The first are named after the options, and the site may rename --auto-resume while a job waits.
 * So a job also carries the name under which it was submitted. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "launch/launch.h"
#include "launch/wish.h"
#include "spank/plugin.h"
#include "util/text.h"

/* Slurm puts the prefix before what spank_job_control_setenv sets, whatever --export says. */
#define CONTROL_PREFIX "SLURM_SPANK_"
#define CONTROL_FLAG "AUTORESUME_FLAG"

static const struct {
    const char *in_job;
    const char *in_launch;
} facts[FACT_COUNT] = {
    [FACT_DIR] = { CONTROL_PREFIX "AUTORESUME_DIR", LAUNCH_PINNED_DIR },
    [FACT_LIMIT] = { CONTROL_PREFIX "AUTORESUME_LIMIT", LAUNCH_SUBMITTED_LIMIT },
    [FACT_FILL] = { CONTROL_PREFIX "AUTORESUME_FILL", LAUNCH_FILL },
    [FACT_SUBMISSION] = { CONTROL_PREFIX "AUTORESUME_SUBMISSION", LAUNCH_SUBMISSION },
    [FACT_SIGNAL] = { CONTROL_PREFIX "AUTORESUME_SIGNAL", LAUNCH_OWN_SIGNAL },
    [FACT_START] = { CONTROL_PREFIX "AUTORESUME_START", LAUNCH_TYPED_START },
    [FACT_OPTIONS] = { CONTROL_PREFIX "AUTORESUME_OPTIONS", LAUNCH_TYPED_OPTIONS },
    [FACT_SCRIPT] = { CONTROL_PREFIX "AUTORESUME_SCRIPT", LAUNCH_TYPED_SCRIPT },
    [FACT_ARGUMENTS] = { CONTROL_PREFIX "AUTORESUME_ARGUMENTS", LAUNCH_TYPED_ARGUMENTS },
    [FACT_VARIABLES] = { CONTROL_PREFIX "AUTORESUME_VARIABLES", LAUNCH_TYPED_VARIABLES },
};

struct variable {
    char name[64 + OPTION_NAME_MAX];
};

static struct variable variable_of(const char *option)
{
    struct variable out;
    text_format(out.name, sizeof out.name, CONTROL_PREFIX "_SLURM_SPANK_OPTION_autoresume_%s",
                option);
    for (char *at = out.name; *at; at++) {
        if (!isalnum((unsigned char)*at))
            *at = '_';
    }
    return out;
}

static const char *flag_now(void)
{
    return plugin_flag ? plugin_flag : option_rows[OPTION_RESUME].name;
}

static const char *flag_at_submission(variables_getter *get, void *context)
{
    const char *flag = get(context, CONTROL_PREFIX CONTROL_FLAG);
    if (flag)
        return flag;
    bool from_first_release = get(context, facts[FACT_DIR].in_job) != NULL;
    return from_first_release ? option_rows[OPTION_RESUME].name : flag_now();
}

void option_variables_set_flag(spank_t spank)
{
    spank_job_control_setenv(spank, CONTROL_FLAG, flag_now(), 1);
}

/* An empty value, and not none, or one in the submitter's environment would pass for the job's. */
void option_variables_set_fact(spank_t spank, enum fact fact, const char *value)
{
    spank_job_control_setenv(spank, facts[fact].in_job + strlen(CONTROL_PREFIX), value ? value : "",
                             1);
}

void option_variables_add_facts(struct launch *launch, variables_getter *get, void *context)
{
    for (enum fact fact = 0; fact < FACT_COUNT; fact++)
        launch_add_search_path(launch, facts[fact].in_launch, get(context, facts[fact].in_job));
}

const char *option_variables_value(enum option_id id, variables_getter *get, void *context)
{
    const char *option =
        id == OPTION_RESUME ? flag_at_submission(get, context) : option_rows[id].name;
    return get(context, variable_of(option).name);
}

void option_variables_follow_rename(void)
{
    const char *value = option_variables_value(OPTION_RESUME, variables_get_own, NULL);
    if (value)
        setenv(variable_of(flag_now()).name, value, 0);
}

void option_variables_forget(variables_getter *get, variables_setter *set, void *context)
{
    set(context, variable_of(flag_at_submission(get, context)).name, NULL);
    set(context, variable_of(flag_now()).name, NULL);
    for (enum option_id id = OPTION_DIR; id < OPTION_COUNT; id++)
        set(context, variable_of(option_rows[id].name).name, NULL);
    set(context, CONTROL_PREFIX CONTROL_FLAG, NULL);
    for (enum fact fact = 0; fact < FACT_COUNT; fact++)
        set(context, facts[fact].in_job, NULL);
}
