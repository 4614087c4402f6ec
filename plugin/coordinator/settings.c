/* Joins the site file and the job's options into the attempt's settings. Runs as the job's user. */
#include <inttypes.h>
#include <string.h>

#include "config/policy.h"
#include "coordinator/coordinator.h"
#include "launch/launch.h"
#include "launch/wish.h"
#include "recipe/file.h"
#include "util/say.h"
#include "util/text.h"

static void allow(struct plan *plan, const struct site *site, const struct policy *policy)
{
    struct site_limits *site_limits = &plan->site_limits;
    *site_limits = (struct site_limits){ .total_time = policy->limits.total_time };
    if (!site->enabled)
        text_copy(site_limits->no_resume, sizeof site_limits->no_resume,
                  "the site has switched autoresume off");
    else if (!policy->limits.resume)
        text_copy(site_limits->no_resume, sizeof site_limits->no_resume,
                  policy_describe(policy, LIMIT_RESUME).text);
    /* At the cap too, a higher --auto-resume-max would not help. */
    site_limits->max_is_capped = plan->settings.max >= policy->limits.max_resumes;
    plan->fill.terms = fill_parse(launch_value(LAUNCH_FILL));
    if (policy_fill_floor(policy) > plan->fill.terms.floor)
        plan->fill.terms.floor = policy_fill_floor(policy);
}

static void announce(const struct plan *plan, const struct policy *policy)
{
    if (*plan->site_limits.no_resume) {
        say("%s, so the job keeps its folder and its checkpoints, but is not resumed",
            plan->site_limits.no_resume);
        return;
    }
    bool over = plan->settings.max > policy->limits.max_resumes;
    if (over && options_given(OPTION_MAX))
        say("%s, in place of --auto-resume-max=%" PRId64,
            policy_describe(policy, LIMIT_MAX_RESUMES).text, plan->settings.max);
    else if (over)
        say("%s", policy_describe(policy, LIMIT_MAX_RESUMES).text);
    if (policy->limits.total_time)
        say("%s", policy_describe(policy, LIMIT_TOTAL_TIME).text);
}

/* A job that has Slurm send it a signal before its limit has said on which it saves. */
static void take_own_signal(struct plan *plan)
{
    char text[64];
    struct signal_choice own;
    struct fault ignored; /* it is none to save on */
    text_copy(text, sizeof text, launch_value(LAUNCH_OWN_SIGNAL));
    bool is_never_sent = text_ends_with(text, "@0");
    text[strcspn(text, "@")] = '\0';
    const char *colon = strrchr(text, ':');
    if (plan->signal_given || is_never_sent ||
        value_signal(colon ? colon + 1 : text, &own, &ignored) < 0)
        return;
    plan->settings.signal = own;
    plan->signal_given = true;
    plan->trap_comes_first = colon && strchr(text, 'B') && strchr(text, 'B') < colon;
}

static int join(struct plan *plan, const struct site *site, const struct policy *policy,
                struct fault *fault)
{
    plan->settings = policy->defaults;
    plan->syslog = site->syslog;
    plan->poll_interval = site->poll_interval;
    plan->fast_requeue = site->fast_requeue;
    plan->node_mtbf = site->node_mtbf;
    plan->dir_given = options_given(OPTION_DIR) != NULL;
    plan->signal_given = options_given(OPTION_SIGNAL) != NULL;
    text_copy(plan->launchers, sizeof plan->launchers, site->launchers);
    if (options_apply_given(&plan->settings, fault) < 0)
        return -1;
    take_own_signal(plan);
    if (plan->settings.resume) {
        allow(plan, site, policy);
        if (!plan->taking_over)
            announce(plan, policy);
    }
    if (plan->site_limits.max_is_capped)
        plan->settings.max = policy->limits.max_resumes;
    if (*launch_value(LAUNCH_PINNED_DIR))
        return options_set(&plan->settings, OPTION_DIR, launch_value(LAUNCH_PINNED_DIR), fault);
    return 0;
}

static void read_recipes(struct plan *plan)
{
    static struct recipes recipes;
    char path[PATH_MAX];
    struct fault fault;
    recipes_init(&recipes, "");
    for (enum recipes_owner owner = 0; owner < RECIPES_OWNERS; owner++) {
        recipes_path(owner, launch_value(SITE_VARIABLE), launch_value(LAUNCH_HOME), path);
        if (recipes_add_file(&recipes, path, &fault) < 0)
            say("%s. Going on without that file's recipes", fault.text);
    }
    plan->recipes = recipes.added;
    coordinator.folders.recipes = &recipes;
}

int settings_read(struct plan *plan, const struct job_record *job, struct fault *fault)
{
    struct site site;
    struct policy policy;
    bool broken = site_load(&site, launch_value(SITE_VARIABLE), fault) < 0;
    policy_resolve(&policy, &site, job->partition, job->qos);
    if (broken) {
        /* A slip of the admin's must not end every run on the cluster. */
        say("%s. Tell your admin; going on with the built-in defaults and no site limits",
            fault->text);
        policy.defaults.keep = KEEP_ALL; /* the site may have promised more than we would keep */
    }
    read_recipes(plan);
    int result = join(plan, &site, &policy, fault);
    site_free(&site);
    return result;
}
