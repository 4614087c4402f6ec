/* What the store's tests share: a scratch folder, small jobs, and child processes. */
#ifndef TESTS_STORE_SUPPORT_H
#define TESTS_STORE_SUPPORT_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "solo/solo.h"
#include "store/prune.h"
#include "store/store.h"
#include "util/text.h"

extern char dir[PATH_MAX]; /* the run's folder; it does not exist at first */
extern struct fault fault;
extern char notes[16384];
extern store_check *contents_check; /* for the stores that are opened */
extern struct readers in_use;
extern int owner_alive; /* what the hook answers; above 1, the lowest id that is alive */

int set_up(void **state);
int tear_down(void **state);
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

/* Starts over within a test. */
void start_afresh(void);

/* `name` below the run's folder, unless it is absolute. A few results last at once. */
const char *at(const char *name);
const char *below(const char *folder, const char *name);

void put(const char *name, const char *text); /* makes the folders above it */
const char *get(const char *name);            /* "" if it is missing */
bool exists(const char *name);
int count(const char *pattern);
const char *only(const char *pattern); /* the one match */
void erase(const char *name);
void edit(const char *name, const char *old, const char *new);

#define assert_has(text, part) check_has(text, part, __FILE__, __LINE__)
void check_has(const char *text, const char *part, const char *file, int line);
#define assert_ok(call) check_ok((call) == 0, __FILE__, __LINE__)
void check_ok(bool ok, const char *file, int line);

struct store *try_open_job(const struct store_job *job, const char *from);
struct store *try_open(uint32_t id, uint32_t attempt, const char *from);
struct store *open_job(uint32_t id, uint32_t attempt, const char *from);

/* Begins a save with the files `model` and `shards/0`, which both hold `text`. */
struct store_commit fill(struct store *store, int64_t step, const char *text);
struct store_commit save(struct store *store, int64_t step, const char *text);

/* As the job does once its last attempt is over. The trash is left full. */
void prune_own(struct store *store, int64_t keep);

/* Puts a line for each checkpoint that was due into `notes`. */
int run_pruning(struct prune_plan plan);

/* A whole job that saves steps 1 to `last`. */
void run_job(uint32_t id, int64_t last);

/* The same save, from a single rank outside a job. */
void save_solo(int64_t step, const char *text);

/* The text of a checkpoint that must be whole. */
const char *text_of(const char *checkpoint);

/* The step that a job would start from. */
int64_t peek(void);

/* Runs `body` in a child, where a failed assertion ends the process. */
pid_t spawn(void (*body)(int), int argument);

/* True if the child was killed, false if it succeeded; anything else fails the test. */
bool was_killed(pid_t child);
void await_success(pid_t child);

void await_file(const char *name);

/* Runs `body` in a child that permissions bind, even if the tests run as root. */
void run_unprivileged(void (*body)(int));

/* Runs `body` in a child with its own users, mounts and host name, in which the run's folder is on
 * a file system of 1 MiB. Skips the test where the kernel does not allow that. */
void run_isolated(void (*body)(int));

/* Writes to a new file until the disk is full. */
void fill_disk(const char *name);

#endif
