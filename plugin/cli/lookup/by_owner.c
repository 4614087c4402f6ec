/* Sorts job ids and folders by their owners. This may run as root, so it learns an owner only from
 * Slurm or from stat(), and opens nothing of a user's. */
#include "cli/lookup/by_owner.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/base/vector.h"
#include "cli/lookup/as_user.h"
#include "cli/lookup/locate.h"
#include "process/caller.h"
#include "store/base/names.h"
#include "util/files.h"
#include "util/text.h"

#define NO_GROUP 65534

struct item {
    uid_t uid;
    gid_t gid;
    size_t place;
    char name[PATH_MAX];
};

static int by_uid(const void *left, const void *right)
{
    const struct item *a = left;
    const struct item *b = right;
    return a->uid != b->uid ? COMPARE(a->uid, b->uid) : COMPARE(a->place, b->place);
}

static int serve_items(struct item *items, size_t count, const struct arguments *arguments,
                       const struct user_task *task)
{
    const char **names = vector_make(count, sizeof *names);
    struct share *shares = vector_make(count, sizeof *shares);
    size_t owners = 0;
    struct arguments own = *arguments;
    own.count = 0;
    qsort(items, count, sizeof *items, by_uid);
    for (size_t i = 0; i < count; i++) {
        names[i] = items[i].name;
        if (i == 0 || items[i].uid != items[i - 1].uid) {
            own.path = names[i];
            own.paths = &names[i];
            shares[owners++] = (struct share){ items[i].uid, items[i].gid, own };
        }
        shares[owners - 1].arguments.count++;
    }
    bool all_own = owners == 1 && shares->uid == caller_uid();
    int status = all_own ? task->work(&shares->arguments) : as_user_run(shares, owners, task);
    free(names);
    free(shares);
    return status;
}

/* A job that Slurm does not tell of can only be found in root's own index. */
static int find_job_owner(const char *name, struct item *item)
{
    struct queue queue = { 0 };
    struct fault ignored;
    if (!locate_is_local(name) && locate_ask(name, &queue, &ignored) == 0 && queue.count > 0) {
        item->uid = (uid_t)queue.jobs[0].uid;
        item->gid = (gid_t)queue.jobs[0].gid;
    }
    queue_free(&queue);
    text_copy(item->name, sizeof item->name, name);
    return STATUS_OK;
}

/* In a folder of root's own, which may be above the tasks of a user's array. */
static void stat_users_task(const char *dir, struct stat *status)
{
    struct dirent **entries = NULL;
    int count = scandir(dir, &entries, locate_is_task, versionsort);
    for (int i = 0; i < count; i++) {
        char own[PATH_MAX];
        if (status->st_uid == 0 &&
            text_format(own, sizeof own, "%s/%s/" NAME_OWN, dir, entries[i]->d_name) == 0)
            lstat(own, status);
        free(entries[i]);
    }
    free(entries);
}

/* The top of the folder may be a project's, but the part that is ours was made by the job. */
static int find_folder_owner(const char *name, struct item *item)
{
    char here[PATH_MAX];
    char own[PATH_MAX];
    struct stat status;
    int result = *name == '/'                ? text_copy(item->name, sizeof item->name, name)
                 : getcwd(here, sizeof here) ? files_join(item->name, here, name)
                                             : -1;
    bool fits = result == 0 && files_join(own, item->name, NAME_OWN) == 0;
    if (!fits || (lstat(own, &status) < 0 && stat(item->name, &status) < 0))
        return locate_say_unreadable(name);
    if (status.st_uid == 0 && access(own, F_OK) < 0)
        stat_users_task(item->name, &status);
    const struct passwd *user = getpwuid(status.st_uid);
    item->uid = status.st_uid;
    item->gid = user ? user->pw_gid : NO_GROUP;
    return STATUS_OK;
}

int by_owner_run(const struct arguments *arguments, const struct user_task *task)
{
    if (!caller_is_root())
        return task->work(arguments);
    struct item *items = vector_make(arguments->count, sizeof *items);
    int status = STATUS_OK;
    size_t found = 0;
    for (size_t i = 0; i < arguments->count; i++) {
        const char *name = arguments->paths[i];
        items[found] = (struct item){ .place = i };
        int result = locate_is_job(name) ? find_job_owner(name, &items[found])
                                         : find_folder_owner(name, &items[found]);
        found += result == STATUS_OK;
        status = status_worse(status, result);
    }
    status = status_worse(status, serve_items(items, found, arguments, task));
    free(items);
    return status;
}

bool by_owner_reaches(const struct queue_job *job)
{
    return queue_holds_nodes(job) && (caller_is_root() || job->uid == caller_uid());
}

int by_owner_run_queue(const struct queue *queue, const struct arguments *arguments,
                       const struct user_task *task)
{
    struct item *items = vector_make(queue->count, sizeof *items);
    size_t found = 0;
    for (size_t i = 0; i < queue->count; i++) {
        const struct queue_job *job = &queue->jobs[i];
        if (!by_owner_reaches(job))
            continue;
        struct item *item = &items[found++];
        *item = (struct item){ .uid = (uid_t)job->uid, .gid = (gid_t)job->gid, .place = i };
        /* With "+0" it is a job's id even beside a folder of that name. */
        if (job->task >= 0)
            text_copy(item->name, sizeof item->name, job->label);
        else
            text_format(item->name, sizeof item->name, "%" PRId64 "+0", job->leader);
    }
    int status = serve_items(items, found, arguments, task);
    free(items);
    return status;
}

static bool has_users_part(const char *dir, const char *name)
{
    char path[PATH_MAX];
    return files_join(path, dir, name) == 0 && caller_must_avoid(path);
}

static bool is_in_users_run(const char *name)
{
    char dir[PATH_MAX];
    if (!realpath(name, dir))
        return false;
    for (char *end = strchr(dir, '\0'); end; end = strrchr(dir, '/')) {
        *end = '\0';
        if (has_users_part(dir, NAME_OWN))
            return true;
    }
    return false;
}

/* A folder that no job has used may be anybody's in name only, as in a container. */
static bool is_a_users(const char *name)
{
    bool is_job = access(name, F_OK) < 0 && locate_is_job(name);
    return is_job || is_in_users_run(name) || has_users_part(name, NAME_MANIFEST);
}

int by_owner_run_one(const struct arguments *arguments, by_owner_work *work)
{
    if (!caller_is_root() || !is_a_users(arguments->path))
        return work(arguments);
    return by_owner_run(arguments, &(struct user_task){ .work = work });
}

int by_owner_run_command(int argc, char **argv, const char *what, unsigned takes,
                         by_owner_work *work)
{
    struct arguments arguments;
    if (arguments_read(argc, argv, what, takes, &arguments) < 0)
        return STATUS_USAGE;
    return by_owner_run_one(&arguments, work);
}
