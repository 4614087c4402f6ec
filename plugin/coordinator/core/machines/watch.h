/* Checkpoints that other programs write, and at what rhythm they come. It polls, since on a network
 * file system nothing tells of another node's writes. */
#ifndef CORE_MACHINES_WATCH_H
#define CORE_MACHINES_WATCH_H

#include "coordinator/core/base/out.h"
#include "coordinator/core/types/event.h"

#define WATCH_SETTLE SECOND /* for the rest of a save to show */

struct watch {
    bool looking;
    bool stirred; /* since the last look was asked for */
    msec_t asked_at;
    msec_t looked_at; /* when the last finished look was asked for */
    msec_t took;
    int64_t stamp;
    int64_t best_step;
    int64_t finished_stamp;
    int64_t finished_before; /* at the last checkpoint, or at our signal */
    bool writing;
    bool did_not_fit;
    bool lacks_room;
    bool fails_quietly;
    bool complained;
    msec_t seen_at;      /* the last new checkpoint of this attempt, or 0 */
    msec_t closed_at;    /* when its save was over, if that came later */
    bool seen_open;      /* its save is not over yet */
    msec_t rushed_since; /* each since then has come before the one before had settled */
    msec_t gaps[4];
    unsigned gap_count;
    bool on_beat;   /* the last one came when the one before it had led us to expect */
    bool passed_up; /* the last one is not the one to stop after */
};

bool watch_has_new_finish(const struct watch *watch);

void watch_reset(struct watch *watch, const struct look_result *found, int64_t best_step,
                 msec_t now);
void watch_stir(struct watch *watch);
void watch_look(struct watch *watch, struct out *out, unsigned folder, enum look depth);
/* Returns whether other programs' checkpoints were looked for. */
bool watch_take_look(struct watch *watch, struct out *out, const struct look_result *found,
                     const char *error);
/* Call it before watch_take_checkpoint. Once the program has been `asked` to save, only a
 * checkpoint that is on the beat counts. */
void watch_learn_rhythm(struct watch *watch, struct memory *memory, const struct look_result *found,
                        msec_t started_at, bool asked);
/* Returns whether it is progress. */
bool watch_take_checkpoint(struct watch *watch, const struct look_result *found, msec_t now);
void watch_forget_finish(struct watch *watch);
void watch_pass_up(struct watch *watch);

#endif
