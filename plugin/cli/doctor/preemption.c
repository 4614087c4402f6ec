/* Judges whether a preempted job has the time to save: its grace, and then KillWait. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/doctor/doctor.h"
#include "util/text.h"

/* For want of a run's own figure: a step to finish, and some tens of gigabytes to write. */
#define SAVE_GUESS MINUTE

static msec_t seconds(const char *text)
{
    return strtol(text, NULL, 10) * SECOND;
}

static msec_t kill_wait(const struct exam *exam)
{
    return seconds(lines_value(exam->config, "KillWait").text);
}

static bool ends_jobs(const char *mode)
{
    return strcasestr(mode, "requeue") || strcasestr(mode, "cancel");
}

/* These Slurms never forget that a job was once in its grace. */
static bool keeps_grace_mark(const struct exam *exam)
{
    return cluster_is_at_least(exam, "24.05") && !cluster_is_at_least(exam, "26.05.5");
}

static void judge(struct exam *exam, const char *kind, const char *name, const char *mode,
                  msec_t grace)
{
    char fix[256];
    msec_t window = grace + kill_wait(exam);
    msec_t save = exam->save_time > 0 ? exam->save_time : SAVE_GUESS;
    unsigned before = findings_bad(exam);
    text_format(fix, sizeof fix,
                "raise that %s's GraceTime; until then a longer save is lost, so choose "
                "--ckpt-interval to suit",
                kind);
    if (window < save)
        finding(exam, LEVEL_WARNING, fix,
                "in %s %s a preempted job has %s to save (GraceTime %s, KillWait %s), %s %s", kind,
                name, SHOW(window), SHOW(grace), SHOW(kill_wait(exam)),
                exam->save_time > 0 ? "and this run's saves have taken" : "which is below",
                SHOW(save));
    text_format(fix, sizeof fix, "set `poll_interval: %ds` or less in the site file",
                (int)(grace > 4 * SECOND ? grace / SECOND / 4 : 1));
    if (grace > 0 && exam->site.poll_interval > grace / 2)
        finding(exam, LEVEL_WARNING, fix,
                "in %s %s a job with no srun step may miss most of its grace of %s, since it asks "
                "Slurm only every %s",
                kind, name, SHOW(grace), SHOW(exam->site.poll_interval));
    if (grace > 0 && strcasestr(mode, "cancel") && keeps_grace_mark(exam))
        finding(exam, LEVEL_WARNING, "use PreemptMode=REQUEUE there, or upgrade Slurm to 26.05.5",
                "in %s %s a run that finishes after a preemption is recorded as PREEMPTED, so "
                "its afterok dependents never start",
                kind, name);
    if (findings_bad(exam) == before)
        finding(exam, LEVEL_OK, NULL, "in %s %s a preempted job has %s to save", kind, name,
                SHOW(window));
}

static long tier_of(const char *partition)
{
    return strtol(lines_word(partition, "PriorityTier").text, NULL, 10);
}

static unsigned judge_partitions(struct exam *exam)
{
    unsigned count = 0;
    long top = 0;
    struct line line;
    for (const char *at = exam->partitions; lines_next(&at, &line);)
        top = tier_of(line.text) > top ? tier_of(line.text) : top;
    for (const char *at = exam->partitions; lines_next(&at, &line);) {
        if (tier_of(line.text) == top || !ends_jobs(lines_word(line.text, "PreemptMode").text))
            continue;
        judge(exam, "partition", lines_word(line.text, "PartitionName").text,
              lines_word(line.text, "PreemptMode").text,
              seconds(lines_word(line.text, "GraceTime").text));
        count++;
    }
    return count;
}

static bool is_preempted(const struct exam *exam, const char *qos)
{
    const char *at = exam->qos;
    for (struct line line; lines_next(&at, &line);) {
        struct line victims = lines_column(line.text, 2);
        for (char *rest = victims.text, *name; (name = strsep(&rest, ","));) {
            if (!strcasecmp(name, qos))
                return true;
        }
    }
    return false;
}

static unsigned judge_qos(struct exam *exam)
{
    unsigned count = 0;
    const char *at = exam->qos;
    for (struct line line; lines_next(&at, &line);) {
        struct line name = lines_column(line.text, 0);
        struct line mode = lines_column(line.text, 3);
        bool among_its_own = strcasestr(mode.text, "within");
        if (!strcasecmp(mode.text, "cluster") || !strcasecmp(mode.text, "within"))
            mode = lines_value(exam->config, "PreemptMode");
        if (!ends_jobs(mode.text) || !(among_its_own || is_preempted(exam, name.text)))
            continue;
        msec_t grace = 0;
        duration_parse(lines_column(line.text, 1).text, &grace);
        judge(exam, "QOS", name.text, mode.text, grace);
        count++;
    }
    return count;
}

void check_preemption(struct exam *exam)
{
    struct line type = lines_value(exam->config, "PreemptType");
    bool by_qos = strstr(type.text, "qos");
    if (!exam->partitions || (by_qos && !exam->qos)) {
        finding(exam, LEVEL_SKIPPED, NULL, "Slurm's configuration is not known");
        return;
    }
    if (by_qos ? judge_qos(exam) : strstr(type.text, "partition_prio") && judge_partitions(exam))
        return;
    if (exam->save_time > kill_wait(exam))
        finding(
            exam, LEVEL_WARNING,
            "raise KillWait in slurm.conf, or use `autoresume requeue`, which waits for the save",
            "after `scontrol requeue` a job has KillWait (%s) to save, and this run's saves "
            "have taken %s",
            SHOW(kill_wait(exam)), SHOW(exam->save_time));
    else
        finding(exam, LEVEL_OK, NULL,
                "no job is ended by preemption; after `scontrol requeue` one has %s to save",
                SHOW(kill_wait(exam)));
}
