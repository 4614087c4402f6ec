/* What the checks of `autoresume doctor` share. None of them runs as root. */
#ifndef CLI_DOCTOR_DOCTOR_H
#define CLI_DOCTOR_DOCTOR_H

#include <json.h>
#include <limits.h>

#include "config/policy.h"
#include "util/duration.h"

#define SHOW(length) duration_show(length).text

enum level {
    LEVEL_OK,
    LEVEL_SKIPPED,
    LEVEL_WARNING, /* jobs run, but may lose work */
    LEVEL_PROBLEM, /* jobs fail or are refused, or the cluster is harmed */
    LEVEL_COUNT
};

/* Checks run in order, and later ones use what earlier ones have found. */
struct exam {
    const char *dir;  /* as given, or NULL */
    const char *file; /* the site file to check in place of the plugin's, or NULL */
    bool for_root;    /* it was started by root, maybe in a folder of root's */
    bool as_stranger; /* root named no user, so this one owns nothing */

    bool has_slurm;
    char *config;         /* scontrol show config, or NULL */
    char *partitions;     /* scontrol show partition, one to a line, or NULL */
    char *qos;            /* name|grace|whom it preempts|mode, one to a line, or NULL */
    char *help;           /* all that sbatch --help printed, or NULL */
    char stack[PATH_MAX]; /* where Slurm looks for plugstack.conf, or empty */
    char named[PATH_MAX]; /* the plugin on our line of plugstack.conf, or empty */
    bool plugin_answers;
    char programs[PATH_MAX]; /* or empty */
    struct site site;
    msec_t save_time; /* of the run in `dir`, or 0 */

    const char *check;     /* the one that is running */
    json_object *findings; /* NULL: they are printed as they come */
    unsigned counts[LEVEL_COUNT];
};

/* findings.c */

/* `fix` is NULL for LEVEL_OK. */
void finding(struct exam *exam, enum level level, const char *fix, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* How many warnings and problems there are so far. */
unsigned findings_bad(const struct exam *exam);
void findings_close(struct exam *exam);

/* lines.c: reads what Slurm's commands print */

struct line {
    char text[PATH_MAX];
};

/* Copies the line at `*at`, cut if need be, and moves on. False at the end. `*at` may be NULL. */
bool lines_next(const char **at, struct line *line);

/* The first line that has both parts, or "". */
struct line lines_with(const char *text, const char *part, const char *other);

/* The rest of the first line of the form "KEY=VALUE" or "KEY  = VALUE", or "". */
struct line lines_value(const char *text, const char *key);

/* The value of one word of the form KEY=VALUE, or "". */
struct line lines_word(const char *line, const char *key);

/* Of a line that is parted by '|'. */
struct line lines_column(const char *line, int column);

/* rights.c */

/* For root: goes on in a child that is `user`, and ends as that does. Returns an exit status. */
int rights_drop(struct exam *exam, const char *user);

/* The checks */

typedef void checker(struct exam *exam);

checker check_slurm, check_tracker, check_clock;    /* cluster.c */
checker check_plugin, check_programs, check_option; /* plugin.c */
checker check_plugstack;                            /* plugstack.c */
checker check_site, check_syslog;                   /* site.c */
checker check_requeue;                              /* requeue.c */
checker check_folder;                               /* folder.c */
checker check_preemption;                           /* preemption.c */
checker check_gpus;                                 /* gpus.c */

/* cluster.c: the path of a file beside this machine's slurm.conf, or "". */
struct line cluster_file(const struct exam *exam, const char *name);

/* cluster.c: `release` is as "23.11" or "26.05.5". */
bool cluster_is_at_least(const struct exam *exam, const char *release);
bool cluster_has_accounting(const struct exam *exam);

/* plugin.c: fills in `help`. */
void plugin_ask(struct exam *exam);

/* One of the values that the loaded plugin reported, or "". */
struct line plugin_said(const struct exam *exam, const char *key);

#endif
