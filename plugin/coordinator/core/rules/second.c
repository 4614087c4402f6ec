#include "coordinator/core/rules/second.h"

#include <inttypes.h>
#include <string.h>

#include "coordinator/core/moves/notes.h"
#include "util/text.h"

struct entry {
    char text[sizeof "0123456789abcdef,"];
};

static struct entry entry_for(const struct message *request)
{
    struct entry entry;
    text_format(entry.text, sizeof entry.text, "%016" PRIx64 ",", (uint64_t)request->step);
    return entry;
}

static bool was_refused(const struct folder *f, const struct message *request)
{
    return strstr(f->memory.refused, entry_for(request).text) != NULL;
}

/* The PATH of --ckpt-from is for whichever program comes. */
static bool has_own_checkpoint(const struct folder *f)
{
    return f->visit.saved || (*f->latest && !f->offer.is_start);
}

static bool differs_from_group(const struct group *group, const struct message *request)
{
    if (request->b != group->size && group->present > 0)
        return true;
    bool is_comparable = request->b == group->size || (request->a == 0 && group->size > 0);
    int64_t before = is_comparable ? group->ranks[request->a].fingerprint : 0;
    return before && before != request->step;
}

bool is_second_program(const struct folder *f, const struct message *request)
{
    bool would_load_anothers = has_own_checkpoint(f) && request->step != f->memory.saver;
    return differs_from_group(&f->group, request) ||
           (would_load_anothers && was_refused(f, request));
}

/* If the program before it has only read another's checkpoint, the refused one may be the owner.
 * And in a world of another size, it may be a new rank of the same program. */
static bool is_surely_second(const struct folder *f, const struct message *request)
{
    const struct group *group = &f->group;
    if (group->size == 0 || (request->b != group->size && request->a > 0))
        return false;
    return !has_own_checkpoint(f) || group->ranks[0].fingerprint == f->memory.saver;
}

void refuse_second_program(struct attempt *a, struct folder *f, const struct client *client,
                           const struct message *request)
{
    bool can_be_named = f == a->root && *f->latest;
    agents_complain(&a->agents, &a->out, client,
                    "a second program wants the checkpoints in %s, which are another's; " STAGE_FIX
                    ". If it is meant to load them, keep the command line the same%s%s",
                    f->dir, can_be_named ? ", or give it a job with --ckpt-from=" : "",
                    can_be_named ? f->latest : "");
    if (!folder_is_open(f))
        return;
    note_next_program(a, f);
    if (is_surely_second(f, request) && !was_refused(f, request)) {
        text_append(f->memory.refused, sizeof f->memory.refused, "%s", entry_for(request).text);
        remember(a, f);
    }
}

void forget_refusal(struct folder *f, const struct message *request)
{
    if (was_refused(f, request))
        *f->memory.refused = '\0';
}
