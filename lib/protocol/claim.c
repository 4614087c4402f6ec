/* Which run a program means by its dir=. Runs as the job's user. */
#include "protocol/claim.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "protocol/stamps.h"
#include "util/files.h"
#include "util/fresh.h"
#include "util/text.h"

#define CLAIM_FILE ".autoresume/claim"
#define LEAF_MAX 48
#define PLAIN "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.=,+"

/* The form whose hash is stored: each part ends in a slash, and none is "." or "..". */
static void tidy(const char *path, char out[PATH_MAX])
{
    char whole[PATH_MAX];
    text_format(whole, sizeof whole, "/%s", path + (*path == '/'));
    files_tidy(whole, true);
    text_format(out, PATH_MAX, "%s%s", whole + 1, whole[1] ? "/" : "");
}

static int64_t hash_of(const char *text)
{
    return text_hash(text, strlen(text));
}

static void find_place(const struct claimant *claimant, char place[PATH_MAX])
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
}

struct claim claim_make(const struct claimant *claimant)
{
    char text[PATH_MAX];
    struct claim claim = { .since = claimant->since };
    tidy(claimant->dir, text);
    claim.path = hash_of(text);
    find_place(claimant, text);
    claim.place = hash_of(text);
    stamps_mask(text, claimant->since, claimant->job);
    claim.family = hash_of(text);
    return claim;
}

bool claim_is_same(const struct claim *one, const struct claim *other)
{
    return one->path == other->path || one->place == other->place;
}

bool claim_is_alike(const struct claim *one, const struct claim *other)
{
    return claim_is_same(one, other) || one->family == other->family;
}

bool claim_is_folders_own(const struct claim *claim)
{
    return claim->place == hash_of("");
}

static bool can_name_a_folder(const char *name)
{
    bool reserved =
        !strcmp(name, "latest") || !strcmp(name, "STOP") || text_starts_with(name, "step-0");
    bool is_plain = isalnum((unsigned char)*name) && !name[strspn(name, PLAIN)];
    return is_plain && strlen(name) <= LEAF_MAX && !reserved;
}

/* A dir= right below the folder is used as it is. Another lends what it can of its last part. */
static void name_after(const char *place, char name[CLAIM_NAME_MAX])
{
    if (can_name_a_folder(place)) {
        text_copy(name, CLAIM_NAME_MAX, place);
        return;
    }
    char leaf[LEAF_MAX + 1];
    text_copy(leaf, sizeof leaf, strchr(place, '/') ? strrchr(place, '/') + 1 : place);
    for (char *at = leaf; *(at += strspn(at, PLAIN));)
        *at = '_';
    text_format(name, CLAIM_NAME_MAX, "%s-%012" PRIx64, can_name_a_folder(leaf) ? leaf : "run",
                (uint64_t)hash_of(place) >> 15);
}

void claim_name_first(const struct claimant *claimant, char name[CLAIM_NAME_MAX])
{
    char place[PATH_MAX];
    find_place(claimant, place);
    stamps_mask(place, claimant->since, claimant->job);
    name_after(place, name);
}

void claim_name_further(const struct claimant *claimant, char name[CLAIM_NAME_MAX])
{
    char place[PATH_MAX];
    find_place(claimant, place);
    name_after(place, name);
}

int claim_read(const char *folder, const char *run_id, struct claim *claim)
{
    char path[PATH_MAX];
    char line[256];
    *claim = (struct claim){ 0 };
    if (files_join(path, folder, CLAIM_FILE) < 0)
        return -1;
    fresh_name(AT_FDCWD, path);
    if (files_read_start(path, line, sizeof line) < 0)
        return errno == ENOENT ? 0 : -1;
    struct claim found;
    int64_t *numbers[] = { &found.since, &found.path, &found.place, &found.family };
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
    bool done = dprintf(fd, "%s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n", run_id,
                        claim->since, claim->path, claim->place, claim->family) > 0 &&
                fsync(fd) == 0 && rename(draft, path) == 0;
    int error = errno;
    close(fd);
    if (!done)
        unlink(draft);
    errno = error;
    return done ? 0 : -1;
}
