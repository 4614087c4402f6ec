/* Recognises Node.js by the code that a process has loaded, since names prove nothing: programs
 * set their titles, and applications bundle Node.js under their own. Runs as the job's user. */
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/edge.h"
#include "util/files.h"
#include "util/text.h"

/* Node.js, Electron, Deno and Bun all export this to their add-ons. */
#define SYMBOL "napi_module_register"

/* For a build that exports nothing. */
#define MESSAGE "Waiting for the debugger to disconnect"

/* A JavaScript engine has much more code than this, so most libraries need not be opened. */
#define ENGINE_MIN (8UL << 20)

static bool read_at(int fd, void *out, size_t size, uint64_t offset)
{
    return pread(fd, out, size, (off_t)offset) == (ssize_t)size;
}

static bool find_section(int fd, const char *wanted, ElfW(Shdr) * section)
{
    ElfW(Ehdr) file;
    ElfW(Shdr) names;
    if (!read_at(fd, &file, sizeof file, 0) || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 ||
        !read_at(fd, &names, sizeof names, file.e_shoff + file.e_shstrndx * sizeof names))
        return false;
    for (size_t i = 0; i < file.e_shnum; i++) {
        char name[16] = "";
        if (read_at(fd, section, sizeof *section, file.e_shoff + i * sizeof *section) &&
            read_at(fd, name, sizeof name - 1, names.sh_offset + section->sh_name) &&
            !strcmp(name, wanted))
            return true;
    }
    return false;
}

static bool section_has(const char *path, const char *name, const char *text)
{
    static char block[1 << 18];
    ElfW(Shdr) section;
    size_t length = strlen(text);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool more = fd >= 0 && find_section(fd, name, &section);
    bool found = false;
    for (uint64_t at = 0; more && !found && at < section.sh_size; at += sizeof block - length) {
        size_t size = section.sh_size - at < sizeof block ? section.sh_size - at : sizeof block;
        more = read_at(fd, block, size, section.sh_offset + at);
        found = more && memmem(block, size, text, length);
    }
    files_close(fd);
    return found;
}

/* `line` is from /proc/PID/maps. */
static bool maps_engine(pid_t pid, char *line)
{
    char inside[PATH_MAX];
    char *rest;
    unsigned long start = strtoul(line, &rest, 16);
    unsigned long end = strtoul(rest + 1, &rest, 16);
    char *path = strchr(rest, '/');
    if (!path || !text_starts_with(rest, " r-x") || end - start < ENGINE_MIN)
        return false;
    path[strcspn(path, "\n")] = '\0';
    /* The path is the container's, or ours after a chroot. An upgrade leaves only the name. */
    text_format(inside, sizeof inside, "%s%s", process_path(pid, "root").text, path);
    return strstr(path, "/libnode.so") || section_has(inside, ".dynstr", SYMBOL) ||
           (access(inside, F_OK) < 0 && section_has(path, ".dynstr", SYMBOL));
}

static bool has_mapped_engine(pid_t pid)
{
    FILE *maps = fopen(process_path(pid, "maps").text, "re");
    char *line = NULL;
    size_t size = 0;
    bool found = false;
    while (maps && !found && getline(&line, &size, maps) > 0)
        found = maps_engine(pid, line);
    free(line);
    if (maps)
        fclose(maps);
    return found;
}

bool node_is_in(pid_t pid)
{
    struct process_path executable = process_path(pid, "exe");
    return section_has(executable.text, ".dynstr", SYMBOL) || has_mapped_engine(pid) ||
           section_has(executable.text, ".rodata", MESSAGE);
}
