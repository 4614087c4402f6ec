/* What the store's tests share. */
#include "support.h"

#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "store/base/tree.h"
#include "store/internal.h"
#include "tap.h"
#include "util/files.h"

#define NOBODY 65534
#define CANNOT_ISOLATE 77
#define CHILD_SECONDS 120

char dir[PATH_MAX];
struct fault fault;
char notes[16384];
int owner_alive;
store_check *contents_check;
struct readers in_use;

static char scratch[PATH_MAX];

int set_up(void **state)
{
    (void)state;
    char pattern[PATH_MAX];
    const char *temporary = getenv("TMPDIR");
    files_join(pattern, temporary ? temporary : "/tmp", "store-test-XXXXXX");
    if (!mkdtemp(pattern) || !realpath(pattern, scratch))
        return -1;
    notes[0] = fault.text[0] = '\0';
    owner_alive = 0;
    contents_check = NULL;
    in_use = (struct readers){ 0 };
    tap_reset();
    return files_join(dir, scratch, "it's a \"rún\" $1");
}

int tear_down(void **state)
{
    (void)state;
    tap_reset();
    return tree_remove(AT_FDCWD, scratch);
}

void start_afresh(void)
{
    assert_int_equal(tear_down(NULL), 0);
    assert_int_equal(set_up(NULL), 0);
}

const char *below(const char *folder, const char *name)
{
    static char paths[32][PATH_MAX];
    static size_t next;
    char path[PATH_MAX];
    assert_int_equal(files_join(path, folder, name), 0);
    return memcpy(paths[next++ % COUNT_OF(paths)], path, sizeof path);
}

const char *at(const char *name)
{
    if (text_starts_with(name, "../"))
        return below(scratch, name + 3);
    return name[0] == '/' ? name : below(dir, name);
}

void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    text_copy(path, sizeof path, at(name));
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(path, F_OK) < 0)
            mkdir(path, 0777);
        *slash = '/';
    }
    assert_int_equal(tree_write(AT_FDCWD, path, text, strlen(text), false), 0);
}

const char *get(const char *name)
{
    static char texts[4][8192];
    static size_t next;
    char *text = texts[next++ % COUNT_OF(texts)];
    return files_read_start(at(name), text, sizeof texts[0]) < 0 ? "" : text;
}

bool exists(const char *name)
{
    return tree_has(AT_FDCWD, at(name));
}

int count(const char *pattern)
{
    glob_t matches = { 0 };
    glob(at(pattern), 0, NULL, &matches);
    int found = (int)matches.gl_pathc;
    globfree(&matches);
    return found;
}

const char *only(const char *pattern)
{
    glob_t matches = { 0 };
    assert_int_equal(glob(at(pattern), 0, NULL, &matches), 0);
    assert_int_equal(matches.gl_pathc, 1);
    const char *path = below("/", matches.gl_pathv[0] + 1);
    globfree(&matches);
    return path;
}

void erase(const char *name)
{
    assert_true(exists(name));
    assert_int_equal(tree_remove(AT_FDCWD, at(name)), 0);
}

void edit(const char *name, const char *old, const char *new)
{
    char changed[8192];
    const char *text = get(name);
    const char *place = strstr(text, old);
    assert_non_null(place);
    text_format(changed, sizeof changed, "%.*s%s%s", (int)(place - text), text, new,
                place + strlen(old));
    put(name, changed);
}

void check_has(const char *text, const char *part, const char *file, int line)
{
    if (strstr(text, part))
        return;
    print_error("%s:%d: \"%s\" lacks \"%s\"\n", file, line, text, part);
    _fail(file, line);
}

void check_ok(bool ok, const char *file, int line)
{
    if (ok)
        return;
    print_error("%s:%d: %s\n", file, line, fault.text);
    _fail(file, line);
}

static int is_alive(void *context, const struct store_job *owner, struct fault *why)
{
    (void)context;
    if (owner_alive < 0)
        return fault_set(why, ETIMEDOUT, "the controller is down");
    return owner_alive == 1 || (owner_alive > 1 && owner->id >= (uint32_t)owner_alive);
}

static void take_note(void *context, const char *line)
{
    (void)context;
    text_append(notes, sizeof notes, "%s\n", line);
}

struct store *try_open_job(const struct store_job *job, const char *from)
{
    return store_open(dir, from, job,
                      &(struct store_hooks){ is_alive, take_note, NULL, contents_check }, &fault);
}

struct store *try_open(uint32_t id, uint32_t attempt, const char *from)
{
    return try_open_job(&(struct store_job){ .cluster = "test", .id = id, .attempt = attempt },
                        from);
}

struct store *open_job(uint32_t id, uint32_t attempt, const char *from)
{
    struct store *store = try_open(id, attempt, from);
    assert_ok(!store);
    return store;
}

static void put_files(const char *folder, const char *text)
{
    put(below(folder, "model"), text);
    put(below(folder, "shards/0"), text);
}

