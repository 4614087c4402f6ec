/* The messages between ranks, agents and the coordinator, and their form on the wire.
 *
 * Libraries pinned in old containers speak this too. So a number here never changes its meaning,
 * news goes in new types or in further text fields, and a reader skips what it does not know. */
#ifndef PROTOCOL_MESSAGE_H
#define PROTOCOL_MESSAGE_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define MESSAGE_VERSION 1
#define MESSAGE_HEADER 40
#define MESSAGE_TEXT_MAX 16384
#define MESSAGE_MAX (MESSAGE_HEADER + MESSAGE_TEXT_MAX)
#define WORLD_SIZE_MAX (1 << 20)

/* Text fields are listed in brackets. */
enum message_type {
    /* From a client of an agent, which passes them on with the client's slot. */
    MSG_ATTACH =
        1, /* a: rank or -1, b: world size, step: program (set by the agent) [stage, dir] */
    MSG_ARRIVE = 2,      /* id: vote, step */
    MSG_MISSED = 3,      /* id: vote. No reply */
    MSG_BEGIN = 4,       /* step, a: flags */
    MSG_COMMIT = 5,      /* the rank's files are written */
    MSG_FLUSHED = 6,     /* a: errno */
    MSG_ABORT = 7,       /* [why]. No reply */
    MSG_STAGE_OPEN = 8,  /* step: program, b: tasks in the step (both set by the agent),
                          * a: a hash of the command [name] */
    MSG_STAGE_ENDED = 9, /* a: wait status */
    MSG_RESUBMIT = 10,   /* the script is submitting itself again. a: 0, or the birth of the
                          * shell of a script below it that is */
    MSG_BUSY = 11,    /* step: the last polled, a: how long the stretch after it took. No reply */
    MSG_GIVE_UP = 12, /* the program cannot go on with the run. No reply, if the job ends for it.
                       * a: 1 if it is an srun, whose tasks could get no agents */
    MSG_STEP_ENDED = 13, /* an srun is about to exit. a: 1 if not with 0 */

    /* Replies to a client. */
    MSG_ATTACHED = 32,   /* a: rank, b: world size, step [dir, latest, staging, the name
                          * of the folder if it is that of a further dir=], with the page */
    MSG_REFUSED = 33,    /* [why] */
    MSG_ALONE = 34,      /* a: rank, b: world size. There is no coordinator any more */
    MSG_NOT_A_RANK = 35, /* a: rank, b: world size, of the rank whose child this is */
    MSG_CONTINUE = 36,
    MSG_GO = 37,        /* id: save, step, a: reason */
    MSG_FOLDER = 38,    /* id: save, step, a: reason, b: flags [path] */
    MSG_FLUSH = 39,     /* write this node's cache out, then say MSG_FLUSHED */
    MSG_COMMITTED = 40, /* step, a: 1 to stop [path] */
    MSG_STAGE_RUN = 41, /* [dir, checkpoint, run id] */

    /* From an agent. */
    MSG_HELLO = 64,  /* a: 1 from the lead agent, b: enum pause, id: its reason,
                      * step: its step's end by the wall clock, or 0 [secret, node, that
                      * clock's time] */
    MSG_LEFT = 65,   /* slot, step: the last that it polled, or -1 */
    MSG_REJOIN = 66, /* as MSG_ATTACH, and id: save [stage, standing, step, reason, flags, 1 more
                      * than the step of its last answered MSG_BEGIN, MSG_ATTACHED's folder] */
    MSG_STEP = 67,   /* slot, id: vote or 0, step, a: busy, b: a sign, if id is 0 [GPU bytes,
                      * the total] */
    MSG_DONE = 68,   /* id: round, a: count, b: the program signalled, -1 if several,
                      * step: a probe's handlers, also if it asks for the script alone; of a
                      * drain, a program's wait status that is not 0; of MSG_SIGNAL, a mask of the
                      * signals that recipes chose [detail; of MSG_SIGNAL: for how many they did;
                      * of a probe: a recipe that fits, its advice, timer, end file and warning] */
    MSG_TERMED = 69, /* it holds a SIGTERM. a: 1 if its programs got it too */
    MSG_WOKEN = 70,  /* it got SIGCONT or a ring: the limit may have moved, or a request wait */
    MSG_ASKED = 71,  /* it holds the checkpoint signal, sent from outside */
    MSG_SCRIPT_ENDED = 72, /* a: wait status */
    MSG_PING = 73,
    MSG_STAGE_REJOIN = 74, /* slot [name] */
    MSG_READING = 75, /* id: the question's, a: 1 if there may be more [each checkpoint in use] */
    MSG_FILES = 76,   /* what its node's files have undergone. a: 1 if no more will come, b: 1 if
                       * it lists those that are held, step: 1 if some was missed [each touch] */
    MSG_INTERRUPTED = 77, /* its programs have had a SIGINT from outside */
    MSG_CONTAINED = 80,   /* a: enum container_sign [program and node, folder, its path] */
    MSG_PAGE = 81,        /* slot [where on its machine its page is: see page_locate] */

