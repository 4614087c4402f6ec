/* Gives a folder to one live job at a time. Runs as the job's user.
 *
 * Each owner makes the file with the next number, exclusively, and the highest number owns the
 * folder. Nothing is locked or removed, so nothing goes stale. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/base/tree.h"
#include "store/internal.h"
#include "util/files.h"
#include "util/text.h"

#define MOST_RACES 100
#define WRITER_PATIENCE (3 * SECOND)

struct owner {
    int64_t generation; /* 0 if there has been none */
    bool known;
    struct store_job job;
};

static struct name generation_name(int64_t generation)
{
    struct name name;
    text_format(name.text, sizeof name.text, "%" PRId64, generation);
    return name;
}

static int read_owner(int dir, struct owner *owner)
{
    *owner = (struct owner){ 0 };
    struct tree_list claims = tree_list(tree_open(dir, "."));
    while (tree_next(&claims)) {
        int64_t generation = 0;
        if (claims.name[0] != '0' && text_to_number(claims.name, INT64_MAX - 1, &generation) == 0 &&
            generation > owner->generation)
            owner->generation = generation;
    }
    if (tree_end(&claims) < 0)
        return -1;
    struct name name = generation_name(owner->generation);
    json_object *record = NULL;
    if (record_read(dir, name.text, &record) == RECORD_FAILED)
        return -1;
    owner->known = record_number(record, "job", -1) >= 0;
    manifest_get_job(record, &owner->job);
    struct stat claim;
    if (fstatat(dir, name.text, &claim, 0) == 0)
        owner->job.user = claim.st_uid;
    json_object_put(record);
    return 0;
}

/* Where there are no hard links, a claim is empty for a moment. */
static int await_owner(int dir, struct owner *owner)
{
    msec_t give_up = clock_now() + WRITER_PATIENCE;
    while (read_owner(dir, owner) == 0) {
        if (owner->known || !owner->generation || clock_now() >= give_up)
            return 0;
        clock_sleep(50);
    }
    return -1;
}

static int create_in_place(int dir, const char *name, json_object *record)
{
    const char *text = record_line(record);
    int fd = text ? openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    int result = fd < 0 || files_write_all(fd, text, strlen(text)) < 0 ? -1 : tree_sync(fd);
    files_close(fd);
    return result;
}

/* A hard link is as exclusive as O_EXCL, and the file has its content from the first moment. */
static int create_claim(int dir, int64_t generation, const struct store_job *job)
{
    struct name name = generation_name(generation);
    struct name draft = name_unique("draft");
    json_object *record = record_new();
    manifest_set_job(record, job);
    record_set_number(record, "time_ms", clock_wall());
    int result = record_write(dir, draft.text, record);
    if (result == 0 && linkat(dir, draft.text, dir, name.text, 0) < 0)
        result = errno == EEXIST ? -1 : create_in_place(dir, name.text, record);
    tree_unlink(dir, draft.text);
    record_free(record);
    return result < 0 ? -1 : tree_sync(dir);
}

static int refuse(const struct store_job *job, const char *dir, const struct store_job *owner,
                  struct fault *fault)
{
    bool elsewhere = strcmp(owner->cluster, job->cluster) != 0;
    return fault_set(fault, EBUSY,
                     "job %" PRIu32 "%s%s is using %s; wait for it, cancel it, or give this job "
                     "another --ckpt-dir",
                     owner->id, elsewhere ? " on cluster " : "", elsewhere ? owner->cluster : "",
                     dir);
}

static int check_ended(const struct store *store, const struct owner *owner, struct fault *fault)
{
    if (!owner->known) {
        if (owner->generation)
            store_note(store, "the record of who last used %s is damaged; taking the folder over",
                       store->dir);
        return 0;
    }
    int alive = store->hooks.alive(store->hooks.context, &owner->job, fault);
    if (alive < 0)
        return fault_set(fault, errno, "cannot tell whether job %" PRIu32 " still uses %s: %s",
                         owner->job.id, store->dir, fault->text);
    return alive ? refuse(&store->job, store->dir, &owner->job, fault) : 0;
}

/* The save that the last owner died in may be what fills the disk. */
static void make_room(const struct folder *folder, const struct owner *ended)
{
    int error = errno;
    char prefix[16];
    text_format(prefix, sizeof prefix, "%" PRIu32 "-", ended->job.id);
    struct tree_list saves = tree_list(folder_part(folder, PART_SAVING));
    while (tree_next(&saves)) {
        if (text_starts_with(saves.name, prefix))
            tree_remove(saves.dir, saves.name);
    }
    tree_end(&saves);
    errno = error;
}

static int claim(const struct store *store, const struct folder *folder, int dir,
                 struct fault *fault)
{
    for (int race = 0; race < MOST_RACES; race++) {
        struct owner owner;
        if (await_owner(dir, &owner) < 0)
            break;
        if (owner.known && manifest_same_job(&owner.job, &store->job))
            return 0;
        if (check_ended(store, &owner, fault) < 0)
            return -1;
        /* Won or lost, the next round reads who has the folder. */
        if (create_claim(dir, owner.generation + 1, &store->job) == 0 || errno == EEXIST)
            continue;
        if (folder_is_full(errno) && owner.known)
            make_room(folder, &owner);
        break;
    }
    return folder_fault(fault, "cannot write to the checkpoint folder %s", store->dir);
}

int owner_claim(const struct store *store, const struct folder *folder, struct fault *fault)
{
    int dir = folder_make_part(folder, PART_OWNER);
    if (dir < 0)
        return folder_fault(fault, "cannot write to the checkpoint folder %s", store->dir);
    int result = claim(store, folder, dir, fault);
    files_close(dir);
    return result;
}

int owner_check(const struct store_job *job, const struct folder *folder, struct fault *fault)
{
    struct owner owner;
    int dir = folder_part(folder, PART_OWNER);
    bool known = dir >= 0 && read_owner(dir, &owner) == 0 && owner.known;
    bool taken = known && !manifest_same_job(&owner.job, job);
    files_close(dir);
    return taken ? refuse(job, folder->path, &owner.job, fault) : 0;
}
