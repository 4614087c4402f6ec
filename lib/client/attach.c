/* Makes and frees handles. Runs in the user's program. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/identity.h"
#include "client/nearest.h"
#include "client/run.h"
#include "protocol/claim.h"
#include "protocol/variables.h"
#include "util/files.h"
#include "util/fresh.h"
#include "util/text.h"

#define SIGHT_PATIENCE (3 * SECOND)

/* Every live handle, so that a forked child can let go of them all. */
static autoresume_t *handles;
static atomic_flag handles_locked = ATOMIC_FLAG_INIT;

static void lock_handles(void)
{
    while (atomic_flag_test_and_set(&handles_locked))
        sched_yield();
}

static void unlock_handles(void)
{
    atomic_flag_clear(&handles_locked);
}

static void let_go(autoresume_t *run)
{
    run_go_alone(run);
    devices_let_go(&run->devices);
    if (run->page != &run->own_page) {
        atomic_store(&run->own_page.limit, atomic_load(&run->page->limit));
        page_unmap(run->page);
        run->page = &run->own_page;
    }
}

/* A data loader's worker must neither answer for the rank, nor keep its socket open. */
static void disown_handles(void)
{
    for (autoresume_t *run = handles; run; run = run->next) {
        let_go(run);
        atomic_store(&run->background.state, BACKGROUND_NONE);
        run->inert = true;
        run->state = RUN_TRAINING;
    }
    unlock_handles();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(lock_handles, unlock_handles, disown_handles);
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static int set_dir(autoresume_t *run, const char *dir)
{
    char here[PATH_MAX];
    if (*dir == '/' ? text_copy(run->dir, sizeof run->dir, dir) < 0
                    : !getcwd(here, sizeof here) || files_join(run->dir, here, dir) < 0)
        return fault_errno(run_fault(), "cannot use the folder %.200s", dir);
    return 0;
}

/* A network file system may take a moment to show a folder that another node made. */
static int check_sight(const autoresume_t *run, const char *staging)
{
    msec_t end = clock_now() + SIGHT_PATIENCE;
    for (fresh_path(staging); access(staging, W_OK) < 0; fresh_path(staging)) {
        if (errno != ENOENT || clock_now() >= end)
            return fault_set(run_fault(), errno,
                             "rank %d cannot write in the job's folder %s (%s). In a container, "
                             "bind that folder at the same path; otherwise put --ckpt-dir on a "
                             "file system that all nodes share",
                             run->rank, run->dir, strerror(errno));
        clock_sleep(SECOND / 10);
    }
    return 0;
}

static int accept_place(autoresume_t *run, const struct message *reply, int page_fd)
{
    struct page *page = page_map(page_fd);
    if (!page)
        return fault_errno(run_fault(), "cannot map the page from the job's agent");
    run->page = page;
    run->early_polls = DEVICES_EARLY_POLLS;
    run->latest_step = reply->step;
    text_copy(run->dir, sizeof run->dir, message_field(reply, 0));
    text_copy(run->latest, sizeof run->latest, message_field(reply, 1));
    fresh_path(run->latest);
    return check_sight(run, message_field(reply, 2));
}

static int join_job(autoresume_t *run, const char *socket)
{
    struct fields room;
    struct message request = { .type = MSG_ATTACH, .a = run->rank, .b = run->world_size };
    message_add(&request, &room, "%s", variable(VAR_STAGE) ? getenv(VAR_STAGE) : "");
    message_add(&request, &room, "%s", run->dir);

    int page_fd;
    run->socket = nearest_connect(socket);
    if (run->socket < 0 || local_call(run->socket, &request, &run->reply, &page_fd) < 0)
        return fault_set(run_fault(), errno,
                         "cannot reach the job's agent (%s). Start ranks on other nodes through "
                         "srun, and give containers the host's network and your own user; or unset "
                         "%s to run unprotected",
                         strerror(errno), VAR_SOCKET);

    const struct message *reply = &run->reply.message;
    run->rank = (int)reply->a;
    run->world_size = (int)reply->b;
    run->inert = reply->type == MSG_NOT_A_RANK;
    int result = 0;
    if (reply->type == MSG_ATTACHED)
        result = accept_place(run, reply, page_fd);
    else if (reply->type == MSG_REFUSED)
        result = fault_set(run_fault(), EBUSY, "%s", message_field(reply, 0));
    else
        run_go_alone(run);
    files_close(page_fd);
    return result;
}

/* In a job that has lost its coordinator. */
static int choose_in_job(autoresume_t *run, const char *folder)
{
    char dir[PATH_MAX];
    const char *run_id = variable(VAR_RUN_ID);
    const char *job = variable("SLURM_JOB_ID");
    text_copy(dir, sizeof dir, run->dir);
    if (set_dir(run, folder) < 0)
        return -1;
    if (!run_id)
        return 0;
    struct claim first;
    if (claim_read(run->dir, run_id, &first) < 0)
        return *dir ? fault_errno(run_fault(), "cannot read whose folder %s is", run->dir) : 0;
    struct claimant claimant = { .folder = run->dir,
                                 .dir = *dir ? dir : run->dir,
                                 .job = job ? strtoll(job, NULL, 10) : 0,
                                 .since = first.path ? first.since : clock_wall() / SECOND };
    struct claim own = claim_make(&claimant);
    if (!first.path)
        claim_write(run->dir, run_id, &own); /* a folder that refuses this holds no run either */
    if (!first.path || !*dir || claim_is_same(&first, &own))
        return 0;
    /* With nobody who knows how the runs before it ended, only its very name is evidence. */
    char name[CLAIM_NAME_MAX];
    claim_name_further(&claimant, name);
    if (text_append(run->dir, sizeof run->dir, "/%s", name) < 0)
        return fault_errno(run_fault(), "cannot use the folder %.200s", dir);
    return 0;
}

static int set_up(autoresume_t *run, const struct autoresume_options *options)
{
    const char *socket = variable(VAR_SOCKET);
    struct identity identity;
    if (identity_find(&identity, options, socket != NULL, run_fault()) < 0 ||
        devices_init(&run->devices, run_fault()) < 0)
        return -1;
    run->rank = identity.rank;
    run->world_size = identity.world_size;
    if (options->dir && *options->dir && set_dir(run, options->dir) < 0)
        return -1;
    if (socket && join_job(run, socket) < 0)
        return -1;

    bool alone = run->socket < 0;
    const char *dir = variable(VAR_DIR);
    if (alone && dir && choose_in_job(run, dir) < 0)
        return -1;
    if (!*run->dir && set_dir(run, DEFAULT_LOCAL_DIR) < 0)
        return -1;
    run->solo = solo_create(run->dir, run->rank, run->world_size);
    if (!run->solo)
        return fault_errno(run_fault(), "cannot attach");
    int found = alone ? solo_latest(run->solo, run->latest, &run->latest_step, run_fault()) : 1;
    if (found == 0)
        *run->latest = '\0';
    return found < 0 ? -1 : 0;
}

autoresume_t *autoresume_attach(const struct autoresume_options *options)
{
    static const struct autoresume_options defaults;
    autoresume_t *run = calloc(1, sizeof *run);
    if (!run) {
        fault_errno(run_fault(), "cannot attach");
        return NULL;
    }
    run->page = &run->own_page;
    run->socket = -1;
    lock_handles();
    run->next = handles;
    handles = run;
    unlock_handles();

    if (set_up(run, options ? options : &defaults) == 0)
        return run;
    autoresume_detach(run);
    return NULL;
}

void autoresume_detach(autoresume_t *run)
{
    if (!run)
        return;
    int error = errno;
    background_collect(run, true);
    autoresume_abort(run, "it detached without committing");
    lock_handles();
    autoresume_t **place = &handles;
    while (*place != run)
        place = &(*place)->next;
    *place = run->next;
    let_go(run);
    unlock_handles();
    solo_destroy(run->solo);
    free(run);
    errno = error;
}
