/* `autoresume check`: what its files share. */
#ifndef CLI_CHECK_CHECK_H
#define CLI_CHECK_CHECK_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "cli/base/command.h"
#include "config/options.h"

#define CHECK_TEXT_MAX 2048
#define CHECK_WARNINGS_MAX 8

/* What the run's .autoresume becomes, so that no job takes the rehearsal for its past. */
#define CHECK_RECORDS ".autoresume-check"

struct check {
    const char *given[OPTION_COUNT]; /* as typed, or NULL */
    const char *site_file;           /* likewise */
    msec_t after;                    /* or 0 */
    msec_t timeout;
    bool json;
    bool force;
    char **command;
    char dir[VALUE_MAX];
    char log[PATH_MAX];
};

/* One start of the program, as its events tell it. Times are by the wall clock, or 0. */
struct start {
    msec_t began;
    msec_t trained; /* its first step */
    msec_t signalled;
    msec_t saved; /* its last save */
    msec_t loaded;
    msec_t requeued;
    msec_t period;    /* between its last two saves */
    msec_t save_time; /* this and the next three are -1 if not known */
    int64_t offered_step;
    int64_t first_step;
    int64_t saved_step;
    bool committed; /* it uses the library */
    bool unloaded;
    char offer[PATH_MAX];
    char ending[32];
    char why[512]; /* it ended, or its request was refused */
};

struct facts {
    struct start starts[2];
    int64_t job; /* or 0 */
    char recipe[128];
    char elsewhere[PATH_MAX];
    bool refused; /* our request was */
    bool timed_out;
    /* Once nothing runs any more: */
    int64_t bytes;              /* of a checkpoint, or -1 */
    char pattern[NAME_MAX + 1]; /* for the largest file in the folder, if that has no checkpoint */
    char until[VALUE_MAX];
    char harm[CHECK_TEXT_MAX]; /* how the program failed on the signal */
    char warnings[CHECK_WARNINGS_MAX][CHECK_TEXT_MAX];
    size_t warning_count;
    char advice[CHECK_TEXT_MAX]; /* how to make it load */
    char left[2 * CHECK_TEXT_MAX];
};

struct finding {
    enum status status;
    const char *problem; /* a word; "" if it resumes */
    char cause[2 * CHECK_TEXT_MAX];
    char fix[2 * CHECK_TEXT_MAX];
};

/* options.c. On failure it has said what is wrong. */
extern char check_details[];
int check_read_options(struct check *check, int argc, char **argv);

/* guard.c: refuses a rehearsal that could harm a run. Returns an exit status. */
int guard_runs(const struct check *check);

/* runner.c: `autoresume run`, as if in no job, and then the end of all that is below us. */
pid_t runner_start(const struct check *check);
void runner_end_all(void);

/* events.c: takes in the events after `*offset`, and tells the user of them. */
void events_follow(const char *dir, off_t *offset, struct facts *facts);

/* rehearse.c: returns once no process is left. */
int rehearse(const struct check *check, struct facts *facts);

/* log.c */
void log_gather(const char *log, struct facts *facts);
void log_show_tail(const char *log);

/* remains.c: the folder, once nothing runs. A look any sooner would pass for the program's load. */
void remains_gather(const struct check *check, struct facts *facts);
void remains_tidy(const struct check *check, struct facts *facts);

/* judge.c: no I/O. */
const char *judge_way(const struct facts *facts); /* or "" */
bool judge_has_saved(const struct start *start);
bool judge_has_loaded(const struct start *second);
bool judge_has_progressed(const struct start *second);
void judge(const struct check *check, const struct facts *facts, struct finding *finding);

/* show.c */
void show_finding(const struct check *check, const struct facts *facts,
                  const struct finding *finding);

#endif
