/* autoresume-limit: waits until a requeued job has finished completing, and sets its time limits.
 * See wish.h.
 *
 * slurmstepd starts it as root, which only sleeps and forks: many Epilogs end all processes of the
 * job's user. Each look at the job is a child with that user's rights, and no more. */
#include <errno.h>
#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include "cluster/libslurm.h"
#include "launch/wish.h"
#include "util/clock.h"
#include "util/say.h"
#include "util/text.h"

#define PATIENCE_SECONDS 1800 /* a node that has died holds up the completion for minutes */
#define GAP_LEAST (SECOND / 4)
#define GAP_MOST (10 * SECOND)

struct order {
    uint32_t job;
    uint32_t user;
    uint32_t group;
    struct wish wish;
};

/* The second comes while slurmdbd has yet to number the job's next row. */
static bool is_passing(int error)
{
    return error == SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT || error == ESLURM_JOB_SETTING_DB_INX ||
           (error >= SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR &&
            error <= SLURMCTLD_COMMUNICATIONS_SHUTDOWN_ERROR);
}

/* The last limit that we got, and the last that we asked for. Each look shares them, since one can
 * be broken off half-way. The root side never reads them. */
static struct tries {
    uint32_t granted;
    uint32_t asked;
} * tries;

/* Slurm refuses a limit below the --time-min, so the two change together. */
static bool set_limit(uint32_t id, uint32_t minutes, uint32_t least)
{
    job_desc_msg_t change;
    slurm_init_job_desc_msg(&change);
    ID_OF(&change) = id;
    change.time_limit = minutes;
    if (least)
        change.time_min = least < minutes ? least : minutes;
    tries->asked = minutes;
    if (slurm_update_job(&change) == SLURM_SUCCESS) {
        tries->granted = minutes;
        return true;
    }
    if (is_passing(errno))
        _exit(EX_TEMPFAIL);
    return false;
}

/* With --time-min, a job may have been submitted with more than its partition or QOS allows, which
 * an update may not ask for. Those limits can be private, so the most that they allow is sought. */
static void fulfil(uint32_t id, struct wish wish)
{
    if (set_limit(id, wish.wanted, wish.least) || wish.wanted <= wish.given)
        return;
    if (!set_limit(id, wish.given + 1, wish.least)) {
        if (wish.least)
            set_limit(id, wish.given, wish.least);
        return;
    }
    for (uint32_t granted = wish.given + 1, refused = wish.wanted; refused - granted > 1;) {
        uint32_t middle = granted + (refused - granted) / 2;
        if (set_limit(id, middle, wish.least))
            granted = middle;
        else
            refused = middle;
    }
}

/* Returns EX_TEMPFAIL if it is too early to tell. */
static int look(const struct order *order)
{
    job_info_msg_t *reply;
    slurm_init(NULL);
    if (slurm_load_job(&reply, order->job, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return errno == ESLURM_INVALID_JOB_ID ? EXIT_SUCCESS : EX_TEMPFAIL;
    for (uint32_t i = 0; i < reply->record_count; i++) {
        const slurm_job_info_t *job = &reply->job_array[i];
        /* Another limit is somebody's choice, or Slurm has reset it. */
        bool is_ours = job->time_limit == tries->granted || job->time_limit == tries->asked;
        if (ID_OF(job) != order->job || !is_ours)
            continue;
        if (job->job_state & JOB_COMPLETING)
            return EX_TEMPFAIL;
        if ((job->job_state & JOB_STATE_BASE) == JOB_PENDING)
            fulfil(order->job, order->wish);
    }
    return EXIT_SUCCESS;
}

static bool become_user(const struct order *order)
{
    return setgroups(0, NULL) == 0 && setgid(order->group) == 0 && setuid(order->user) == 0;
}

/* The child is outside the job's cgroups. Having changed its uid, it cannot be traced by its user.
 */
static bool is_settled(const struct order *order)
{
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        if (geteuid() == 0 && !become_user(order))
            _exit(EXIT_FAILURE);
        prctl(PR_SET_DUMPABLE, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(look(order));
    }
    bool has_ended = child > 0 && waitpid(child, &status, 0) == child;
    return has_ended && WIFEXITED(status) && WEXITSTATUS(status) != EX_TEMPFAIL;
}

static bool read_order(int count, char **arguments, struct order *order)
{
    uint32_t *fields[] = { &order->job,        &order->user,        &order->group,
                           &order->wish.given, &order->wish.wanted, &order->wish.least };
    /* A slurmstepd that has outlived an upgrade may give no `least`. */
    size_t given = (size_t)count - 1;
    if (given > COUNT_OF(fields))
        return false;
    for (size_t i = 0; i < given; i++) {
        int64_t number;
        if (text_to_number(arguments[i + 1], UINT32_MAX, &number) < 0)
            return false;
        *fields[i] = (uint32_t)number;
    }
    return order->wish.wanted > 0;
}

int main(int count, char **arguments)
{
    struct order order = { 0 };
    if (!read_order(count, arguments, &order)) {
        say("this program is started by the Slurm plugin; use sbatch --auto-resume");
        return EX_USAGE;
    }
    if (chdir("/") < 0) /* the job's folder may be on a file system that is to be unmounted */
        return EXIT_FAILURE;
    tries = mmap(NULL, sizeof *tries, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (tries == MAP_FAILED)
        return EXIT_FAILURE;
    *tries = (struct tries){ order.wish.given, order.wish.given };
    alarm(PATIENCE_SECONDS);
    for (msec_t began = clock_now(); !is_settled(&order);)
        clock_sleep(clock_earlier(GAP_MOST, GAP_LEAST + (clock_now() - began) / 8));
    return EXIT_SUCCESS;
}
