/* Tells how long a requeued job waits, and judges a site's fast_requeue by the harm it does. */
#include <stdlib.h>
#include <string.h>

#include "cli/doctor/doctor.h"
#include "util/text.h"

#define DEFAULT_CRED_EXPIRE (120 * SECOND)

/* From this release on, slurmd also tells a job's attempts apart, so each gets its Prolog. */
static bool has_requeue_delay(const struct exam *exam)
{
    return cluster_is_at_least(exam, "25.11");
}

static msec_t time_in(const struct exam *exam, const char *key, const char *name, msec_t otherwise)
{
    struct line settings = lines_value(exam->config, key);
    const char *found = strcasestr(settings.text, name);
    return found ? strtol(found + strlen(name), NULL, 10) * SECOND : otherwise;
}

static msec_t slurms_wait(const struct exam *exam)
{
    msec_t delay = time_in(exam, "AuthInfo", "cred_expire=", DEFAULT_CRED_EXPIRE);
    if (has_requeue_delay(exam))
        delay = time_in(exam, "SchedulerParameters", "requeue_delay=", delay);
    return delay + SECOND;
}

static const char *slurms_way(const struct exam *exam)
{
    if (has_requeue_delay(exam))
        return "set SchedulerParameters=requeue_delay=SECONDS in slurm.conf";
    return "set AuthInfo=cred_expire=SECONDS in slurm.conf, above the time that a job's Prolog and "
           "launch take (Slurm 25.11 adds requeue_delay)";
}

/* A slurmd that still remembers the job's last attempt takes the Prolog for done. */
static bool would_skip_prolog(const struct exam *exam)
{
    bool has_prolog =
        *lines_value(exam->config, "Prolog").text || *lines_value(exam->config, "Prolog[0]").text;
    bool runs_at_allocation = strstr(lines_value(exam->config, "PrologFlags").text, "Alloc");
    bool forgets_in_time = runs_at_allocation && cluster_is_at_least(exam, "23.11");
    return has_prolog && !forgets_in_time && !has_requeue_delay(exam);
}

static void judge_fast_requeue(struct exam *exam)
{
    char fix[256];
    unsigned before = findings_bad(exam);
    text_format(fix, sizeof fix, "take fast_requeue out of the site file; for a shorter wait, %s",
                slurms_way(exam));
    if (cluster_has_accounting(exam))
        finding(exam, LEVEL_PROBLEM, fix,
                "fast_requeue can falsify accounting: Slurm may record a requeued attempt as "
                "eligible after its end, and sreport then misses its usage");
    if (would_skip_prolog(exam))
        finding(exam, LEVEL_PROBLEM, fix,
                "fast_requeue makes this Slurm skip the Prolog of a resumed job, though each "
                "Epilog runs");
    if (findings_bad(exam) == before)
        finding(exam, LEVEL_OK, NULL,
                "fast_requeue cuts a resumed job's wait from %s to %s; there is no accounting that "
                "it would falsify, and no Prolog that it would skip",
                SHOW(slurms_wait(exam)), SHOW(exam->site.fast_requeue));
}

void check_requeue(struct exam *exam)
{
    msec_t fast = exam->site.fast_requeue;
    if (!exam->config)
        finding(exam, LEVEL_SKIPPED, NULL, "Slurm's configuration is not known");
    else if (fast != TIME_OFF && fast < slurms_wait(exam))
        judge_fast_requeue(exam);
    else
        finding(exam, LEVEL_OK, NULL, "a requeued job waits %s; to change that, %s",
                SHOW(slurms_wait(exam)), slurms_way(exam));
}
