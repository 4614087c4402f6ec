/* Judges the site file: by itself, and against the cluster's partitions and QOS. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/doctor/doctor.h"
#include "config/folder.h"
#include "config/spelling.h"
#include "launch/report.h"
#include "recipe/file.h"
#include "util/text.h"

#define SYSLOG_SOCKET "/dev/log"

static void look_for_name(struct exam *exam, const char *path, const struct site_rule *rule)
{
    bool is_qos = rule->scope == SCOPE_QOS;
    const char *at = is_qos ? exam->qos : exam->partitions;
    char fix[SITE_NAME_MAX + 64] = "remove the entry, or set up slurmdbd";
    size_t least = SIZE_MAX;
    if (!exam->partitions || (!at && cluster_has_accounting(exam)))
        return;
    for (struct line line; lines_next(&at, &line);) {
        struct line name =
            is_qos ? lines_column(line.text, 0) : lines_word(line.text, "PartitionName");
        size_t distance = spelling_distance(rule->name, name.text);
        if (policy_names(rule, name.text))
            return;
        if (distance < least)
            text_format(fix, sizeof fix, "remove the entry, or correct its name; the nearest is %s",
                        name.text);
        least = distance < least ? distance : least;
    }
    finding(exam, LEVEL_WARNING, fix, "%s, line %zu is for the %s %s, which Slurm does not show",
            path, rule->name_line, is_qos ? "QOS" : "partition", rule->name);
}

static void look_at_default(struct exam *exam, const char *path, const struct site_rule *rule)
{
    struct policy policy;
    policy_resolve(&policy, &exam->site, rule->scope == SCOPE_PARTITION ? rule->name : "",
                   rule->scope == SCOPE_QOS ? rule->name : "");
    if (policy.defaults.max > policy.limits.max_resumes)
        finding(exam, LEVEL_WARNING, "lower that default, or raise max_resumes",
                "%s, line %zu gives jobs %" PRId64 " resumes, but %s", path, rule->line,
                policy.defaults.max, policy_describe(&policy, LIMIT_MAX_RESUMES).text);
}

/* A job resumes from whatever its folder holds, so a default must keep unrelated runs apart. */
static void look_at_folder(struct exam *exam, const char *path, const struct site_rule *rule)
{
    if (strchr(rule->value, '$'))
        finding(exam, LEVEL_WARNING, "write the path out, with %u for the user or ~/ for the home",
                "%s, line %zu has a $ in ckpt-dir, where no variable is expanded", path,
                rule->line);
    if (strchr("/~", *rule->value) && !folder_field(rule->value, "jAx"))
        finding(exam, LEVEL_WARNING, "put %j in it",
                "%s, line %zu gives unrelated jobs one folder, so each would resume from the "
                "checkpoints of the one before",
                path, rule->line);
}

static void look_at_rules(struct exam *exam, const char *path)
{
    for (size_t i = 0; i < exam->site.rule_count; i++) {
        const struct site_rule *rule = &exam->site.rules[i];
        bool opens = i == 0 || rule[-1].scope != rule->scope || !policy_names(rule, rule[-1].name);
        if (opens && rule->scope != SCOPE_SITE)
            look_for_name(exam, path, rule);
        if (!rule->is_limit && rule->id == OPTION_MAX)
            look_at_default(exam, path, rule);
        if (!rule->is_limit && rule->id == OPTION_DIR)
            look_at_folder(exam, path, rule);
    }
}

/* The file is optional, so one in the wrong place would lift every limit without a word. */
static bool find_stray(struct exam *exam, const char *path)
{
    char fix[PATH_MAX + 80];
    struct line places[] = { cluster_file(exam, "autoresume.yaml"),
                             cluster_file(exam, "autoresume.yml"),
                             { SITE_FILE },
                             { "" } };
    if (text_ends_with(path, ".yaml"))
        text_format(places[COUNT_OF(places) - 1].text, sizeof places->text, "%.*s.yml",
                    (int)(strlen(path) - strlen(".yaml")), path);
    text_format(fix, sizeof fix, "move it to %s, or name it with config= in plugstack.conf", path);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (access(places[i].text, F_OK) == 0) {
            finding(exam, LEVEL_WARNING, fix, "%s is not read, so the built-in values hold",
                    places[i].text);
            return true;
        }
    }
    return false;
}

static void look_at_file(struct exam *exam, const char *path)
{
    struct stat file;
    unsigned before = findings_bad(exam);
    if (stat(path, &file) < 0) {
        if (exam->file)
            finding(exam, LEVEL_PROBLEM, "give --site-file the path of a file", "%s: %s", path,
                    strerror(errno));
        else if (!find_stray(exam, path))
            finding(exam, LEVEL_OK, NULL, "there is no %s, so the built-in values hold", path);
        return;
    }
    if (!(file.st_mode & S_IROTH))
        finding(exam, LEVEL_WARNING, "give it mode 644", "not all users can read %s", path);
    if (file.st_mode & S_IWOTH)
        finding(exam, LEVEL_WARNING, "give it mode 644",
                "any user can write %s, and so redirect the checkpoints of all others", path);
    if (!exam->site.enabled)
        finding(exam, LEVEL_PROBLEM, "set `enabled: true` when jobs are welcome again",
                "%s switches autoresume off: new jobs are refused, and others are not resumed",
                path);
    look_at_rules(exam, path);
    if (findings_bad(exam) == before)
        finding(exam, LEVEL_OK, NULL, "%s has no mistake", path);
}

static const char *remedy(const struct exam *exam, int error)
{
    if (error == EACCES && exam->file && exam->for_root)
        return "root checks as an ordinary user, so put the draft where all can read it, such as "
               "/tmp, with mode 644";
    if (error == EACCES)
        return "let all users read it: mode 644, in folders that they can enter";
    if (exam->file)
        return "mend the file before you put it in place";
    return "mend the file. Until then, new jobs with our options are refused, and queued ones run "
           "with no site limits";
}

static void check_recipes(struct exam *exam, const char *site_file)
{
    static struct recipes recipes;
    char path[PATH_MAX];
    struct fault fault;
    const char *home = getenv("HOME");
    recipes_init(&recipes, "");
    for (enum recipes_owner owner = 0; owner < RECIPES_OWNERS; owner++) {
        recipes_path(owner, site_file, home ? home : "", path);
        if (recipes_add_file(&recipes, path, &fault) < 0)
            finding(exam, LEVEL_PROBLEM,
                    "mend or remove that file; until then, submissions that read it are refused",
                    "%s", fault.text);
    }
}

void check_site(struct exam *exam)
{
    struct fault fault;
    struct line plugins = plugin_said(exam, REPORT_SITE);
    const char *path = exam->file ? exam->file : *plugins.text ? plugins.text : SITE_FILE;
    if (site_load(&exam->site, path, &fault) == 0)
        look_at_file(exam, path);
    else
        finding(exam, LEVEL_PROBLEM, remedy(exam, errno), "%s", fault.text);
    check_recipes(exam, path);
}

void check_syslog(struct exam *exam)
{
    if (!exam->site.syslog)
        finding(exam, LEVEL_OK, NULL, "the site file turns it off");
    else if (access(SYSLOG_SOCKET, W_OK) == 0)
        finding(exam, LEVEL_OK, NULL, "each attempt's ending goes to " SYSLOG_SOCKET);
    else
        finding(exam, LEVEL_WARNING,
                "run journald or a syslog daemon on the nodes, or set `syslog: false` in the site "
                "file",
                "the endings of attempts on this machine are not logged: " SYSLOG_SOCKET ": %s",
                strerror(errno));
}
