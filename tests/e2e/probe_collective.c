/* The probe's collective: a barrier in a shared file, which like an all-reduce has no time-out.
 * The sandbox's nodes are one host, so the mapping reaches all ranks. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe.h"

struct probe_room {
    _Atomic uint64_t opening; /* new for each run of rank 0 */
    _Atomic uint32_t arrived;
    _Atomic uint32_t round;
    struct {
        _Atomic uint64_t saw_opening, ticket, admitted;
        _Atomic int64_t topic[2]; /* by the round's parity: a fast rank is at most one ahead */
    } seats[PROBE_MAX_RANKS];
};

static void admit_all(struct probe_room *room, int ranks)
{
    room->arrived = 0;
    room->opening = probe_random();
    for (int rank = 1; rank < ranks; rank++) {
        while (room->seats[rank].saw_opening != room->opening)
            probe_sleep(5);
        room->seats[rank].admitted = room->seats[rank].ticket;
    }
}

static void await_admission(struct probe_room *room, int rank)
{
    room->seats[rank].ticket = probe_random();
    while (room->seats[rank].admitted != room->seats[rank].ticket) {
        room->seats[rank].saw_opening = room->opening;
        probe_sleep(5);
    }
}

/* The file may hold what a killed run left, so each side proves to the other that it is new. */
void probe_join(struct probe *probe)
{
    const char *job = getenv("SLURM_JOB_ID");
    char path[64];

    (void)snprintf(path, sizeof path, "probe-collective-%s", job ? job : "0");
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (probe->ranks > PROBE_MAX_RANKS || fd < 0 || ftruncate(fd, sizeof *probe->room) < 0)
        probe_die(probe, "cannot make the collective's file");
    probe->room = mmap(NULL, sizeof *probe->room, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (probe->room == MAP_FAILED)
        probe_die(probe, "cannot map the collective's file");
    close(fd);
    if (probe->rank == 0)
        admit_all(probe->room, probe->ranks);
    else
        await_admission(probe->room, probe->rank);
}

void probe_meet(struct probe *probe, int64_t topic)
{
    struct probe_room *room = probe->room;

    if (!room)
        return;
    uint32_t round = room->round;
    room->seats[probe->rank].topic[round % 2] = topic;
    if (++room->arrived == (uint32_t)probe->ranks) {
        room->arrived = 0;
        room->round++;
        syscall(SYS_futex, &room->round, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    }
    while (room->round == round)
        syscall(SYS_futex, &room->round, FUTEX_WAIT, round, NULL, NULL, 0);
    for (int rank = 0; rank < probe->ranks; rank++) {
        int64_t theirs = room->seats[rank].topic[round % 2];

        if (theirs != topic) {
            probe_say(probe, "error: came to meeting %" PRId64 ", but rank %d to %" PRId64, topic,
                      rank, theirs);
            exit(3);
        }
    }
}
