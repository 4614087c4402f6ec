/* What a rank tells the others when it comes to a meeting: who it is and what it wants to save. */
#ifndef SOLO_MEMBER_H
#define SOLO_MEMBER_H

#include <stdbool.h>
#include <stdint.h>

/* Stored as it is. Later releases may append fields. */
struct seat {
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

_Static_assert(sizeof(struct seat) == 320, "ranks of different releases read each other's seats");

/* Describes the calling process, leaving the save's fields zero. */
void seat_init(struct seat *seat);

/* Returns 1, or 0 if there is no such seat. */
int seat_read(int dir, const char *name, struct seat *seat);

bool seat_same_host(const struct seat *a, const struct seat *b);

enum life {
    LIFE_UNKNOWN,
    LIFE_ALIVE,
    LIFE_DEAD,
};

/* What `self` can tell of the process in `seat`. */
enum life seat_life(const struct seat *seat, const struct seat *self);

#endif
