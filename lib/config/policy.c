/* What the site file means for a job in one partition and QOS. */
#include "config/policy.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "util/duration.h"
#include "util/text.h"

/* Not "none", which could as well mean no resumes. */
static bool is_unlimited(const char *text)
{
    return !strcasecmp(text, "unlimited");
}

static int value_cap(const char *text, void *field, struct fault *fault)
{
    if (is_unlimited(text))
        *(int64_t *)field = NO_CAP;
    else if (value_count(text, field, fault) < 0)
        return fault_set(fault, errno, "%s, or unlimited", fault->text);
    return 0;
}

static int value_total(const char *text, void *field, struct fault *fault)
{
    if (is_unlimited(text))
        *(msec_t *)field = TIME_OFF;
    else if (value_time(text, field, fault) < 0)
        return fault_set(fault, errno, "%s",
                         errno == ERANGE ? "is more than ten years; write unlimited"
                                         : "is not a time with a unit; write one such as 72h, 14d "
                                           "or 14-00:00:00, or unlimited");
    return 0;
}

static int value_floor(const char *text, void *field, struct fault *fault)
{
    if (strcasecmp(text, "none") != 0)
        return value_time(text, field, fault) < 0
                   ? fault_set(fault, errno, "%s, or none", fault->text)
                   : 0;
    *(msec_t *)field = TIME_OFF;
    return 0;
}

const struct key_row limit_rows[LIMIT_COUNT] = {
    [LIMIT_RESUME] = { "resume", value_boolean, offsetof(struct limits, resume) },
    [LIMIT_MAX_RESUMES] = { "max_resumes", value_cap, offsetof(struct limits, max_resumes) },
    [LIMIT_TOTAL_TIME] = { "total_time", value_total, offsetof(struct limits, total_time) },
    [LIMIT_FILL] = { "fill", value_boolean, offsetof(struct limits, fill) },
    [LIMIT_MIN_FILL] = { "min_fill", value_floor, offsetof(struct limits, min_fill) },
};

/* Slurm keeps the case of a partition's name, and folds that of a QOS's. */
bool policy_names(const struct site_rule *rule, const char *name)
{
    return (rule->scope == SCOPE_QOS ? strcasecmp : strcmp)(rule->name, name) == 0;
}

static void apply(struct policy *policy, const struct site_rule *rule)
{
    struct fault unused;
    if (!rule->is_limit) {
        options_set(&policy->defaults, rule->id, rule->value, &unused);
        return;
    }
    const struct key_row *row = &limit_rows[rule->id];
    row->parse(rule->value, (char *)&policy->limits + row->offset, &unused);
    policy->origin[rule->id] = rule;
}

void policy_resolve(struct policy *policy, const struct site *site, const char *partition,
                    const char *qos)
{
    const char *names[SCOPE_COUNT] = { "", partition, qos };
    *policy = (struct policy){ .limits = { .resume = true, .max_resumes = NO_CAP, .fill = true } };
    options_reset(&policy->defaults);
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
        for (size_t i = 0; i < site->rule_count; i++) {
            if (site->rules[i].scope == scope && policy_names(&site->rules[i], names[scope]))
                apply(policy, &site->rules[i]);
        }
    }
}

msec_t policy_fill_floor(const struct policy *policy)
{
    return policy->limits.fill && policy->limits.resume ? policy->limits.min_fill : NEVER;
}

struct clause policy_describe(const struct policy *policy, enum limit_id id)
{
    const struct limits *limits = &policy->limits;
    const struct site_rule *rule = policy->origin[id];
    struct clause out;
    if (id == LIMIT_RESUME)
        text_copy(out.text, sizeof out.text, "the site forbids resuming");
    else if (id == LIMIT_MAX_RESUMES)
        text_format(out.text, sizeof out.text, "the site allows at most %" PRId64 " resume%s",
                    limits->max_resumes, text_plural(limits->max_resumes));
    else if (id == LIMIT_FILL)
        text_copy(out.text, sizeof out.text, "the site forbids --auto-resume-fill");
    else if (id == LIMIT_MIN_FILL)
        text_format(out.text, sizeof out.text, "the site lets a job take no hole under %s",
                    duration_show(limits->min_fill).text);
    else
        text_format(out.text, sizeof out.text, "the site allows %s for all attempts together",
                    duration_show(limits->total_time).text);
    if (rule->scope != SCOPE_SITE)
        text_append(out.text, sizeof out.text, " in %s %s",
                    rule->scope == SCOPE_QOS ? "QOS" : "partition", rule->name);
    return out;
}