struct store_commit fill(struct store *store, int64_t step, const char *text)
{
    static uint32_t saves;
    char folder[PATH_MAX];
    assert_ok(store_begin(store, ++saves, folder, &fault));
    put_files(folder, text);
    return (struct store_commit){ .save = saves, .step = step, .ranks = 1 };
}

struct store_commit save(struct store *store, int64_t step, const char *text)
{
    struct store_commit commit = fill(store, step, text);
    assert_ok(store_commit(store, &commit, &fault));
    store_write_state(store, &fault);
    return commit;
}

static void find_readers(void *context, struct readers *readers)
{
    (void)context;
    struct readers all = { 0 };
    *readers = in_use;
    readers_scan(&all, 0);
    /* Other tests run beside this one, some with mounts of their own. */
    for (const char *path = NULL; (path = readers_next(&all, path));) {
        if (text_starts_with(path, scratch))
            readers_add(readers, path);
    }
}

static void note_result(void *context, const struct prune_result *result)
{
    (void)context;
    if (result->fate >= PRUNE_SPARED)
        text_append(notes, sizeof notes, "%d: %s\n", (int)result->step,
                    result->fate == PRUNE_DELETED ? "deleted" : result->why);
}

int run_pruning(struct prune_plan plan)
{
    plan.dir = plan.dir ? plan.dir : dir;
    plan.find_readers = find_readers;
    plan.report = note_result;
    return prune_folder(&plan, &fault);
}

void prune_own(struct store *store, int64_t keep)
{
    run_pruning((struct prune_plan){ .dir = store->dir,
                                     .keep = keep,
                                     .job = &store->job,
                                     .job_is_over = true,
                                     .token = store_token(store) });
}

void run_job(uint32_t id, int64_t last)
{
    struct store *store = open_job(id, 0, "latest");
    for (int64_t step = 1; step <= last; step++)
        save(store, step, "old");
    store_close(store);
}

void save_solo(int64_t step, const char *text)
{
    char path[PATH_MAX];
    struct solo *solo = solo_create(dir, 0, 1);
    assert_ok(solo_begin(solo, step, NULL, path, &fault));
    put_files(path, text);
    assert_ok(solo_commit(solo, path, &fault));
    solo_destroy(solo);
}

const char *text_of(const char *checkpoint)
{
    const char *text = get(below(at(checkpoint), "model"));
    assert_string_not_equal(text, "");
    assert_string_equal(get(below(at(checkpoint), "shards/0")), text);
    return text;
}

int64_t peek(void)
{
    struct store_checkpoint latest;
    assert_ok(store_peek(dir, &latest, &fault));
    return latest.step;
}

pid_t spawn(void (*body)(int), int argument)
{
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child > 0)
        return child;
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    signal(SIGSEGV, SIG_DFL);
    alarm(CHILD_SECONDS);
    body(argument);
    _exit(0);
}

bool was_killed(pid_t child)
{
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        return true;
    if (WIFEXITED(status) && WEXITSTATUS(status) == CANNOT_ISOLATE) {
        print_message("this kernel does not let us make user and mount namespaces\n");
        skip();
    }
    assert_int_equal(status, 0);
    return false;
}

void await_success(pid_t child)
{
    assert_false(was_killed(child));
}

void await_file(const char *name)
{
    msec_t deadline = clock_now() + MINUTE;
    while (count(name) == 0) {
        assert_true(clock_now() < deadline);
        clock_sleep(2);
    }
}

static void (*wrapped_body)(int);

static void drop_root(int argument)
{
    if (geteuid() == 0) {
        assert_int_equal(chown(scratch, NOBODY, NOBODY), 0);
        assert_int_equal(setgroups(0, NULL) | setgid(NOBODY) | setuid(NOBODY), 0);
        prctl(PR_SET_DUMPABLE, 1);
    }
    wrapped_body(argument);
}

void run_unprivileged(void (*body)(int))
{
    wrapped_body = body;
    await_success(spawn(drop_root, 0));
}

static int set_proc(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    int result = fd < 0 ? -1 : files_write_all(fd, text, strlen(text));
    files_close(fd);
    return result;
}

static void isolate(int argument)
{
    char users[32];
    char groups[32];
    text_format(users, sizeof users, "0 %u 1", geteuid());
    text_format(groups, sizeof groups, "0 %u 1", getegid());
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWUTS) < 0 ||
        set_proc("/proc/self/setgroups", "deny") < 0 || set_proc("/proc/self/uid_map", users) < 0 ||
        set_proc("/proc/self/gid_map", groups) < 0 ||
        mount("tmpfs", scratch, "tmpfs", 0, "size=1m") < 0)
        _exit(CANNOT_ISOLATE);
    wrapped_body(argument);
}

void run_isolated(void (*body)(int))
{
    wrapped_body = body;
    await_success(spawn(isolate, 0));
}

void fill_disk(const char *name)
{
    static const char block[4096];
    int fd = open(at(name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    assert_true(fd >= 0);
    while (files_write_all(fd, block, sizeof block) == 0)
        continue;
    assert_int_equal(errno, ENOSPC);
    close(fd);
}
