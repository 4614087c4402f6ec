/* What a rank tells the others when it comes to a meeting: who it is and what it wants to save. */
#ifndef SOLO_MEMBER_H
#define SOLO_MEMBER_H

#include <stdbool.h>
#include <stdint.h>

/* Stored as it is. Later releases may append fields. */
struct member {
    uint32_t version;
    int32_t world_size;
    int64_t step;
    int64_t missed; /* the last step at which it gave up waiting for others, or -1 */
    int64_t pid;
    int64_t born;  /* in ticks since boot; -1 if /proc does not describe this process */
    char boot[40]; /* the kernel's boot id */
    char pids[40]; /* the pid namespace */
    char host[72];
    char adopt[128]; /* the end of that path */
};

_Static_assert(sizeof(struct member) == 320,
               "ranks of different releases read each other's records");

/* Describes the calling process, leaving the save's fields zero. */
void member_init(struct member *member);

/* Returns 1, or 0 if there is no such member. */
int member_read(int dir, const char *name, struct member *member);

bool member_same_host(const struct member *a, const struct member *b);

enum life {
    LIFE_UNKNOWN,
    LIFE_ALIVE,
    LIFE_DEAD,
};

/* What `self` can tell of the process in `member`. */
enum life member_life(const struct member *member, const struct member *self);

#endif
