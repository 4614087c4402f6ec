/* `autoresume doctor`: checks the installation and the site, and prints the fix for each finding.
 */
#include <getopt.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/doctor/doctor.h"
#include "process/caller.h"
#include "util/text.h"

static const struct {
    const char *name;
    checker *run;
} checks[] = {
    { "slurm", check_slurm },     { "plugstack", check_plugstack },
    { "plugin", check_plugin },   { "programs", check_programs },
    { "option", check_option },   { "tracker", check_tracker },
    { "clock", check_clock },     { "site", check_site },
    { "requeue", check_requeue }, { "syslog", check_syslog },
    { "folder", check_folder },   { "preemption", check_preemption },
    { "gpus", check_gpus },
};

static const struct option OPTIONS[] = {
    { "json", no_argument, NULL, 'j' },
    { "site-file", required_argument, NULL, 's' },
    { "user", required_argument, NULL, 'u' },
    { 0 },
};

static int read_options(int argc, char **argv, struct exam *exam, const char **user)
{
    for (int option; (option = getopt_long(argc, argv, ":", OPTIONS, NULL)) != -1;) {
        if (option == 'j' && !exam->findings) {
            exam->findings = json_object_new_array();
        } else if ((option == 's' || option == 'u') && *optarg) {
            *(option == 's' ? &exam->file : user) = optarg;
        } else if (option != 'j') {
            char letter[] = { '-', (char)optopt, '\0' };
            bool is_short = option == '?' && optopt && !text_starts_with(argv[optind - 1], "--");
            return COMPLAIN(-1, "%s %s; see autoresume doctor --help",
                            is_short ? letter : argv[optind - 1],
                            option == '?' ? "is not an option here" : "needs a value");
        }
    }
    exam->dir = argv[optind];
    if (optind + 1 >= argc)
        return 0;
    return COMPLAIN(-1, "doctor takes one folder, but got '%s' too", argv[optind + 1]);
}

/* Returns an exit status. */
static int choose_user(struct exam *exam, const char *user)
{
    if (!caller_is_root()) {
        const struct passwd *entry = user ? getpwnam(user) : NULL;
        if (user && (!entry || entry->pw_uid != caller_uid()))
            return COMPLAIN(STATUS_USAGE, "only root can check as another user; drop --user");
        return STATUS_OK;
    }
    if (exam->dir && !user)
        return COMPLAIN(STATUS_USAGE, "root does not open a user's folder; add --user=NAME to "
                                      "check it with that user's rights");
    exam->for_root = true;
    exam->as_stranger = !user;
    return rights_drop(exam, user ? user : "nobody");
}

static int examine(struct exam *exam)
{
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        exam->check = checks[i].name;
        checks[i].run(exam);
    }
    findings_close(exam);
    site_free(&exam->site);
    free(exam->config);
    free(exam->partitions);
    free(exam->qos);
    free(exam->help);
    return exam->counts[LEVEL_PROBLEM] ? STATUS_NO : STATUS_OK;
}

static int run_doctor(int argc, char **argv)
{
    static struct exam exam;
    const char *user = NULL;
    if (read_options(argc, argv, &exam, &user) < 0)
        return STATUS_USAGE;
    int status = choose_user(&exam, user);
    return status == STATUS_OK ? examine(&exam) : status;
}

const struct command command_doctor = {
    "doctor",
    "[DIR] [--json] [--site-file=FILE] [--user=NAME]",
    run_doctor,
    "Check the installation and the site, and print the fix for each finding",
    "DIR is a run's folder to check in place of the site's default one.\n"
    "It exits 1 if it finds a problem; warnings alone give 0.\n\n" JSON_HELP
    "  --site-file=FILE     check this site file, before you put it in place\n"
    "  --user=NAME          for root: whose rights to check with (default: nobody)\n",
};
