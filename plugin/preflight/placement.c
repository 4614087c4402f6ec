/* What a submission says of its partition and QOS, and what the site's file makes of that. Runs as
 * the user. Slurm may yet place the job elsewhere, so limits are only remarked on here. */
#include "preflight/placement.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "launch/launch.h"
#include "slurmtools/tool.h"
#include "util/duration.h"
#include "util/say.h"
#include "util/text.h"

#define SINFO_PATIENCE (15 * SECOND)

static char partitions[VALUE_MAX];

msec_t placement_limit(void)
{
    msec_t limit;
    return duration_parse(launch_value(LAUNCH_LIMIT), &limit) == 0 && limit > 0 ? limit : NEVER;
}

/* An `id` of -1 stands for any. */
static bool has_rule(const struct site *site, enum scope scope, bool is_limit, int id)
{
    for (size_t i = 0; i < site->rule_count; i++) {
        const struct site_rule *rule = &site->rules[i];
        bool has_key = id < 0 || (int)rule->id == id;
        if (rule->scope == scope && rule->is_limit == is_limit && has_key)
            return true;
    }
    return false;
}

static int ask_default_partition(struct fault *fault)
{
    char *text = tool_run((const char *[]){ "sinfo", "--all", "--noheader", "--format=%P", NULL },
                          NULL, SINFO_PATIENCE, fault);
    if (!text)
        return -1;
    for (char *rest = text, *name; (name = strsep(&rest, " \n"));) {
        if (text_ends_with(name, "*"))
            text_format(partitions, sizeof partitions, "%.*s", (int)strlen(name) - 1, name);
    }
    free(text);
    return 0;
}

/* The job of an srun may be in another partition on each attempt, and its folder must not move. */
static int find_partitions(const struct site *site, struct fault *fault)
{
    if (getenv(LAUNCH_IN_JOB))
        return 0;
    text_copy(partitions, sizeof partitions, launch_value(LAUNCH_PARTITIONS));
    bool decides_folder =
        !options_given(OPTION_DIR) && has_rule(site, SCOPE_PARTITION, false, OPTION_DIR);
    bool decides_more = has_rule(site, SCOPE_PARTITION, true, -1) ||
                        has_rule(site, SCOPE_PARTITION, false, OPTION_FILL);
    if (*partitions || (!decides_folder && !decides_more))
        return 0;
    if (ask_default_partition(fault) == 0 || !decides_folder)
        return 0;
    return fault_set(fault, errno,
                     "the job's folder depends on its partition, and %s; give --partition or "
                     "--ckpt-dir",
                     fault->text);
}

int placement_resolve(struct policy *policy, const struct site *site, struct fault *fault)
{
    char first[VALUE_MAX];
    if (find_partitions(site, fault) < 0)
        return -1;
    text_format(first, sizeof first, "%.*s", (int)strcspn(partitions, ","), partitions);
    policy_resolve(policy, site, first, launch_value(LAUNCH_QOS));
    return 0;
}

msec_t placement_fill_floor(const struct site *site)
{
    char names[VALUE_MAX];
    msec_t floor = 0;
    text_copy(names, sizeof names, partitions);
    for (char *rest = names, *name; (name = strsep(&rest, ","));) {
        struct policy policy;
        policy_resolve(&policy, site, name, launch_value(LAUNCH_QOS));
        if (policy_fill_floor(&policy) > floor)
            floor = policy_fill_floor(&policy);
    }
    return floor;
}

static bool binds(const struct policy *policy, enum limit_id id, const struct settings *settings)
{
    const struct limits *limits = &policy->limits;
    if (id == LIMIT_RESUME || !limits->resume)
        return id == LIMIT_RESUME && !limits->resume;
    if (id == LIMIT_MAX_RESUMES)
        return options_given(OPTION_MAX) && settings->max > limits->max_resumes;
    bool wants_holes = options_given(OPTION_FILL) && settings->fill != TIME_OFF;
    if (id == LIMIT_FILL)
        return wants_holes && !limits->fill;
    if (id == LIMIT_MIN_FILL)
        return wants_holes && limits->fill && limits->min_fill != TIME_OFF &&
               settings->fill < limits->min_fill;
    return limits->total_time != TIME_OFF;
}

static void remark(const struct site *site, const struct policy *policy, enum limit_id id,
                   const struct settings *settings)
{
    char effect[96] = "";
    const char *qos = launch_value(LAUNCH_QOS);
    bool qos_is_open = (!*qos || strchr(qos, ',')) && has_rule(site, SCOPE_QOS, true, (int)id);
    if (id == LIMIT_RESUME)
        text_copy(effect, sizeof effect, ", where the job will save before its limit and end");
    if (id == LIMIT_RESUME && policy->origin[id]->scope == SCOPE_SITE)
        text_copy(effect, sizeof effect, ", so the job will save before its limit and end");
    if (id == LIMIT_FILL)
        text_copy(effect, sizeof effect, ", so the job will wait for its whole limit");
    if (id == LIMIT_MAX_RESUMES)
        text_format(effect, sizeof effect, ", in place of --auto-resume-max=%" PRId64,
                    settings->max);
    say("%s%s%s", policy_describe(policy, id).text, effect,
        qos_is_open ? " (the job's QOS may change that)" : "");
}

void placement_remark(const struct site *site, const struct settings *settings)
{
    bool said_for_all[LIMIT_COUNT] = { false };
    for (char *rest = partitions, *name; (name = strsep(&rest, ","));) {
        struct policy policy;
        policy_resolve(&policy, site, name, launch_value(LAUNCH_QOS));
        for (enum limit_id id = 0; id < LIMIT_COUNT; id++) {
            if (!binds(&policy, id, settings))
                continue;
            bool for_all = policy.origin[id]->scope != SCOPE_PARTITION;
            if (!for_all || !said_for_all[id])
                remark(site, &policy, id, settings);
            said_for_all[id] |= for_all;
        }
    }
}
