/* What the files of `autoresume resume` share. Calls that return an int give an exit status, and
 * have said what is wrong. */
#ifndef CLI_RESUME_RESUME_H
#define CLI_RESUME_RESUME_H

#include "cli/base/command.h"
#include "cli/base/vector.h"
#include "cli/lookup/run_state.h"
#include "launch/quote.h"
#include "launch/split.h"
#include "store/origin.h"

struct wishes {
    const char *name;
    char *const *further; /* options for sbatch; ends in NULL */
    bool force;
    bool dry_run;
    bool current_script;
};

/* The jobs of this command so far. */
struct submitted {
    int64_t *at;
    size_t count;
    size_t room;
};

/* One run on its way back into the queue. */
struct resumption {
    const struct wishes *wishes;
    struct submitted *submitted;
    const struct run *run;
    int part; /* the user's private one */
    struct origin origin;
    struct split start; /* cd DIR && sbatch */
    struct split options;
    struct split arguments;
    struct split variables;
    char *script;               /* its text */
    char script_path[PATH_MAX]; /* for sbatch; empty with --wrap */
    char copy_dir[PATH_MAX];    /* if that is a copy */
    char dir_option[PATH_MAX];
    char from_option[PATH_MAX + 16];
    char task_option[64];
    char turn_option[64];
    int note; /* of the successor, locked */
};

static inline const char *resumption_dir(const struct resumption *resumption)
{
    return resumption->start.words[1];
}

struct command_line {
    VECTOR(const char *) words; /* ends in NULL */
};

/* command.c: the words for sbatch */

int command_prepare(struct resumption *resumption);
struct command_line command_build(const struct resumption *resumption, const char *script);

/* The same, for a person's shell. */
struct words command_show(const struct resumption *resumption, const char *script);

/* script.c */

int script_read(struct resumption *resumption);

/* Sets `script_path`: to the file that was submitted if that is as it was, and else to a copy. */
int script_place(struct resumption *resumption);
void script_clear(struct resumption *resumption);

/* variables.c */

/* Compares this environment with that of the submission. */
int variables_compare(struct resumption *resumption);

/* Gives this process the SBATCH_ variables of the submission, and no others. */
void variables_restore_options(const struct resumption *resumption);

/* once.c */

/* Refuses if the last resume's job waits, or another resume is under way. Otherwise keeps others
 * out. */
int once_check(struct resumption *resumption);

/* Takes a line from sbatch. If that names the job, notes it, lets others in, and returns true. */
bool once_note(struct resumption *resumption, const char *line);

/* submit.c */

int submit_run(struct resumption *resumption);

#endif
