/* Tells the core what a process runs and what it is doing, from /proc. Runs as the job's user. */
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/edge.h"
#include "process/readers.h"
#include "protocol/variables.h"
#include "util/text.h"

#define COMMAND_MAX 8192
#define LONG_COMMAND_MAX 131072 /* Megatron's may list thousands of data files */

static const char shells[] = "sh bash dash ash zsh ksh mksh pdksh oksh yash csh tcsh bsd-csh fish "
                             "bash-static xargs";

/* zsh-5.9, ksh93 and python3.12 lose their numbers. */
static void drop_version(char *name)
{
    size_t length = strlen(name);
    while (length > 0 && strchr("0123456789.-", name[length - 1]))
        name[--length] = '\0';
}

/* Not the process's name, which for a script is the script's. */
static void executable_name(const struct process *process, char name[PROGRAM_NAME_MAX])
{
    char path[PATH_MAX];
    process_read_link(process->id.pid, "exe", path, sizeof path);
    if (text_ends_with(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    text_copy(name, PROGRAM_NAME_MAX, *path ? basename(path) : process->name);
}

static int read_command(pid_t pid, char command[COMMAND_MAX])
{
    return process_read_part(pid, "cmdline", command, COMMAND_MAX);
}

const struct recipe_command *programs_read_command(const struct process *process)
{
    static char executable[PROGRAM_NAME_MAX];
    static char program[PROGRAM_NAME_MAX];
    static char words[LONG_COMMAND_MAX];
    static struct recipe_command command = { executable, program, words, 0 };
    executable_name(process, executable);
    host_name_program(process->id.pid, program);
    int length = process_read_part(process->id.pid, "cmdline", words, sizeof words);
    command.length = length > 0 ? (size_t)length : 0;
    return &command;
}

static bool runs(const struct process *process, const char *executable, const char *program)
{
    char name[PROGRAM_NAME_MAX];
    executable_name(process, name);
    if (fnmatch(executable, name, FNM_EXTMATCH) != 0)
        return false;
    host_name_program(process->id.pid, name);
    return fnmatch(program, name, FNM_EXTMATCH) == 0;
}

bool host_is_shell(const struct process *process)
{
    char name[PROGRAM_NAME_MAX];
    executable_name(process, name);
    if (!strcmp(name, "busybox")) {
        char command[COMMAND_MAX];
        read_command(process->id.pid, command);
        text_copy(name, sizeof name, basename(command));
    }
    drop_version(name);
    return recipe_lists(shells, name) || runs(process, "?(g)make", "*") ||
           runs(process, "perl*([0-9.])", "parallel");
}

bool host_is_srun(const struct process *process)
{
    char name[PROGRAM_NAME_MAX];
    executable_name(process, name);
    return !strcmp(name, "srun");
}

static const char *script_of(const char *command, const char *end)
{
    for (const char *at = command + strlen(command) + 1; at < end; at += strlen(at) + 1) {
        if (*at != '-')
            return at;
        if (text_starts_with(at, "-m") && at[2])
            return at + 2;
        if (!strcmp(at, "-c"))
            break;
        if (!strcmp(at, "-X") || !strcmp(at, "-W"))
            at += strlen(at) + 1;
    }
    return command;
}

void host_name_program(pid_t pid, char name[PROGRAM_NAME_MAX])
{
    char command[COMMAND_MAX];
    int length = read_command(pid, command);
    text_copy(name, PROGRAM_NAME_MAX, basename(command));
    if (length > 0 && (text_starts_with(name, "python") || text_starts_with(name, "perl")))
        text_copy(name, PROGRAM_NAME_MAX, basename(script_of(command, command + length)));
}

bool host_is_launcher(const struct process *process, const char *more)
{
    char executable[PROGRAM_NAME_MAX];
    char program[PROGRAM_NAME_MAX];
    executable_name(process, executable);
    host_name_program(process->id.pid, program);
    const char *names[] = { process->name, executable, program };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (recipes_have_launcher(recipes_table(), names[i]) || recipe_lists(more, names[i]))
            return true;
    }
    return false;
}

/* A read that failed counts as an empty one. */
static uint64_t hash(const char *data, int length)
{
    return text_fnv1a(data, length > 0 ? (size_t)length : 0);
}

int64_t host_fingerprint(pid_t pid)
{
    char command[COMMAND_MAX];
    return (int64_t)(hash(command, read_command(pid, command)) >> 1 | 1);
}

int64_t host_sign(pid_t pid)
{
    char place[128];
    struct process process = { 0 };
    process_read(pid, &process);
    uint32_t where = (uint32_t)hash(place, process_read_part(pid, "wchan", place, sizeof place));
    return (int64_t)(unsigned char)process.state << 32 | where;
}

/* Its variable finds a stage's processes wherever they are: in steps, or orphaned. */
bool host_is_in_stage(const struct process *process, const char *stage)
{
    char wanted[sizeof VAR_STAGE + 2 * (size_t)STAGE_MAX + 1] = VAR_STAGE "=";
    for (; *stage; stage++) /* a name may have a pattern's characters */
        text_append(wanted, sizeof wanted, "\\%c", *stage);
    return process_has_string(process->id.pid, "environ", wanted);
}

bool host_reads_own_pipe(const struct process *process)
{
    struct stat own;
    struct stat parents;
    if (stat(process_path(process->id.pid, "fd/0").text, &own) < 0 || !S_ISFIFO(own.st_mode))
        return false;
    return stat(process_path(process->parent_pid, "fd/0").text, &parents) < 0 ||
           parents.st_ino != own.st_ino;
}

/* bash keeps its script open as descriptor 255. A trap's text may end on a later line. */
bool host_script_names(pid_t bash, int signal)
{
    char pattern[128];
    text_format(pattern, sizeof pattern,
                "@(*trap[ \t]*|*([ \t}])[\"']*)[ \t]?(SIG)@(%s|%d)[ \t;\r\n]*", signal_name(signal),
                signal);
    FILE *script = fopen(process_path(bash, "fd/255").text, "re");
    char *line = NULL;
    bool found = false;
    for (size_t room = 0; script && !found && getline(&line, &room, script) > 0;) {
        bool is_comment = line[strspn(line, " \t")] == '#';
        found = !is_comment && !fnmatch(pattern, line, FNM_EXTMATCH | FNM_CASEFOLD);
    }
    free(line);
    if (script)
        fclose(script);
    return found;
}

void host_list_readers(pid_t except, struct message *answer)
{
    static struct readers readers;
    readers = (struct readers){ 0 };
    readers_scan(&readers, except);
    answer->a = readers.incomplete;
    answer->text = readers.paths;
    answer->length = (uint32_t)readers.length;
}

int host_read_process(pid_t pid, struct process *process)
{
    return process_read(pid, process);
}

bool host_is_alive(struct process_id id)
{
    return process_is_alive(id) && !exits_is_held(id.pid);
}

uint64_t host_birth_clock(void)
{
    return process_clock();
}
