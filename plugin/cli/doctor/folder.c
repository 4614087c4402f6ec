/* Tries the folder that checkpoints would go to, with the user's own rights. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "cli/doctor/doctor.h"
#include "config/folder.h"
#include "store/record.h"
#include "util/files.h"
#include "util/text.h"

#define ZFS_MAGIC 0x2fc12fc1
#define ROOM_WANTED ((int64_t)1 << 30)
#define ELSEWHERE "give --ckpt-dir, or the site's ckpt-dir, a folder "

/* Goes up to the nearest part that is there, in which a job would make the rest. */
static void climb(char *path)
{
    while (access(path, F_OK) < 0 && errno == ENOENT && path[1]) {
        char *slash = strrchr(path, '/');
        slash[slash == path] = '\0';
    }
}

/* What a commit does. Object stores that are mounted as folders often lack the last two. */
static const char *rehearse(int dir)
{
    int fd = openat(dir, "file", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool written = fd >= 0 && files_write_all(fd, "x", 1) == 0 && fsync(fd) == 0;
    files_close(fd);
    if (!written)
        return "write a file";
    if (mkdirat(dir, "old", 0700) < 0 || renameat(dir, "old", dir, "new") < 0)
        return "rename a folder";
    return symlinkat("new", dir, "link") < 0 ? "make a link" : NULL;
}

static bool try_writing(struct exam *exam, const char *base)
{
    char trial[PATH_MAX];
    files_join(trial, base, ".autoresume-doctor-XXXXXX");
    int dir = mkdtemp(trial) ? open(trial, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    const char *failed = dir < 0 ? "make a folder" : rehearse(dir);
    if (failed)
        finding(exam, LEVEL_PROBLEM, ELSEWHERE "where that works, or mend its rights or quota",
                "cannot %s in %s: %s", failed, base, strerror(errno));
    if (dir >= 0) {
        unlinkat(dir, "file", 0);
        unlinkat(dir, "link", 0);
        unlinkat(dir, "old", AT_REMOVEDIR);
        unlinkat(dir, "new", AT_REMOVEDIR);
        close(dir);
        rmdir(trial);
    }
    return !failed;
}

/* Returns the size of the run's last checkpoint, or 0. */
static int64_t recall(struct exam *exam, const char *dir)
{
    char path[PATH_MAX];
    json_object *memory = NULL;
    if (files_join(path, dir, ".autoresume/memory.json") < 0 ||
        record_read(AT_FDCWD, path, &memory) != RECORD_GOOD) {
        json_object_put(memory);
        return 0;
    }
    exam->save_time = record_number(memory, "save_ms", 0);
    int64_t bytes = record_number(memory, "save_bytes", 0);
    json_object_put(memory);
    return bytes;
}

static bool is_local(const struct statfs *system)
{
    static const uint32_t kinds[] = { EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                      OVERLAYFS_SUPER_MAGIC, ZFS_MAGIC };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if ((uint32_t)system->f_type == kinds[i])
            return true;
    }
    return false;
}

static bool has_many_nodes(const struct exam *exam)
{
    const char *at = exam->partitions;
    for (struct line line; lines_next(&at, &line);) {
        if (strtol(lines_word(line.text, "TotalNodes").text, NULL, 10) > 1)
            return true;
    }
    return false;
}

static void look_at_system(struct exam *exam, const char *base, int64_t save_bytes)
{
    struct statfs system;
    if (statfs(base, &system) < 0) {
        finding(exam, LEVEL_PROBLEM, ELSEWHERE "that all users can reach, or mount this one",
                "%s: %s", base, strerror(errno));
        return;
    }
    int64_t room = (int64_t)(system.f_bavail * (uint64_t)system.f_bsize);
    bool counts = system.f_blocks > 0; /* some file systems give no figures */
    unsigned before = findings_bad(exam);
    if (system.f_type == TMPFS_MAGIC)
        finding(exam, LEVEL_WARNING, ELSEWHERE "on a disk that all nodes share",
                "%s is in this machine's memory", base);
    else if (is_local(&system) && has_many_nodes(exam))
        finding(exam, LEVEL_WARNING,
                ELSEWHERE "that all nodes share, unless this machine serves this one to them",
                "%s is on this machine's own disk, where an attempt on another node would not find "
                "the checkpoints",
                base);
    if (counts && room < save_bytes)
        finding(exam, LEVEL_PROBLEM, "free some space there",
                "%s has %s free, and the run's last checkpoint took %s", base, text_size(room).text,
                text_size(save_bytes).text);
    else if (counts && room < ROOM_WANTED)
        finding(exam, LEVEL_WARNING, "free some space there", "%s has only %s free", base,
                text_size(room).text);
    if (findings_bad(exam) == before)
        finding(exam, LEVEL_OK, NULL, "%s has %s free", base, text_size(room).text);
}

/* Of a pattern such as /scratch/%u/run, a user who owns nothing can judge only /scratch. */
static void look_as_stranger(struct exam *exam, const char *pattern)
{
    char base[VALUE_MAX];
    text_copy(base, sizeof base, pattern);
    base[strcspn(base, "%")] = '\0';
    char *slash = strrchr(base, '/');
    if (*base == '/' && strchr(pattern, '%'))
        slash[slash == base] = '\0';
    if (*base == '/')
        look_at_system(exam, base, 0);
    finding(exam, LEVEL_SKIPPED, "add --user=NAME", "whether users can write %s is not tried",
            pattern);
}

static void look_at_pattern(struct exam *exam, const char *pattern)
{
    char here[PATH_MAX];
    char dir[VALUE_MAX];
    char common[VALUE_MAX];
    struct fault fault;
    struct folder_job job = { .name = "job", .work_dir = getcwd(here, sizeof here) ? here : "/" };
    folder_find_user(&job);
    bool in_roots_place = exam->for_root && !exam->dir && !strchr("/~", *pattern);
    if (exam->as_stranger) {
        look_as_stranger(exam, pattern);
    } else if (in_roots_place && access(".", W_OK) < 0) {
        finding(exam, LEVEL_SKIPPED, "add a folder that the user submits from",
                "%s is made where a job is submitted, and this user cannot write here", pattern);
    } else if (value_folder(pattern, dir, &fault) < 0 ||
               folder_expand(pattern, &job, dir, common, &fault) < 0) {
        finding(exam, LEVEL_PROBLEM, ELSEWHERE "of another name", "%.80s: %s", pattern, fault.text);
    } else {
        int64_t save_bytes = recall(exam, dir);
        climb(dir);
        if (try_writing(exam, dir))
            look_at_system(exam, dir, save_bytes);
    }
}

void check_folder(struct exam *exam)
{
    struct policy policy;
    policy_resolve(&policy, &exam->site, "", "");
    look_at_pattern(exam, exam->dir ? exam->dir : policy.defaults.dir);
    for (size_t i = 0; !exam->dir && i < exam->site.rule_count; i++) {
        const struct site_rule *rule = &exam->site.rules[i];
        if (rule->scope == SCOPE_PARTITION && !rule->is_limit && rule->id == OPTION_DIR)
            look_at_pattern(exam, rule->value);
    }
}
