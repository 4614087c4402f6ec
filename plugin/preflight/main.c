/* Refuses a submission that is sure to go wrong, while its user is still there to read why. Runs as
 * the user, below sbatch, salloc or srun; that keeps YAML and JSON out of the plugin. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/folder.h"
#include "launch/launch.h"
#include "launch/notifier.h"
#include "preflight/holes.h"
#include "preflight/placement.h"
#include "recipe/file.h"
#include "store/store.h"
#include "survey/survey.h"
#include "util/duration.h"
#include "util/fresh.h"
#include "util/say.h"
#include "util/text.h"

#define PEEK_SECONDS 5

static bool is_batch(void)
{
    return !strcmp(launch_value(LAUNCH_ROLE), ROLE_BATCH);
}

static const char *first_given(void)
{
    for (enum option_id id = OPTION_DIR; id < OPTION_COUNT; id++) {
        if (options_given(id))
            return option_rows[id].name;
    }
    return NULL;
}

static int check_lead(const struct settings *settings, struct fault *fault)
{
    msec_t limit = placement_limit();
    if (!options_given(OPTION_LEAD) || settings->lead < limit)
        return 0;
    return fault_set(fault, EINVAL,
                     "--ckpt-lead=%s is not below the time limit of %s, so the job would do no "
                     "work; shorten the lead, or raise --time",
                     options_given(OPTION_LEAD), duration_show(limit).text);
}

static int check_together(const struct settings *settings, struct fault *fault)
{
    if (settings->resume && getenv(LAUNCH_NO_REQUEUE))
        return fault_set(fault, EINVAL,
                         "--%s needs to requeue the job, which --no-requeue forbids; drop "
                         "--no-requeue (and SBATCH_NO_REQUEUE), or use --ckpt-dir alone to "
                         "checkpoint without resuming",
                         options_name(OPTION_RESUME));
    if (settings->signal.script && options_given(OPTION_SIGNAL) && !is_batch())
        return fault_set(fault, EINVAL, "--ckpt-signal=%s needs a batch script; drop the B:",
                         options_given(OPTION_SIGNAL));
    if (*settings->pattern && survey_check_pattern(settings->pattern, fault) < 0)
        return -1;
    return check_lead(settings, fault) < 0 ? -1 : holes_check(settings, fault);
}

static void describe_job(struct folder_job *job, char work_dir[VALUE_MAX])
{
    char here[PATH_MAX];
    struct fault ignored;
    const char *chdir = getenv(LAUNCH_WORK_DIR);
    *job = (struct folder_job){ .name = getenv(LAUNCH_NAME) ? getenv(LAUNCH_NAME) : "sbatch",
                                .work_dir = getcwd(here, sizeof here) ? here : "/" };
    folder_find_user(job);
    folder_absolute(chdir ? chdir : ".", job, work_dir, &ignored);
    job->work_dir = work_dir;
}

/* A login node may not see what the compute nodes do, so these are only remarks. */
static void remark(const struct settings *settings, const char *dir, const char *start)
{
    struct store_checkpoint latest;
    struct fault fault;
    bool resumes = !strcmp(settings->from, "latest");
    bool unexpanded = strchr(settings->dir, '$') && access(dir, F_OK) < 0;
    if (unexpanded && !options_given(OPTION_DIR))
        say("the $ in the site's ckpt-dir, %s, is taken as it stands; give --ckpt-dir, and tell "
            "your admin",
            settings->dir);
    else if (unexpanded)
        say("the $ in --ckpt-dir=%s is taken as it stands, since #SBATCH lines expand no "
            "variables; to have one expanded, give the option on the command line",
            settings->dir);
    fresh_path(start ? start : "");
    if (start && access(start, F_OK) < 0)
        say("--ckpt-from=%s is not there now; the job will fail unless it is when the job starts",
            start);
    bool has_own_folder = folder_field(settings->dir, "jAa") || getenv(LAUNCH_ARRAY);
    if (!resumes || has_own_folder || store_peek(dir, &latest, &fault) < 0)
        return;
    struct survey *survey =
        *latest.path ? NULL : survey_create(dir, settings->pattern, NULL, &fault);
    if (survey && survey_scan(survey, &fault) == 0 && survey_offer(survey))
        text_copy(latest.path, sizeof latest.path, survey_offer(survey)->path);
    survey_destroy(survey);
    if (*latest.path)
        say("the folder holds a run, and this job will be offered %s; to start afresh, add "
            "--ckpt-from=none",
            latest.path);
}

static void leave(int signal)
{
    (void)signal;
    _exit(EXIT_SUCCESS);
}

