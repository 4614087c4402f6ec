/* Which run a program means by its dir=. Runs as the job's user. */
#include "protocol/claim.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol/stamps.h"
#include "util/files.h"
#include "util/text.h"

#define CLAIM_FILE ".autoresume/claim"
#define LEAF_MAX 48
#define PLAIN "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.=,+"

/* Each part ends in a slash, and none is "." or "..". */
static void tidy(const char *path, char out[PATH_MAX])
{
    size_t used = 0;
    for (const char *at = path; *(at += strspn(at, "/"));) {
        size_t length = strcspn(at, "/");
        if (length == 2 && !strncmp(at, "..", 2)) {
            const char *slash = used > 1 ? memrchr(out, '/', used - 1) : NULL;
            used = slash ? (size_t)(slash - out) + 1 : 0;
        } else if ((length != 1 || *at != '.') && used + length + 1 < PATH_MAX) {
            memcpy(out + used, at, length);
            used += length;
            out[used++] = '/';
        }
        at += length;
    }
    out[used] = '\0';
}

static int64_t hash_path(const struct claimant *claimant)
{
    char dir[PATH_MAX];
    tidy(claimant->dir, dir);
    return text_hash(dir, strlen(dir));
}

/* From the folder, so that a project which is moved whole keeps its runs. */
static void find_place(const struct claimant *claimant, int64_t since, char place[PATH_MAX])
{
    char folder[PATH_MAX];
    char dir[PATH_MAX];
    tidy(claimant->folder, folder);
    tidy(claimant->dir, dir);
    size_t common = 0;
    for (size_t i = 0; folder[i] && folder[i] == dir[i]; i++)
        common = folder[i] == '/' ? i + 1 : common;
    *place = '\0';
    for (const char *at = folder + common; (at = strchr(at, '/')); at++)
        text_append(place, PATH_MAX, "../");
    text_append(place, PATH_MAX, "%s", dir + common);
    if (*place)
        place[strlen(place) - 1] = '\0';
    stamps_mask(place, since, claimant->job);
}

struct claim claim_make(const struct claimant *claimant, int64_t now)
{
    char place[PATH_MAX];
    find_place(claimant, now, place);
    return (struct claim){ now, hash_path(claimant), text_hash(place, strlen(place)) };
}

bool claim_covers(const struct claim *claim, const struct claimant *claimant)
{
    struct claim own = claim_make(claimant, claim->since);
    return own.path == claim->path || own.place == claim->place;
}

static bool can_name_a_folder(const char *name)
{
    bool reserved =
        !strcmp(name, "latest") || !strcmp(name, "STOP") || text_starts_with(name, "step-0");
    return isalnum((unsigned char)*name) && !name[strspn(name, PLAIN)] &&
           strlen(name) <= LEAF_MAX && !reserved;
}

/* A dir= right below the folder is used as it is. */
void claim_name_run(const struct claim *claim, const struct claimant *claimant, int turn,
                    char name[CLAIM_NAME_MAX])
{
    char place[PATH_MAX];
    find_place(claimant, claim->since, place);
    const char *leaf = strchr(place, '/') ? strrchr(place, '/') + 1 : place;
    if (turn == 1 && can_name_a_folder(place)) {
        text_copy(name, CLAIM_NAME_MAX, place);
        return;
    }
    text_format(name, CLAIM_NAME_MAX, "%s-%012" PRIx64, can_name_a_folder(leaf) ? leaf : "run",
                (uint64_t)text_hash(place, strlen(place)) >> 15);
    if (turn > 1)
        text_append(name, CLAIM_NAME_MAX, "-%d", turn);
}

int claim_read(const char *folder, const char *run_id, struct claim *claim)
{
    char path[PATH_MAX];
    char line[256];
    *claim = (struct claim){ 0 };
    if (files_join(path, folder, CLAIM_FILE) < 0 || files_read_start(path, line, sizeof line) < 0)
        return errno == ENOENT ? 0 : -1;
    struct claim found;
    int64_t *numbers[] = { &found.since, &found.path, &found.place };
    char *rest = line;
    bool whole = !strcmp(strsep(&rest, " "), run_id);
    for (size_t i = 0; i < COUNT_OF(numbers) && whole; i++)
        whole = rest && text_to_number(strsep(&rest, " \n"), INT64_MAX, numbers[i]) == 0;
    if (whole)
        *claim = found;
    return 0;
}

int claim_write(const char *folder, const char *run_id, const struct claim *claim)
{
    char path[PATH_MAX];
    char draft[PATH_MAX];
    char digits[9];
    if (files_join(path, folder, CLAIM_FILE) < 0 || text_random(digits, sizeof digits) < 0 ||
        text_format(draft, sizeof draft, "%s.%s", path, digits) < 0)
        return -1;
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return -1;
    bool done = dprintf(fd, "%s %" PRId64 " %" PRId64 " %" PRId64 "\n", run_id, claim->since,
                        claim->path, claim->place) > 0 &&
                fsync(fd) == 0 && rename(draft, path) == 0;
    int error = errno;
    close(fd);
    if (!done)
        unlink(draft);
    errno = error;
    return done ? 0 : -1;
}
