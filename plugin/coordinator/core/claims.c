/* Which folder a rank's dir= means: that of its job or stage, or one of its own below that.
 *
 * A dir= that was seen before gets its run back, and a new one is a new run. But some programs make
 * up another name at each start. So a name that differs only by a date takes up the one run of that
 * kind, if that was interrupted. Where a new name could as well be either, the job ends. */
#include <inttypes.h>
#include <string.h>

#include "coordinator/core/parts.h"
#include "util/text.h"

/* One rank's request. */
struct asking {
    struct folder *base;
    struct seat *seat;
    const struct message *request;
    struct claimant claimant;
    struct claim claim;
};

static struct folder *open_below(struct attempt *a, struct folder *base, const char *name)
{
    struct folder *f = folder_find(a, name);
    if (f && f->base != base)
        return NULL;
    if (!f || !f->open)
        f = folder_open(a, name);
    if (f)
        f->base = base;
    return f;
}

static struct folder *open_run(struct attempt *a, const struct asking *asking, const char *leaf)
{
    char name[FOLDER_NAME_MAX];
    const char *above = asking->base->name;
    text_format(name, sizeof name, "%s%s%s", above, *above ? "/" : "", leaf);
    struct folder *f = open_below(a, asking->base, name);
    if (!f)
        seat_complain(a, asking->seat,
                      "dir=%s cannot have the folder %s: a stage has that name, or the job has %d "
                      "runs and stages already; rename it, or split the job",
                      asking->claimant.dir, name, FOLDERS_MAX);
    return f;
}

static struct folder *grant(struct attempt *a, struct folder *f, const struct asking *asking)
{
    if (!claim_is_same(&f->memory.claim, &asking->claim)) {
        f->memory.claim = asking->claim;
        folder_remember(a, f);
    }
    return f;
}

static struct folder *stop_in_doubt(struct attempt *a, const struct asking *asking,
                                    const struct folder *f, const char *how)
{
    if (!a->hopeless)
        tell(a,
             "the program names dir=%s, and the run in %s %s, so we cannot tell whether they are "
             "one run. If they are, take dir= out of the program%s. If not, give this one a "
             "--ckpt-dir of its own, or each run a dir= that stays the same and has no date",
             asking->claimant.dir, f->dir, how,
             f == f->base ? "" : ", and name that as --ckpt-dir");
    stop_hopeless(a, "the program's dir= has changed");
    return NULL;
}

/* The only run that there is was interrupted, and its program is back with another name. */
static bool would_start_over(const struct attempt *a, const struct asking *asking)
{
    const struct folder *base = asking->base;
    const struct memory *memory = &base->memory;
    bool same_program = memory->named || memory->program == asking->request->step;
    return memory->unfinished && *base->latest && same_program && !memory->has_runs &&
           base->size == 0 && !a->plan->taking_over;
}

/* The dates of one program's ranks may be a second apart. */
static bool is_its_group(const struct folder *f, const struct asking *asking)
{
    const struct message *request = asking->request;
    if (request->b != f->size)
        return false;
    const struct rank *rank = &f->ranks[request->a];
    return rank->dir ? rank->dir == asking->claim.path : f->present > 0 && !rank->seat;
}

/* `first` has a dir= that differs from this one only by a date. */
static struct folder *find_among_alike(struct attempt *a, struct folder *first,
                                       const struct asking *asking)
{
    bool taken_up = first->is_named || first->knows_alike;
    if (!taken_up && !first->memory.has_alike) {
        bool resumes = first->memory.unfinished || !*first->latest;
        return resumes ? grant(a, first, asking)
                       : stop_in_doubt(a, asking, first,
                                       "has ended, under a name that differs only by a date");
    }
    char leaf[CLAIM_NAME_MAX];
    claim_name_further(&asking->claimant, leaf);
    struct folder *f = open_run(a, asking, leaf);
    if (!f || !f->open)
        return f;
    if (!taken_up && !f->memory.claim.path)
        return stop_in_doubt(a, asking, first,
                             "is one of several whose names differ from it only by a date");
    first->knows_alike = true;
    if (!first->memory.has_alike) {
        first->memory.has_alike = true;
        folder_remember(a, first);
    }
    return grant(a, f, asking);
}