    /* To an agent. Those with a round are answered by MSG_DONE. */
    MSG_WELCOME = 96,    /* a: enum tracker, b: signal, step: 1 if the user named it,
                          * id: 1 if the tasks' status becomes the job's [proof, launchers,
                          * 1 if recipes choose signals, the added recipes] */
    MSG_START = 97,      /* [dir, checkpoint, attempt, run id, contact, first job] */
    MSG_LIMIT = 98,      /* a: the job's end by the agent's wall clock, or 0 */
    MSG_HOLD = 99,       /* slot, id: vote, a: how long the rank may wait for the target */
    MSG_TARGET = 100,    /* slot, id: vote, step */
    MSG_CLEAR = 101,     /* slot */
    MSG_GLANCE = 102,    /* slot, a: 1 if it is brief: the page is enough, with SIGN_NONE */
    MSG_RESEND = 103,    /* slot: a restarted coordinator is ready for its request */
    MSG_PAUSE = 104,     /* id: round, a: reason, b: the signal whose handlers are the program */
    MSG_DRAIN = 105,     /* id: round. Done once the programs have ended */
    MSG_RELEASE = 106,   /* let the shells go on */
    MSG_END = 107,       /* end the shells. a: enum end */
    MSG_PASS_TERM = 108, /* stop holding the SIGTERM. a: 1 to drop it; b: 1 if it is a stray */
    MSG_FINISH =
        109, /* a: exit code, or -1 for the script's own; b: 1 to end the shells above [rerun] */
    MSG_PONG = 110,
    MSG_PROBE = 111,  /* id: round, a: enum probe, b: signal or 0. Counts its handlers */
    MSG_SIGNAL = 112, /* id: round, a: 1 for the script alone, b: signal. Counts and names them */
    MSG_SWEEP = 113,  /* id: round [stage]. Kills what is left of it; a: 1 for sruns too */
    MSG_GROUP_SIGNAL = 114, /* a: a signal sent to the first process group, b: its sender */
    MSG_OVER = 115,         /* the attempt is over, and no other coordinator will come */
    MSG_READERS = 116,      /* id, a: a process to leave out. Answered by MSG_READING */
    MSG_REST = 117,         /* to the lead agent. a: 1 while the job has ranks */
};

/* What MSG_END kills before it gives the shells their SIGTERM. */
enum end {
    END_GENTLY = 0,
    END_PROGRAMS_FIRST = 1,
    END_ALL_AT_ONCE = 2, /* so that no trap runs */
};

/* Whose handlers MSG_PROBE counts. */
enum probe {
    PROBE_PROGRAMS = 0,
    PROBE_SCRIPT = 1,
    PROBE_EITHER = 2,  /* the script's if it has a trap, and then the answer's b is 1 */
    PROBE_RECIPES = 3, /* with no signal: nobody's, but a recipe is still named */
};

/* What shows that a program's container keeps it from the run's folder. */
enum container_sign {
    CONTAINER_LACKS = 0,   /* the folder is not mounted for writing, which may be as it should */
    CONTAINER_HANDLER = 1, /* that, and the program handles the checkpoint signal */
    CONTAINER_RANK = 2,    /* it attaches, and cannot write in the folder by our path */
    CONTAINER_NAMED = 3,   /* its command line names the folder by a path that leads elsewhere */
    CONTAINER_WROTE = 4,   /* it has written by such a path */
    CONTAINER_ASTRAY = 5,  /* there is such a path, which it may or may not use */
};

/* How Slurm finds the processes of a step. */
enum tracker {
    TRACKER_TASKS = 0, /* it signals only the agents */
    TRACKER_ALL = 1,   /* it signals every process */
    TRACKER_GROUP = 2, /* the same, and knows them only by their process group */
};

#define MSG_IS_REQUEST(type) ((type) < MSG_ATTACHED)
#define MSG_IS_REPLY(type) ((type) >= MSG_ATTACHED && (type) < MSG_HELLO)

/* A sign tells what a process is doing: its state in /proc, above a hash of where it sleeps. */
#define SIGN_STATE(sign) ((int)((sign) >> 32 & 0xff))
#define SIGN_NONE (-1)

/* Why a checkpoint, or a stop, is wanted. */
enum reason {
    REASON_NONE = 0,
    REASON_INTERVAL = 1,
    REASON_TIMEOUT = 2,
    REASON_PREEMPT = 3,
    REASON_REQUEUE = 4,
    REASON_SIGNAL = 5,
    REASON_FAILURE = 6,
    REASON_HANG = 7,
};

/* How far an agent is into a stop. */
enum pause {
    PAUSE_NONE = 0,
    PAUSE_PAUSED = 1,
    PAUSE_DRAINING = 2,
    PAUSE_ENDED = 3
};

/* Where a rank stands in the last save that it heard of. */
enum standing {
    STANDING_NONE = 0,
    STANDING_TOLD = 1,
    STANDING_INSIDE = 2,
    STANDING_FAILED = 3,
    STANDING_COMMITTED = 4,
    STANDING_STOPPED = 5,
};

struct message {
    uint16_t type;
    uint32_t slot;
    uint32_t id;
    int64_t step;
    int64_t a;
    int64_t b;
    const char *text; /* borrowed: fields, each ending in NUL */
    uint32_t length;
};

/* Room for the text of a message that is being built. */
struct fields {
    char data[MESSAGE_TEXT_MAX];
};

/* Adds a text field, kept in `room`. What does not fit is cut. */
void message_add(struct message *message, struct fields *room, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Makes `text`, which must outlive the message, its only field. */
void message_set_text(struct message *message, const char *text);

/* An absent field is empty, or 0. */
const char *message_field(const struct message *message, unsigned index);
int64_t message_number(const struct message *message, unsigned index);

/* `out` has room for MESSAGE_HEADER + message->length bytes. Returns that size. */
size_t message_encode(const struct message *message, void *out);

/* Returns the size of the first message in `data`, 0 if it is not all there yet, or -1 (EPROTO).
 * The message's text points into `data`. */
ssize_t message_decode(struct message *message, const void *data, size_t size);

/* NULL for REASON_NONE. */
const char *reason_name(int64_t reason);

#endif