static int settle_folder(const struct settings *settings, const char *holes, struct fault *fault)
{
    char work_dir[VALUE_MAX];
    char pinned[VALUE_MAX];
    char dir[VALUE_MAX];
    char common[VALUE_MAX];
    struct folder_job job;
    describe_job(&job, work_dir);
    if (folder_pin(settings->dir, &job, pinned, fault) < 0 ||
        folder_expand(pinned, &job, dir, common, fault) < 0)
        return -1;
    if (printf("%s%s", pinned, holes) < 0 || fflush(stdout) != 0)
        return fault_errno(fault, "cannot answer the plugin");

    /* A slow or huge folder must not hold up the submission. */
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    signal(SIGALRM, leave);
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
    alarm(PEEK_SECONDS);
    char start[VALUE_MAX];
    bool is_path = strcmp(settings->from, "latest") != 0 && strcmp(settings->from, "none") != 0;
    bool has_start = is_path && folder_absolute(settings->from, &job, start, fault) == 0;
    /* A job that still runs in that checkpoint's folder must not prune it while this one waits. */
    if (has_start)
        store_keep_start(start);
    if (is_batch() && !getenv(LAUNCH_ATTEMPT))
        remark(settings, dir, has_start ? start : NULL);
    return 0;
}

/* An srun in a job, or one that asks for a further allocation, is part of a run that was accepted
 * before. Its coordinator will say what the site now allows. */
static bool is_under_way(void)
{
    return getenv(LAUNCH_IN_JOB) || getenv(VAR_RERUN);
}

static int read_site(struct site *site, struct fault *fault)
{
    /* Without the file we could not tell where the run's folder is. */
    if (site_load(site, getenv(SITE_VARIABLE), fault) < 0 &&
        !(is_under_way() && options_given(OPTION_DIR)))
        return fault_set(fault, errno, "%s. Ask your admin to mend the site file", fault->text);
    if (!site->enabled && !is_under_way())
        return fault_set(fault, EPERM,
                         "the site has switched autoresume off in %s, so no job was submitted. "
                         "Checkpoints are untouched; ask your admin, or submit without --%s and "
                         "--ckpt-dir",
                         getenv(SITE_VARIABLE), options_name(OPTION_RESUME));
    return 0;
}

static int check_recipes(struct fault *fault)
{
    static struct recipes recipes;
    char path[PATH_MAX];
    recipes_init(&recipes, "");
    for (enum recipes_owner owner = 0; owner < RECIPES_OWNERS && !is_under_way(); owner++) {
        recipes_path(owner, launch_value(SITE_VARIABLE), launch_value(LAUNCH_HOME), path);
        if (recipes_add_file(&recipes, path, fault) < 0)
            return fault_set(
                fault, errno, "%s%s", fault->text,
                owner == RECIPES_OF_SITE ? ". Ask your admin to mend the site's recipes" : "");
    }
    return 0;
}

/* A run that is under way goes on, and its log tells if a notice fails. */
static int check_notifier(const struct settings *settings, struct fault *fault)
{
    char work_dir[VALUE_MAX];
    struct folder_job job;
    if (!notifier_is_wanted(settings) || getenv(VAR_RERUN) || getenv(LAUNCH_ATTEMPT))
        return 0;
    describe_job(&job, work_dir);
    return notifier_check(settings, &job, fault);
}

static int check(struct fault *fault)
{
    static struct site site;
    struct policy policy;
    struct settings settings;
    options_reset(&settings);
    if (options_apply_given(&settings, fault) < 0)
        return -1;
    if (!settings.resume && !options_given(OPTION_DIR)) {
        if (first_given() && !options_given(OPTION_RESUME))
            return fault_set(fault, EINVAL, "--%s does nothing by itself; add --%s", first_given(),
                             options_name(OPTION_RESUME));
        return 0;
    }
    if (read_site(&site, fault) < 0 || check_recipes(fault) < 0 ||
        placement_resolve(&policy, &site, fault) < 0)
        return -1;
    settings = policy.defaults;
    if (options_apply_given(&settings, fault) < 0 || check_together(&settings, fault) < 0)
        return -1;
    if (check_notifier(&settings, fault) < 0)
        return -1;
    char holes[HOLES_ANSWER_MAX];
    holes_settle(&settings, placement_fill_floor(&site), holes);
    if (settings.resume && !is_under_way())
        placement_remark(&site, &settings);
    return settle_folder(&settings, holes, fault);
}

int main(int argc, char **argv)
{
    struct fault fault;
    if (argc == 2 && !strcmp(argv[1], "--version"))
        return puts(PACKAGE_VERSION) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
    if (!getenv(LAUNCH_ROLE) || !getenv(SITE_VARIABLE)) {
        say("this program is started by the Slurm plugin; use sbatch --auto-resume");
        return EXIT_FAILURE;
    }
    if (check(&fault) == 0)
        return EXIT_SUCCESS;
    say("%s", fault.text);
    return EXIT_FAILURE;
}
