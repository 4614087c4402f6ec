/* Tells what kind of program a process runs. Runs as the job's user. */
#include "agent/programs.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "util/files.h"
#include "util/text.h"

#define COMMAND_MAX 8192

static const char shells[] = "sh bash dash ash zsh ksh mksh pdksh oksh yash csh tcsh bsd-csh fish "
                             "bash-static";

static const char launchers[] =
    "srun autoresume timeout time env nice nohup stdbuf xargs flock "
    "torchrun torch.distributed.run torch.distributed.launch "
    "accelerate accelerate-launch accelerate.commands.launch accelerate.commands.accelerate_cli "
    "deepspeed ds deepspeed.launcher.launch deepspeed.launcher.runner horovodrun "
    "apptainer singularity starter starter-suid appinit sinit squashfuse squashfuse_ll "
    "fuse-overlayfs fuse2fs "
    "mpirun mpiexec mpirun.openmpi mpiexec.openmpi mpirun.mpich mpiexec.mpich mpiexec.hydra "
    "orterun orted prterun prte prted hydra_pmi_proxy hydra_bstrap_proxy "
    "uv uvx conda mamba micromamba pixi poetry "
    "dd rsync tee nvidia-smi pt_data_worker";

static bool is_listed(const char *name, const char *list)
{
    size_t length = strlen(name);
    for (const char *at = list; *(at += strspn(at, " ")); at += strcspn(at, " ")) {
        if (strcspn(at, " ") == length && !strncmp(at, name, length))
            return true;
    }
    return false;
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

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
    char link[64];
    char path[PATH_MAX];
    text_format(link, sizeof link, "/proc/%d/exe", process->id.pid);
    ssize_t length = readlink(link, path, sizeof path - 1);
    path[length > 0 ? length : 0] = '\0';
    if (text_ends_with(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    text_copy(name, PROGRAM_NAME_MAX, *path ? last_part(path) : process->name);
}

static int read_command(pid_t pid, char command[COMMAND_MAX])
{
    char path[64];
    text_format(path, sizeof path, "/proc/%d/cmdline", pid);
    *command = '\0';
    return files_read_start(path, command, COMMAND_MAX);
}

bool names_match(const struct process *process, const char *executable, const char *program)
{
    char name[PROGRAM_NAME_MAX];
    executable_name(process, name);
    if (fnmatch(executable, name, FNM_EXTMATCH) != 0)
        return false;
    names_program(process->id.pid, name);
    return fnmatch(program, name, FNM_EXTMATCH) == 0;
}

bool names_is_shell(const struct process *process)
{
    char name[PROGRAM_NAME_MAX];
    executable_name(process, name);
    if (!strcmp(name, "busybox")) {
        char command[COMMAND_MAX];
        read_command(process->id.pid, command);
        text_copy(name, sizeof name, last_part(command));
    }
    drop_version(name);
    return is_listed(name, shells) || names_match(process, NAMES_MAKE, "*") ||
           names_match(process, NAMES_PERL, "parallel");
}

bool names_is_srun(const struct process *process)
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

void names_program(pid_t pid, char name[PROGRAM_NAME_MAX])
{
    char command[COMMAND_MAX];
    int length = read_command(pid, command);
    text_copy(name, PROGRAM_NAME_MAX, last_part(command));
    if (length > 0 && (text_starts_with(name, "python") || text_starts_with(name, "perl")))
        text_copy(name, PROGRAM_NAME_MAX, last_part(script_of(command, command + length)));
}

bool names_is_launcher(const struct process *process, const char *more)
{
    char executable[PROGRAM_NAME_MAX];
    char program[PROGRAM_NAME_MAX];
    executable_name(process, executable);
    names_program(process->id.pid, program);
    const char *names[] = { process->name, executable, program };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (is_listed(names[i], launchers) || is_listed(names[i], more))
            return true;
    }
    return false;
}

/* A read that failed counts as an empty one. */
static uint64_t hash(const char *data, int length)
{
    return text_fnv1a(data, length > 0 ? (size_t)length : 0);
}

int64_t names_fingerprint(pid_t pid)
{
    char command[COMMAND_MAX];
    return (int64_t)(hash(command, read_command(pid, command)) >> 1 | 1);
}

int64_t names_sign(pid_t pid)
{
    char path[64];
    char place[128];
    struct process process = { 0 };
    process_read(pid, &process);
    text_format(path, sizeof path, "/proc/%d/wchan", pid);
    uint32_t where = (uint32_t)hash(place, files_read_start(path, place, sizeof place));
    return (int64_t)(unsigned char)process.state << 32 | where;
}
