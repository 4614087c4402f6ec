/* Asks git about the job's code. Runs as the job's user. */
#include "coordinator/files/git.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch/job_programs.h"
#include "process/child.h"
#include "util/duration.h"
#include "util/files.h"
#include "util/text.h"

#define PATIENCE (20 * SECOND)
#define PIECE 16384

struct git {
    char path[PATH_MAX];
    const char *dir;
    struct job_environment environment;
    msec_t deadline;
};

struct answer {
    char start[128];
    int64_t hash; /* 0 if it is empty */
};

/* Most jobs outside a repository so start no process. */
static bool is_in_repository(const char *dir)
{
    char above[PATH_MAX];
    char mark[PATH_MAX];
    if (!realpath(dir, above))
        return false;
    for (char *end = strchr(above, '\0'); end; end = strrchr(above, '/')) {
        *end = '\0';
        if (files_join(mark, above, ".git") == 0 && access(mark, F_OK) == 0)
            return true;
    }
    return false;
}

/* Fills it unless the output ends, so that the hash does not depend on how that was written. */
static ssize_t read_piece(const struct child *child, char *piece, msec_t deadline)
{
    size_t used = 0;
    for (ssize_t got = 1; got > 0 && used < PIECE; used += (size_t)got) {
        errno = ETIMEDOUT;
        got = clock_now() < deadline ? child_read(child, piece + used, PIECE - used, deadline) : -1;
        if (got < 0)
            return -1;
    }
    return (ssize_t)used;
}

static int read_answer(const struct child *child, msec_t deadline, struct answer *answer)
{
    char piece[PIECE];
    ssize_t length;
    *answer = (struct answer){ 0 };
    while ((length = read_piece(child, piece, deadline)) > 0) {
        int64_t both[] = { answer->hash, text_hash(piece, (size_t)length) };
        if (!answer->hash)
            text_format(answer->start, sizeof answer->start, "%.*s", (int)length, piece);
        answer->hash = text_hash((const char *)both, sizeof both);
    }
    return (int)length;
}

static int explain(int errors, struct fault *fault)
{
    char line[256] = "";
    if (pread(errors, line, sizeof line - 1, 0) <= 0)
        return fault_set(fault, EIO, "git failed");
    return fault_set(fault, EIO, "git says: %.*s", (int)strcspn(line, "\n"), line);
}

static int finish(const struct git *git, const struct child *child, int errors,
                  struct answer *answer, struct fault *fault)
{
    bool has_ended = read_answer(child, git->deadline, answer) == 0;
    int status = child_end(child, has_ended ? git->deadline : 0);
    if (status == 0 && has_ended)
        return 1;
    if (clock_now() >= git->deadline)
        return fault_set(fault, ETIMEDOUT, "git did not answer within %s",
                         duration_show(PATIENCE).text);
    bool is_quiet_no = status == W_EXITCODE(1, 0) && lseek(errors, 0, SEEK_END) == 0;
    return is_quiet_no ? 0 : explain(errors, fault);
}

/* These settings keep git from writing the index, starting a monitor, or fetching. */
static int ask(const struct git *git, const char *const *question, struct answer *answer,
               struct fault *fault)
{
    const char *words[24] = { git->path,
                              "-C",
                              git->dir,
                              "-c",
                              "diff.autoRefreshIndex=false",
                              "-c",
                              "core.fsmonitor=",
                              "-c",
                              "protocol.allow=never" };
    size_t count = 0;
    while (words[count])
        count++;
    while (*question)
        words[count++] = *question++;
    struct child child;
    struct spawn spawn = { .arguments = (char *const *)words,
                           .variables = git->environment.variables,
                           .errors = memfd_create("errors", MFD_CLOEXEC),
                           .own_group = true };
    int result = spawn.errors >= 0 && child_start(&child, spawn) == 0
                     ? finish(git, &child, spawn.errors, answer, fault)
                     : fault_errno(fault, "cannot run %s", git->path);
    files_close(spawn.errors);
    return result;
}

/* Unlike `git diff` and `git status`, diff-index never takes the index's lock. A file that was only
 * touched adds nothing to its patch, and a binary one adds its hash. */
static int describe(const struct git *git, struct code *code, struct fault *fault)
{
    struct answer head = { 0 };
    struct answer patch = { 0 };
    int found = ask(git, (const char *[]){ "rev-parse", "--quiet", "--verify", "HEAD", NULL },
                    &head, fault);
    head.start[strspn(head.start, "0123456789abcdef")] = '\0';
    if (found <= 0 || !*head.start)
        return found < 0 ? -1 : 0;
    found = ask(git,
                (const char *[]){ "diff-index", "--patch", "--full-index", "--no-ext-diff",
                                  "--no-textconv", "--submodule=diff",
                                  "--ignore-submodules=untracked", head.start, "--", NULL },
                &patch, fault);
    if (found <= 0)
        return found;
    text_copy(code->commit, sizeof code->commit, head.start);
    code->uncommitted = patch.hash;
    return 1;
}

int git_describe(const char *dir, struct code *code, struct fault *fault)
{
    struct git git = { .dir = dir, .deadline = clock_now() + PATIENCE };
    if (!is_in_repository(dir) || !job_programs_find("git", git.path))
        return 0;
    job_environment_begin(&git.environment);
    job_environment_add(&git.environment, "GIT_OPTIONAL_LOCKS", "0");
    int result = describe(&git, code, fault);
    job_environment_free(&git.environment);
    return result;
}
