/* The variables that tie a task to its job's run. Runs as the job's user. */
#include "launch/step.h"

#include <string.h>

#include "launch/launch.h"
#include "protocol/contact.h"
#include "util/text.h"

const char *variables_get_own(void *context, const char *name)
{
    (void)context;
    return getenv(name);
}

void step_restore_variables(variables_getter *get, variables_setter *set, void *context)
{
    for (const char *const *name = variables_carried; *name; name++) {
        char carrier[64];
        char value[PATH_MAX];
        text_format(carrier, sizeof carrier, VAR_CARRIER "%s", *name);
        const char *carried = get(context, carrier);
        if (carried && text_copy(value, sizeof value, carried) == 0)
            variables_export(set, context, *name, value);
    }
}

/* The coordinator is where the job's first srun is, at the address by which this node reaches that.
 * It is written down for any srun that this task starts. */
static void settle_contact(variables_getter *get, variables_setter *set, void *context)
{
    struct contact contact;
    char text[CONTACT_MAX];
    const char *host = get(context, "SLURM_LAUNCH_NODE_IPADDR");
    if (!host || contact_parse(&contact, get(context, VAR_CONTACT)) < 0 ||
        strcmp(contact.host, CONTACT_SRUN) != 0)
        return;
    text_copy(contact.host, sizeof contact.host, host);
    contact_format(&contact, text);
    set(context, VAR_CONTACT, text);
}

void step_describe(struct launch *launch, variables_getter *get, variables_setter *set,
                   void *context)
{
    settle_contact(get, set, context);
    launch_add(launch, VAR_CONTACT, get(context, VAR_CONTACT));
    launch_add(launch, LAUNCH_NODE, get(context, "SLURMD_NODENAME"));
    launch_add(launch, LAUNCH_RANK, get(context, "SLURM_PROCID"));
    launch_add(launch, LAUNCH_SIZE, get(context, "SLURM_STEP_NUM_TASKS"));
    const char *place_on_node = get(context, "SLURM_LOCALID");
    if (place_on_node && strcmp(place_on_node, "0") != 0)
        return;
    launch_add(launch, LAUNCH_OBSERVED, get(context, VAR_DIR));
    launch_add(launch, VAR_CHECKPOINT, get(context, VAR_CHECKPOINT));
    launch_add(launch, LAUNCH_ARRAY, get(context, "SLURM_ARRAY_TASK_ID"));
}

void step_leave_run(variables_setter *set, void *context)
{
    for (const char *const *name = variables_carried; *name; name++)
        variables_export(set, context, *name, NULL);
    set(context, VAR_CONTACT, NULL);
}

void step_forget_run(void)
{
    step_leave_run(variables_set_own, NULL);
    unsetenv(VAR_SCRIPT);
}
