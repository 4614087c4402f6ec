#include "coordinator/core/rules/claims.h"

#include <inttypes.h>
#include <string.h>

#include "coordinator/core/moves/notes.h"
#include "coordinator/core/moves/stopping.h"
#include "util/text.h"

/* One rank's request. */
struct asking {
    struct folder *base;
    struct client *client;
    const struct message *request;
    struct claimant claimant;
    struct claim claim;
};

static struct folder *open_below(struct attempt *a, struct folder *base, const char *name)
{
    struct folder *f = folder_list_find(&a->folders, name);
    if (f && f->base != base)
        return NULL;
    if (!f || !folder_is_open(f))
        f = folder_list_open(&a->folders, &a->out, name);
    if (f)
        folder_set_base(f, base);
    return f;
}

static struct folder *open_run(struct attempt *a, const struct asking *asking, const char *leaf)
{
    char name[FOLDER_NAME_MAX];
    const char *above = asking->base->name;
    text_format(name, sizeof name, "%s%s%s", above, *above ? "/" : "", leaf);
    struct folder *f = open_below(a, asking->base, name);
    if (!f)
        agents_complain(
            &a->agents, &a->out, asking->client,
            "dir=%s cannot have the folder %s: a stage has that name, or the job has %d "
            "runs and stages already; rename it, or split the job",
            asking->claimant.dir, name, FOLDERS_MAX);
    return f;
}

static struct folder *grant(struct attempt *a, struct folder *f, const struct asking *asking)
{
    if (!claim_is_same(&f->memory.claim, &asking->claim)) {
        f->memory.claim = asking->claim;
        remember(a, f);
    }
    return f;
}

static struct folder *stop_in_doubt(struct attempt *a, const struct asking *asking,
                                    const struct folder *f, const char *how)
{
    if (!a->verdict.hopeless)
        tell(&a->out,
             "the program names dir=%s, and the run in %s %s, so we cannot tell whether they are "
             "one run. If they are, take dir= out of the program%s. If not, give this one a "
             "--ckpt-dir of its own, or each run a dir= that stays the same and has no date",
             asking->claimant.dir, f->dir, how,
             f == f->base ? "" : ", and name that as --ckpt-dir");
    stopping_give_up(a, "the program's dir= has changed");
    return NULL;
}

/* The only run that there is was interrupted, and its program is back with another name. */
static bool would_start_over(const struct attempt *a, const struct asking *asking)
{
    const struct folder *base = asking->base;
    const struct memory *memory = &base->memory;
    bool same_program = memory->attached || memory->program == asking->request->step;
    bool is_sole_and_interrupted = memory->unfinished && *base->latest && !memory->has_runs;
    bool is_first_to_attach = base->group.size == 0 && !a->plan->taking_over;
    /* The edit that gave it a dir= may have changed its command line too. */
    bool may_be_same = same_program || claim_is_folders_own(&memory->claim);
    return may_be_same && is_sole_and_interrupted && is_first_to_attach;
}

/* The dates of one program's ranks may be a second apart. */
static bool is_its_group(const struct group *group, const struct asking *asking)
{
    const struct message *request = asking->request;
    if (request->b != group->size)
        return false;
    const struct rank *rank = &group->ranks[request->a];
    return rank->dir ? rank->dir == asking->claim.path : group->present > 0 && !rank->client;
}

/* `first` has a dir= that differs from this one only by a date. */
static struct folder *find_among_alike(struct attempt *a, struct folder *first,
                                       const struct asking *asking)
{
    bool taken_up = first->visit.is_named || first->visit.knows_alike;
    if (!taken_up && !first->memory.has_alike) {
        bool resumes = first->memory.unfinished || !*first->latest;
        return resumes ? grant(a, first, asking)
                       : stop_in_doubt(a, asking, first,
                                       "has ended, under a name that differs only by a date");
    }
    char leaf[CLAIM_NAME_MAX];
    claim_name_further(&asking->claimant, leaf);
    struct folder *f = open_run(a, asking, leaf);
    if (!f || !folder_is_open(f))
        return f;
    if (!taken_up && !f->memory.claim.path)
        return stop_in_doubt(a, asking, first,
                             "is one of several whose names differ from it only by a date");
    folder_note_alike(first);
    if (!first->memory.has_alike) {
        first->memory.has_alike = true;
        remember(a, first);
    }
    return grant(a, f, asking);
}