static struct folder *find_run(struct attempt *a, const struct asking *asking)
{
    struct folder *first = asking->base;
    if (first->memory.claim.path && !claim_is_alike(&first->memory.claim, &asking->claim)) {
        char leaf[CLAIM_NAME_MAX];
        if (would_start_over(a, asking))
            return stop_in_doubt(a, asking, first, "was interrupted under another name");
        claim_name_first(&asking->claimant, leaf);
        first = open_run(a, asking, leaf);
        if (!first || !first->open)
            return first;
    }
    if (!first->memory.claim.path || claim_is_same(&first->memory.claim, &asking->claim))
        return grant(a, first, asking);
    return is_its_group(first, asking) ? first : find_among_alike(a, first, asking);
}

static const struct folder *find_group_awaiting(const struct attempt *a, const struct folder *own,
                                                const struct message *request)
{
    EACH_FOLDER (a, f) {
        if (f == own || f->base != own->base || f->present == 0 || f->size != request->b ||
            f->ranks[request->a].seat || f->ranks[request->a].left)
            continue;
        for (int i = 0; i < f->size; i++) {
            if (f->ranks[i].seat && f->ranks[i].fingerprint == request->step)
                return f;
        }
    }
    return NULL;
}

static struct claimant claimant_of(const struct attempt *a, const struct folder *base,
                                   const char *dir)
{
    const struct claim *claim = &base->memory.claim;
    return (struct claimant){ .folder = base->dir,
                              .dir = dir,
                              .job = a->plan->job,
                              .since = claim->path ? claim->since : a->now / SECOND };
}

struct folder *claims_choose(struct attempt *a, struct folder *base, struct seat *seat,
                             const struct message *request)
{
    const char *dir = message_field(request, 1);
    if (!*dir)
        return base;
    struct claimant claimant = claimant_of(a, base, dir);
    struct asking asking = { base, seat, request, claimant, claim_make(&claimant) };
    struct folder *f = find_run(a, &asking);
    const struct folder *other = f && f->present == 0 ? find_group_awaiting(a, f, request) : NULL;
    if (other)
        seat_complain(a, seat,
                      "rank %" PRId64 " names dir=%s, but other ranks of its program are in %s; "
                      "give all ranks the same dir=",
                      request->a, dir, other->dir);
    return other ? NULL : f;
}

struct folder *claims_reopen(struct attempt *a, struct folder *base, const char *name)
{
    return *name ? open_below(a, base, name) : base;
}

static void begin_run(struct attempt *a, struct folder *f, const char *dir)
{
    char what[PATH_MAX];
    if (!f->memory.started && !*f->offered)
        tell(a, "%s belongs to another dir=, so dir=%s gets a run of its own", f->base->dir, dir);
    text_format(what, sizeof what, "the run of dir=%s", dir);
    folder_begin(a, f, what);
    f->base->memory.has_runs = true;
    folder_remember(a, f->base);
}

void claims_note_end(struct attempt *a, struct folder *f)
{
    if (!f->memory.unfinished || !group_is_gone(f) || f->stopped)
        return;
    f->memory.unfinished = false;
    folder_remember(a, f);
}

void claims_take_rank(struct attempt *a, struct folder *f, struct rank *rank, const char *dir)
{
    EACH_FOLDER (a, other) {
        if (other->base != f->base)
            continue;
        other->left_behind = other->present == 0;
        if (!a->cause)
            claims_note_end(a, other);
    }
    if (!*dir)
        return;
    struct claimant claimant = claimant_of(a, f->base, dir);
    rank->dir = claim_make(&claimant).path;
    f->is_named = true;
    if (f != f->base && !f->begun)
        begin_run(a, f, dir);
    if (rank == f->ranks) {
        f->memory.named = f->memory.unfinished = true;
        f->memory.program = rank->fingerprint;
        folder_remember(a, f);
    }
}
