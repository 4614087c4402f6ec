/* Refuses mistakes before a job is queued, and readies the job for requeueing. Runs as the user, in
 * sbatch, salloc and srun. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launch/launch.h"
#include "launch/step_end.h"
#include "launch/wish.h"
#include "nested/resubmit.h"
#include "spank/command.h"
#include "spank/mail.h"
#include "spank/plugin.h"
#include "spank/pyxis.h"
#include "spank/reexec.h"
#include "spank/typed.h"
#include "util/say.h"
#include "util/text.h"

#define EXPORT_MAX (128 * 1024) /* the longest argument or variable that Linux passes */

#define ANSWER_MAX (VALUE_MAX + 128)

/* To the agent above this srun, until the job is known. */
static int channel = -1;
static bool supervised;
static bool takes_holes; /* an earlier component of this heterogeneous job was set to */

static const char *role(void)
{
    if (spank_context() == S_CTX_LOCAL)
        return ROLE_SRUN;
    return strstr(program_invocation_short_name, "salloc") ? ROLE_SALLOC : ROLE_BATCH;
}

/* A job submitted from inside one of ours inherits nothing from it. */
void submit_init(void)
{
    if (spank_context() != S_CTX_ALLOCATOR) {
        option_variables_follow_rename();
        return;
    }
    if (strstr(program_invocation_short_name, "sbatch") && resubmit_is_needless())
        exit(EXIT_SUCCESS);
    if (getenv("SLURM_JOB_ID")) /* an salloc's options would outrank the #SBATCH lines */
        option_variables_forget(variables_get_own, variables_set_own, NULL);
    /* Some scripts, and submitit, unset every SLURM_ variable before they submit. */
    if (!getenv(VAR_CONTACT) && !getenv(VAR_SOCKET))
        return;
    successor_note_parent();
    step_forget_run();
    unsetenv("SLURM_OPEN_MODE");
}

static bool any_given(enum option_id from)
{
    for (enum option_id id = from; id < OPTION_COUNT; id++) {
        if (plugin_given[id])
            return true;
    }
    return false;
}

static void add_option(struct launch *launch, const char *name, const char *option)
{
    char value[PATH_MAX];
    launch_add(launch, name, command_get(option, value, sizeof value));
}

static const char *given_limit(void)
{
    static char limit[32];
    return command_has("time") ? command_get("time", limit, sizeof limit) : NULL;
}

static const char *given_signal(void)
{
    static char signal[64];
    return command_has("signal") ? command_get("signal", signal, sizeof signal) : NULL;
}

static bool srun_is_in_job(void)
{
    return getenv("SLURM_JOB_ID") || command_has("jobid");
}

static void run_preflight(char answer[ANSWER_MAX])
{
    char value[32];
    struct launch launch;
    launch_init(&launch, role());
    launch_add(&launch, LAUNCH_LIMIT, given_limit());
    add_option(&launch, LAUNCH_NAME, "job-name");
    add_option(&launch, LAUNCH_WORK_DIR, "chdir");
    add_option(&launch, LAUNCH_PARTITIONS, "partition");
    add_option(&launch, LAUNCH_QOS, "qos");
    launch_add_search_path(&launch, "PATH", getenv("PATH")); /* for sinfo */
    if (!strcmp(role(), ROLE_SRUN)) {
        launch_add(&launch, LAUNCH_IN_JOB, srun_is_in_job() ? "1" : NULL);
        launch_add(&launch, VAR_RERUN, getenv(VAR_RERUN));
    }
    if (!strcmp(role(), ROLE_BATCH)) {
        add_option(&launch, LAUNCH_ARRAY, "array");
        launch_add(&launch, LAUNCH_TIME_MIN, command_has("time-min") && !takes_holes ? "1" : NULL);
        if (command_get("requeue", value, sizeof value) && !strcmp(value, "no-requeue"))
            launch_add(&launch, LAUNCH_NO_REQUEUE, "1");
    }
    launch_add(&launch, LAUNCH_HOME, getenv("HOME"));
    int code = launch_preflight(&launch, answer, ANSWER_MAX);
    launch_free(&launch);
    if (code != EXIT_SUCCESS)
        exit(EXIT_FAILURE);
}