static struct folder *find_run(struct attempt *a, const struct asking *asking)
{
    struct folder *first = asking->base;
    if (first->memory.claim.path && !claim_is_alike(&first->memory.claim, &asking->claim)) {
        char leaf[CLAIM_NAME_MAX];
        if (would_start_over(a, asking))
            return stop_in_doubt(a, asking, first, "had another name, and was not seen to end");
        claim_name_first(&asking->claimant, leaf);
        first = open_run(a, asking, leaf);
        if (!first || !folder_is_open(first))
            return first;
    }
    if (!first->memory.claim.path || claim_is_same(&first->memory.claim, &asking->claim))
        return grant(a, first, asking);
    return is_its_group(&first->group, asking) ? first : find_among_alike(a, first, asking);
}

static bool awaits_rank(const struct group *group, const struct message *request)
{
    if (group->size != request->b)
        return false;
    const struct rank *own = &group->ranks[request->a];
    bool has_its_program = false;
    EACH_RANK (group, rank)
        has_its_program |= rank->client && rank->fingerprint == request->step;
    return has_its_program && !own->client && !own->left;
}

static struct claimant claimant_of(const struct attempt *a, const struct folder *base,
                                   const char *dir)
{
    const struct claim *claim = &base->memory.claim;
    return (struct claimant){ .folder = base->dir,
                              .dir = dir,
                              .job = a->plan->job,
                              .since = claim->path ? claim->since : a->out.now / SECOND };
}

void claims_take_unnamed(struct attempt *a, struct folder *f)
{
    if (!f->visit.has_unnamed || f->memory.claim.path)
        return;
    struct claimant claimant = claimant_of(a, f, f->dir);
    f->memory.claim = claim_make(&claimant);
    remember(a, f);
}

struct folder *claims_choose(struct attempt *a, struct folder *base, struct client *client,
                             const struct message *request)
{
    const char *dir = message_field(request, 1);
    if (!*dir)
        return base;
    if (base->group.present > 0)
        claims_take_unnamed(a, base);
    struct claimant claimant = claimant_of(a, base, dir);
    struct asking asking = { base, client, request, claimant, claim_make(&claimant) };
    struct folder *f = find_run(a, &asking);
    if (!f || f->group.present > 0)
        return f;
    EACH_FOLDER (a, other) {
        if (other->base != f->base || !awaits_rank(&other->group, request))
            continue;
        agents_complain(&a->agents, &a->out, client,
                        "rank %" PRId64 " names dir=%s, but other ranks of its program are in %s; "
                        "give all ranks the same dir=",
                        request->a, dir, other->dir);
        return NULL;
    }
    return f;
}

struct folder *claims_reopen(struct attempt *a, struct folder *base, const char *name)
{
    return *name ? open_below(a, base, name) : base;
}

static void begin_run(struct attempt *a, struct folder *f, const char *dir)
{
    char what[PATH_MAX];
    if (!f->memory.started && !*f->offer.path)
        tell(&a->out, "%s belongs to another dir=, so dir=%s gets a run of its own", f->base->dir,
             dir);
    text_format(what, sizeof what, "the run of dir=%s", dir);
    if (stopping_for_loss(a, f, what))
        return;
    announce_start(a, f, what);
    note_start(a, f);
    f->base->memory.has_runs = true;
    remember(a, f->base);
}

static void note_program(struct attempt *a, struct folder *f, int64_t fingerprint)
{
    struct memory *memory = &f->memory;
    if (memory->attached && memory->unfinished && memory->program == fingerprint)
        return;
    memory->attached = memory->unfinished = true;
    memory->program = fingerprint;
    remember(a, f);
}

void claims_take_rank(struct attempt *a, struct folder *f, struct rank *rank, const char *dir)
{
    EACH_FOLDER (a, other) {
        if (other->base != f->base)
            continue;
        folder_note_attach(other);
        note_next_program(a, other);
    }
    if (rank == f->group.ranks && folder_is_open(f)) /* one may rejoin before that */
        note_program(a, f, rank->fingerprint);
    if (!dir)
        return;
    if (!*dir) {
        folder_note_unnamed(f);
        return;
    }
    struct claimant claimant = claimant_of(a, f->base, dir);
    rank_set_dir(rank, claim_make(&claimant).path);
    folder_note_named(f);
    if (f != f->base && !f->visit.begun)
        begin_run(a, f, dir);
}
