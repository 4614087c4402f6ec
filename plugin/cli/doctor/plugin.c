/* Judges the plugin that sbatch really loads, its programs and its options. Only Slurm's loader can
 * say whether a plugin fits, so this reads what `sbatch --help` and the plugin print. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/doctor/doctor.h"
#include "launch/launch.h"
#include "launch/report.h"
#include "slurmtools/tool.h"
#include "util/files.h"
#include "util/text.h"

#define REINSTALL "install one release of autoresume, whole, on this machine"
#define REBUILD "install the package for this Slurm, or build again with --with-slurm=PREFIX"

struct line plugin_said(const struct exam *exam, const char *key)
{
    char start[64];
    text_format(start, sizeof start, REPORT_PREFIX "%s", key);
    return lines_value(exam->help, start);
}

static void explain_absence(struct exam *exam)
{
    char fix[3 * PATH_MAX];
    text_format(fix, sizeof fix,
                "add to %s: optional " PLUGIN_FILE
                "  (until then, users have: autoresume run -- COMMAND)",
                *exam->stack ? exam->stack : "plugstack.conf");
    finding(exam, LEVEL_PROBLEM, fix, "sbatch does not load it");
}

static void explain_silence(struct exam *exam)
{
    struct line series = lines_with(exam->help, "Incompatible Slurm plugin", "autoresume");
    struct line failure = lines_with(exam->help, "error: ", "autoresume");
    if (!*failure.text)
        failure = lines_with(exam->help, "Aborting", "");
    /* Newer Slurms pass over an optional plugin without a word. */
    if (!*failure.text && *exam->named == '/' && access(exam->named, R_OK) < 0)
        text_format(failure.text, sizeof failure.text, "%s: %s", exam->named, strerror(errno));
    if (*series.text)
        finding(exam, LEVEL_PROBLEM, REBUILD, "it was built for another Slurm, in %s",
                strstr(series.text, "Incompatible") + strlen("Incompatible Slurm plugin "));
    else if (*failure.text)
        finding(
            exam, LEVEL_PROBLEM,
            "correct that line of plugstack.conf, and let all users read the file that it names",
            "sbatch cannot load it: %s", failure.text);
    else if (strstr(exam->help, " --ckpt-dir="))
        finding(exam, LEVEL_PROBLEM, REINSTALL,
                "the plugin is of a release from before this command's, " PACKAGE_VERSION);
    else if (*exam->named)
        finding(exam, LEVEL_PROBLEM, REBUILD, "plugstack.conf names %s, but sbatch passes over it",
                exam->named);
    else
        explain_absence(exam);
}

void plugin_ask(struct exam *exam)
{
    /* The loader complains on standard error, and may make sbatch fail. */
    static const char *const help[] = { "/bin/sh", "-c", "sbatch --help 2>&1 || true", NULL };
    struct fault fault;
    exam->help = tool_run(help, REPORT_VARIABLE "=1", TOOL_PATIENCE, &fault);
}

void check_plugin(struct exam *exam)
{
    if (!exam->help) {
        finding(exam, LEVEL_SKIPPED, NULL, "`sbatch --help` gives no answer");
        return;
    }
    struct line release = plugin_said(exam, REPORT_RELEASE);
    exam->plugin_answers = *release.text;
    if (!exam->plugin_answers)
        explain_silence(exam);
    else if (strcmp(release.text, PACKAGE_VERSION) != 0)
        finding(exam, LEVEL_PROBLEM, REINSTALL,
                "%s is of release %s, and this command of " PACKAGE_VERSION,
                plugin_said(exam, REPORT_PATH).text, release.text);
    else
        finding(exam, LEVEL_OK, NULL, "sbatch loads %s, release %s for Slurm %s",
                plugin_said(exam, REPORT_PATH).text, release.text,
                plugin_said(exam, REPORT_SLURM).text);
}

/* Started by hand, each program ends at once. That shows that its libraries are there: after an
 * upgrade of Slurm, the coordinator's libslurm may be gone. */
static void try_program(struct exam *exam, const char *name)
{
    char path[PATH_MAX];
    struct fault fault;
    struct line release = plugin_said(exam, REPORT_RELEASE);
    if (files_join(path, exam->programs, name) < 0 || access(path, X_OK) < 0) {
        finding(exam, LEVEL_PROBLEM, REINSTALL ", for all users to run", "cannot run %s: %s", path,
                strerror(errno));
        return;
    }
    /* A job's programs get no LD_LIBRARY_PATH either. */
    char *said = tool_run((const char *[]){ "/usr/bin/env", "-i", path, "--version", NULL }, NULL,
                          TOOL_PATIENCE, &fault);
    if (said)
        said[strcspn(said, "\n")] = '\0';
    const char *cause = said ? NULL : strstr(fault.text, path);
    if (!said && !strstr(fault.text, "autoresume: this program"))
        finding(exam, LEVEL_PROBLEM, REBUILD, "%s does not start: %s", name,
                cause ? cause : fault.text);
    else if (!strcmp(name, PROGRAM_PREFLIGHT) && (!said || strcmp(said, release.text) != 0))
        finding(exam, LEVEL_PROBLEM, REINSTALL, "%s is of release %s, and the plugin of %s", path,
                said ? said : "0.1.0", release.text);
    free(said);
}

void check_programs(struct exam *exam)
{
    static const char *const names[] = { PROGRAM_PREFLIGHT, PROGRAM_AGENT, PROGRAM_COORDINATOR };
    if (!exam->plugin_answers) {
        finding(exam, LEVEL_SKIPPED, NULL, "only the plugin can say which it starts");
        return;
    }
    unsigned before = findings_bad(exam);
    text_copy(exam->programs, sizeof exam->programs, plugin_said(exam, REPORT_PROGRAMS).text);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        try_program(exam, names[i]);
    if (findings_bad(exam) == before)
        finding(exam, LEVEL_OK, NULL, "those in %s start", exam->programs);
}

static void look_for_clash(struct exam *exam, const char *name, bool can_rename)
{
    char quoted[OPTION_NAME_MAX + 16];
    text_format(quoted, sizeof quoted, "option \"%s\"", name);
    const char *fix = can_rename ? "give our line in plugstack.conf a name that is free, such as "
                                   "option=ckpt-resume, and tell your users"
                                 : "load only one of the two; this option cannot be renamed";
    struct line both = lines_with(exam->help, quoted, "provided by both ");
    if (*both.text)
        finding(exam, LEVEL_PROBLEM, fix, "--%s is %s, and Slurm disables the first of those", name,
                strstr(both.text, "provided by both "));
    else if (*lines_with(exam->help, quoted, "conflicting").text)
        finding(exam, LEVEL_PROBLEM, fix, "--%s is one of Slurm's own options", name);
}

void check_option(struct exam *exam)
{
    struct line flag = plugin_said(exam, REPORT_OPTION);
    if (!*flag.text) {
        finding(exam, LEVEL_SKIPPED, NULL, "the plugin gives no name for it");
        return;
    }
    unsigned before = findings_bad(exam);
    look_for_clash(exam, flag.text, true);
    for (enum option_id id = OPTION_DIR; id < OPTION_COUNT; id++)
        look_for_clash(exam, option_rows[id].name, false);
    if (findings_bad(exam) == before)
        finding(exam, LEVEL_OK, NULL, "--%s and the others are ours alone", flag.text);
}