static void prepare_batch(void)
{
    char mode[16];
    if (command_get("open-mode", mode, sizeof mode) && *mode == 't')
        say("appending to the log in place of --open-mode=truncate, which would keep only the last "
            "attempt's");
    if (command_set("open-mode", "append") < 0)
        say("cannot set this sbatch's open mode; add --open-mode=append to keep every attempt's "
            "log");
    if (plugin_given[OPTION_RESUME] && !plugin_is_switched_off())
        command_set("requeue", NULL); /* failing that, the coordinator sets it */
}

/* A heterogeneous job's later components inherit the first one's --time-min, but could not be given
 * their limits back. */
static void spare_component(void)
{
    if (!command_has("time-min") || (given_limit() && command_set("time-min", given_limit()) == 0))
        return;
    say("--auto-resume-fill does not work for a heterogeneous job; leave it out");
    exit(EXIT_FAILURE);
}

/* `lines` are the preflight's, or NULL. */
static void take_holes(spank_t spank, char *lines)
{
    if (takes_holes) {
        spare_component();
        return;
    }
    const char *terms = strsep(&lines, "\n");
    if (lines && command_set("time-min", lines) < 0)
        say("cannot set this sbatch's --time-min, so the first attempt waits for its whole limit");
    option_variables_set_fact(spank, FACT_FILL, terms);
    takes_holes = terms != NULL;
}

static void note_facts(spank_t spank, const char *pinned)
{
    char token[17];
    option_variables_set_fact(spank, FACT_DIR, pinned);
    option_variables_set_fact(spank, FACT_LIMIT, given_limit());
    option_variables_set_fact(spank, FACT_SIGNAL, given_signal());
    option_variables_set_fact(spank, FACT_SUBMISSION,
                              text_random(token, sizeof token) == 0 ? token : NULL);

    const struct typed *typed = typed_read(true);
    option_variables_set_fact(spank, FACT_START, typed->start.text);
    option_variables_set_fact(spank, FACT_OPTIONS, typed->options.text);
    option_variables_set_fact(spank, FACT_SCRIPT, typed->script);
    option_variables_set_fact(spank, FACT_ARGUMENTS, typed->arguments.text);
    option_variables_set_fact(spank, FACT_VARIABLES, typed->variables.text);
}

static void pass_step_limit(void)
{
    const char *limit = given_limit();
    if (limit)
        setenv(VAR_STEP_LIMIT, limit, 1);
}

/* The agent's variables come when the step exists. By then srun has copied its environment for all
 * components but one, and reads anew only those that --export names. */
static void export_to_component(void)
{
    static char given[EXPORT_MAX];
    static char list[EXPORT_MAX + 1024];
    if (!command_mentions(COMMAND_COMPONENT))
        return;
    text_copy(list, sizeof list, VAR_CONTACT ",");
    for (const char *const *name = variables_carried; *name; name++)
        text_append(list, sizeof list, VAR_CARRIER "%s,", *name);
    bool is_given = command_has("export") && command_get("export", given, sizeof given);
    text_append(list, sizeof list, "%s", is_given ? given : "ALL");
    if (command_set("export", list) < 0)
        say("cannot pass our variables to this step's components; give the options to sbatch");
}

static void go_on_below_agent(void)
{
    export_to_component();
    if (srun_is_in_job()) /* else --time is the allocation's */
        pass_step_limit();
    unsetenv(VAR_RERUN);
    supervised = true;
}

