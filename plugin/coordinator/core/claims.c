/* Which folder a rank's dir= means: that of its job or stage, or one of its own below that. */
#include <inttypes.h>
#include <string.h>

#include "coordinator/core/parts.h"
#include "util/text.h"

static struct claimant claimant_of(const struct attempt *a, const struct folder *base,
                                   const char *dir)
{
    return (struct claimant){ .folder = base->dir, .dir = dir, .job = a->plan->job };
}

static int64_t hash_of(const char *dir)
{
    return text_hash(dir, strlen(dir));
}

/* Each rank goes by its own dir=, since their dates may be a second apart. */
static bool has_had_another(const struct folder *f, int64_t rank, const char *dir)
{
    return f && rank < f->size && f->ranks[rank].dir && f->ranks[rank].dir != hash_of(dir);
}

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

/* The only run that there is was interrupted, and its program has not come back to it. */
static bool would_start_over(const struct attempt *a, const struct folder *base)
{
    return base->memory.named && base->size == 0 && *base->latest && !base->memory.has_runs &&
           !a->plan->taking_over;
}

static void stop_starting_over(struct attempt *a, const struct folder *base, const char *dir)
{
    if (!a->hopeless)
        tell(a,
             "the program names dir=%s, but the run that was interrupted at step %" PRId64
             " had another, and would be left behind. If this is the same run, take dir= out of "
             "the program; if it is a new one, go on as it is",
             dir, base->latest_step);
    stop_hopeless(a, "the program's dir= has changed");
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

static struct folder *find_run(struct attempt *a, struct folder *base, struct seat *seat,
                               const struct message *request)
{
    const char *dir = message_field(request, 1);
    struct claimant claimant = claimant_of(a, base, dir);
    bool covered = claim_covers(&base->memory.claim, &claimant);
    if (covered && !has_had_another(base, request->a, dir))
        return base;
    if (would_start_over(a, base)) {
        stop_starting_over(a, base, dir);
        return NULL;
    }
    char name[FOLDER_NAME_MAX];
    int turn = covered;
    do {
        char leaf[CLAIM_NAME_MAX];
        claim_name_run(&base->memory.claim, &claimant, ++turn, leaf);
        text_format(name, sizeof name, "%s%s%s", base->name, *base->name ? "/" : "", leaf);
    } while (has_had_another(folder_find(a, name), request->a, dir));
    struct folder *f = open_below(a, base, name);
    if (!f)
        seat_complain(a, seat,
                      "dir=%s cannot have the folder %s: a stage has that name, or the job has %d "
                      "runs and stages already; rename it, or split the job",
                      dir, name, FOLDERS_MAX);
    return f;
}

struct folder *claims_choose(struct attempt *a, struct folder *base, struct seat *seat,
                             const struct message *request)
{
    const char *dir = message_field(request, 1);
    if (!*dir)
        return base;
    if (!base->memory.claim.path) {
        struct claimant claimant = claimant_of(a, base, dir);
        base->memory.claim = claim_make(&claimant, a->now / SECOND);
        folder_remember(a, base);
    }
    struct folder *f = find_run(a, base, seat, request);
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

void claims_take_rank(struct attempt *a, struct folder *f, struct rank *rank, const char *dir)
{
    EACH_FOLDER (a, other) {
        if (other->base == f->base)
            other->left_behind = other->present == 0;
    }
    if (!*dir)
        return;
    rank->dir = hash_of(dir);
    if (f != f->base && !f->begun)
        begin_run(a, f, dir);
    if (!f->memory.named) {
        f->memory.named = true;
        folder_remember(a, f);
    }
}
