/* Asks Slurm how the cluster is set up, and judges its process tracker and this machine's clock. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/doctor/doctor.h"
#include "slurmtools/tool.h"
#include "slurmtools/tracker.h"
#include "util/text.h"

#define DATED "Configuration data as of " /* the controller's time as it answers */

static char *ask(const char *const argv[], struct fault *fault)
{
    return tool_run(argv, NULL, TOOL_PATIENCE, fault);
}

bool cluster_is_at_least(const struct exam *exam, const char *release)
{
    return strverscmp(lines_value(exam->config, "SLURM_VERSION").text, release) >= 0;
}

bool cluster_has_accounting(const struct exam *exam)
{
    return strstr(lines_value(exam->config, "AccountingStorageType").text, "slurmdbd") != NULL;
}

static void ask_qos(struct exam *exam)
{
    struct fault fault;
    if (!cluster_has_accounting(exam))
        return;
    exam->qos = ask((const char *[]){ "sacctmgr", "--noheader", "--parsable2", "show", "qos",
                                      "format=Name,GraceTime,Preempt,PreemptMode", NULL },
                    &fault);
    if (!exam->qos)
        finding(exam, LEVEL_SKIPPED, "run this again once `sacctmgr show qos` works",
                "no QOS is looked at, since %s", fault.text);
}

void check_slurm(struct exam *exam)
{
    struct fault fault;
    msec_t asked_at = clock_now();
    exam->config = ask((const char *[]){ "scontrol", "show", "config", NULL }, &fault);
    const char *date = exam->config ? strstr(exam->config, DATED) : NULL;
    if (date)
        clock_follow(strtoll(date + strlen(DATED), NULL, 10), asked_at);
    exam->has_slurm = exam->config || errno != ENOENT;
    if (!exam->has_slurm) {
        finding(exam, LEVEL_PROBLEM,
                "put Slurm's commands in PATH; with no Slurm, use: autoresume run -- COMMAND", "%s",
                fault.text);
        return;
    }
    plugin_ask(exam);
    if (exam->config)
        exam->partitions =
            ask((const char *[]){ "scontrol", "--all", "--oneliner", "show", "partition", NULL },
                &fault);
    if (!exam->partitions) {
        finding(exam, LEVEL_PROBLEM,
                "see that slurmctld and munged run, and that SLURM_CONF is right",
                "Slurm does not answer: %s", fault.text);
        return;
    }
    finding(exam, LEVEL_OK, NULL, "cluster %s runs Slurm %s",
            lines_value(exam->config, "ClusterName").text,
            lines_value(exam->config, "SLURM_VERSION").text);
    ask_qos(exam);
}

struct line cluster_file(const struct exam *exam, const char *name)
{
    struct line path = { "" };
    struct line controllers = lines_value(exam->config, "SLURM_CONF");
    /* The last is the copy that slurmd keeps in a configless cluster. */
    const char *confs[] = { getenv("SLURM_CONF"), controllers.text, "/etc/slurm/slurm.conf",
                            "/run/slurm/conf/slurm.conf" };
    for (size_t i = 0; i < COUNT_OF(confs) && !*path.text; i++) {
        if (confs[i] && access(confs[i], F_OK) == 0)
            text_format(path.text, sizeof path.text, "%.*s%s", (int)(basename(confs[i]) - confs[i]),
                        confs[i], name);
    }
    return path;
}

void check_tracker(struct exam *exam)
{
    static const char loss[] = "so a job cannot count on saving after a preemption or a requeue";
    struct line tracker = lines_value(exam->config, "ProctrackType");
    if (!exam->config)
        finding(exam, LEVEL_SKIPPED, NULL, "Slurm's configuration is not known");
    else if (!strstr(tracker.text, "cgroup"))
        finding(exam, LEVEL_WARNING, "set ProctrackType=proctrack/cgroup in slurm.conf",
                "%s sends Slurm's SIGTERM to the program itself, %s", tracker.text, loss);
    else if (tracker_signals_children(cluster_file(exam, "slurm.conf").text) > 0)
        finding(exam, LEVEL_WARNING, "set SignalChildrenProcesses=no in cgroup.conf",
                "SignalChildrenProcesses sends Slurm's SIGTERM to the program itself, %s", loss);
    else
        finding(exam, LEVEL_OK, NULL, "%s lets a job save after Slurm's SIGTERM", tracker.text);
}

void check_clock(struct exam *exam)
{
    msec_t skew = clock_skew();
    if (!exam->config)
        finding(exam, LEVEL_SKIPPED, NULL, "the controller's clock is not known");
    else if (llabs(skew) < CLOCK_SKEW_WORTH_TELLING)
        finding(exam, LEVEL_OK, NULL, "this machine's clock agrees with the controller's");
    else
        finding(exam, LEVEL_WARNING, "have chrony or another NTP client keep both in step",
                "this machine's clock is %s %s the controller's. Our deadlines allow for it, but "
                "Slurm may launch no step from two minutes on",
                SHOW(llabs(skew)), skew > 0 ? "behind" : "ahead of");
}
