/* What the plugin in an sbatch and `autoresume resume` tell each other. */
#ifndef LAUNCH_RESUMING_H
#define LAUNCH_RESUMING_H

#include <stdio.h>
#include <string.h>

#include "util/text.h"

/* In the environment of the sbatch that `autoresume resume` runs: the script that it names, or ""
 * with --wrap; and the file that was first submitted, of which that may be a copy. */
#define VAR_RESUMED_SCRIPT "SLURM_AUTORESUME_RESUMED_SCRIPT"
#define VAR_RESUMED_ORIGIN "SLURM_AUTORESUME_RESUMED_ORIGIN"

/* LAUNCH_TYPED_VARIABLES is a quoted word NAME=VALUE for each variable that the job was given. Only
 * those that are options of sbatch have their value, and the others a mark in its place. This word
 * comes last if the job got every variable, and none is left out. */
#define VARIABLES_ARE_ALL "all"

static inline bool variable_is_option(const char *name)
{
    return text_starts_with(name, "SBATCH_");
}

/* Whether it tells of the login session or of Slurm, and so differs without the user's doing. */
static inline bool variable_is_incidental(const char *name)
{
    static const char *const starts[] = { "SLURM", "SRUN_", "SSH_",  "XDG_",      "BASH_", "_",
                                          "DBUS_", "LC_",   "TMUX",  "VSCODE_",   "KRB5",  "TERM",
                                          "LS_",   "SUDO_", "PMIX_", "AUTORESUME" };
    static const char *const names[] = { "PWD",       "OLDPWD",   "SHLVL",      "DISPLAY",
                                         "STY",       "WINDOW",   "LINES",      "COLUMNS",
                                         "COLORTERM", "HOSTNAME", "TMPDIR",     "LANG",
                                         "PS1",       "MAIL",     "XAUTHORITY", "MOTD_SHOWN" };
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        found |= text_starts_with(name, starts[i]);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        found |= !strcmp(name, names[i]);
    return found;
}

struct mark {
    char text[5];
};

/* Enough to notice another value, and too little to hold a secret. */
static inline struct mark variable_mark(const char *value)
{
    struct mark mark;
    uint64_t hash = text_fnv1a(value, strlen(value));
    snprintf(mark.text, sizeof mark.text, "%04x", (unsigned)(hash % 65521));
    return mark;
}

#endif
