/* Rebuilds the save that was under way when the coordinator before us died, from what each rank
 * had been told. */
#include "coordinator/core/parts.h"

static const struct told *find_unfinished(const struct folder *f)
{
    const struct told *found = NULL;
    for (int i = 0; i < f->size; i++) {
        const struct told *told = &f->ranks[i].told;
        if (f->ranks[i].seat &&
            (told->standing == STANDING_TOLD || told->standing == STANDING_INSIDE) &&
            (!found || told->save > found->save))
            found = told;
    }
    return found;
}

static void place(struct attempt *a, struct folder *f, struct rank *rank)
{
    struct save *save = &f->save;
    const struct told *told = &rank->told;
    if (!rank->seat) {
        save->let_in_late = true;
        save_fail(a, f, "%s did not come back to the restarted coordinator",
                  group_name(f, rank_is_absent).text);
    } else if (told->save != save->id) {
        /* Still to hear of this save; first it may have to hear that the one before it failed. */
        if (told->standing == STANDING_TOLD)
            rank->refused_step = told->step;
    } else if (told->standing == STANDING_INSIDE) {
        save_set_part(f, rank, PART_WRITING);
        save->flags |= told->flags;
    } else if (told->standing != STANDING_TOLD) {
        save_set_part(f, rank, PART_GONE);
        if (told->standing == STANDING_FAILED)
            save_fail(a, f, "rank %d had given it up", rank->seat->rank);
    }
}

/* No save is open, so the last that any rank began is over. One that has yet to come to it would
 * be alone in it. */
static void refuse_latecomers(struct folder *f)
{
    int64_t last = -1;
    for (int i = 0; i < f->size; i++) {
        if (f->ranks[i].seat && f->ranks[i].told.begun > last)
            last = f->ranks[i].told.begun;
    }
    for (int i = 0; i < f->size; i++) {
        if (f->ranks[i].seat && f->ranks[i].told.begun < last)
            f->ranks[i].refused_step = last;
    }
}

void recover_save(struct attempt *a, struct folder *f)
{
    const struct told *told = find_unfinished(f);
    bool stopped = false;
    for (int i = 0; i < f->size; i++)
        stopped |= f->ranks[i].told.standing == STANDING_STOPPED;
    f->stopped = stopped && !told;
    if (!told && f->save.state == SAVE_NONE)
        refuse_latecomers(f);
    if (!told || f->save.state != SAVE_NONE)
        return;
    /* The folder is made when a rank asks for it: this save may have been published already. */
    save_open(a, f, told->save, told->step, told->reason);
    f->save.began = a->began; /* or earlier, so it answers no request that we have taken */
    for (int i = 0; i < f->size; i++) {
        const struct told *other = &f->ranks[i].told;
        /* All ranks must get the same answer, and some have had theirs. */
        if (other->save == told->save && other->standing == STANDING_COMMITTED)
            f->save.answer = ANSWER_CONTINUE;
        if (other->save == told->save && other->standing == STANDING_STOPPED)
            f->save.answer = ANSWER_STOP;
    }
    for (int i = 0; i < f->size; i++) {
        if (f->ranks[i].seat || !f->save.answer)
            place(a, f, &f->ranks[i]);
        else
            save_set_part(f, &f->ranks[i], PART_GONE);
    }
}