/* The agent goes above srun itself, as it goes above a batch script. */
static void supervise_srun(const char *pinned)
{
    const char *mode = getenv("SLURM_OPEN_MODE");
    struct launch launch;
    launch_init(&launch, ROLE_SRUN);
    launch_add(&launch, LAUNCH_PINNED_DIR, pinned);
    launch_add(&launch, LAUNCH_HOME, getenv("HOME"));
    launch_add(&launch, LAUNCH_OWN_SIGNAL, given_signal());
    const struct typed *typed = typed_read(false);
    launch_add(&launch, LAUNCH_TYPED_START, typed->start.text);
    launch_add(&launch, LAUNCH_TYPED_OPTIONS, typed->options.text);
    launch_add(&launch, LAUNCH_TYPED_ARGUMENTS, typed->arguments.text);
    launch_add_job_paths(&launch, variables_get_own, NULL);
    launch_add(&launch, LAUNCH_TERMINAL, command_has("pty") ? "1" : NULL);
    launch_add(&launch, LAUNCH_OWN_ALLOCATION, srun_is_in_job() ? NULL : "1");
    launch_add(&launch, LAUNCH_APPENDS, mode && *mode == 'a' ? "1" : NULL);
    add_option(&launch, LAUNCH_WORK_DIR, "chdir");
    launch_add(&launch, VAR_RERUN, getenv(VAR_RERUN));
    channel = reexec_launch_agent(&launch);
    launch_free(&launch);
    if (channel < 0)
        exit(EXIT_FAILURE);
    go_on_below_agent();
}

/* srun's helper processes end this way too. */
static void hold_end(int code, void *srun)
{
    if (*(pid_t *)srun != getpid())
        return;
    if (code == EXIT_UNFINISHED && pyxis_comes_first())
        step_end_give_up(); /* its tasks were refused, and had no agent to say so */
    else
        step_end_await(code != 0);
}

static void check_inner_srun(void)
{
    static pid_t srun;
    const char *resume = plugin_given[OPTION_RESUME];
    bool on;
    struct fault fault;
    if (resume && value_switch(resume, &on, &fault) < 0) {
        say("--%s=%.80s %s", plugin_flag, resume, fault.text);
        exit(EXIT_FAILURE);
    }
    if (any_given(OPTION_DIR))
        say("this job has settings of its own, so srun's checkpoint options are ignored; for a "
            "folder of its own, run the step under: autoresume stage NAME --");
    pass_step_limit();
    pyxis_note_step();
    /* The exit hook is not told the exit code. This runs before it, while we are still loaded. */
    if (!srun)
        on_exit(hold_end, &srun);
    srun = getpid();
}

void submit_check(spank_t spank)
{
    bool srun = spank_context() == S_CTX_LOCAL;
    if (supervised) { /* a further component of a heterogeneous step */
        export_to_component();
        return;
    }
    if (srun && (channel = reexec_channel()) >= 0) {
        go_on_below_agent();
        return;
    }
    if (srun && getenv(VAR_CONTACT)) {
        check_inner_srun();
        return;
    }
    if (!any_given(OPTION_RESUME) || (srun && plugin_is_switched_off()))
        return;

    char answer[ANSWER_MAX];
    char *rest = answer;
    run_preflight(answer);
    const char *pinned = strsep(&rest, "\n");
    if (!plugin_is_wanted())
        return;
    if (!srun)
        option_variables_set_flag(spank);
    if (!strcmp(role(), ROLE_BATCH)) {
        note_facts(spank, pinned);
        take_holes(spank, rest);
        prepare_batch();
        mail_remark();
        successor_queue(pinned);
    } else if (srun) {
        supervise_srun(pinned);
    }
}

void submit_step_created(spank_t spank)
{
    uint32_t job = 0;
    if (channel < 0)
        return;
    spank_get_item(spank, S_JOB_ID, &job);
    dprintf(channel, "%" PRIu32 "\n", job);
    if (launch_receive(channel, variables_set_own, NULL) < 0)
        exit(EXIT_FAILURE);
    channel = -1;
}
