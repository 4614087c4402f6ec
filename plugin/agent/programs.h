/* Tells what kind of program a process runs. */
#ifndef AGENT_PROGRAMS_H
#define AGENT_PROGRAMS_H

#include "process/tree.h"

#define PROGRAM_NAME_MAX 64

#define NAMES_MAKE "?(g)make"
#define NAMES_PERL "perl*([0-9.])"

/* By extended shell patterns for its executable's name, and for that from names_program. */
bool names_match(const struct process *process, const char *executable, const char *program);

/* Also make and GNU parallel: like a shell, they start the next command when one ends. */
bool names_is_shell(const struct process *process);
bool names_is_srun(const struct process *process);

/* Launchers and helpers catch signals for their own ends. `more` lists further names, parted by
 * spaces. */
bool names_is_launcher(const struct process *process, const char *more);

/* The program as its user would call it: for an interpreter, its script or module. */
void names_program(pid_t pid, char name[PROGRAM_NAME_MAX]);

/* Differs, almost surely, between two command lines that differ. */
int64_t names_fingerprint(pid_t pid);

/* What the process is doing; see SIGN_STATE. */
int64_t names_sign(pid_t pid);

#endif
