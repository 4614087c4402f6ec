/* Reads the pages of ranks on this machine. Runs as the job's user. */
#include "coordinator/pages.h"

#include "protocol/page.h"
#include "util/text.h"

/* Only a folder's rank 0 is glanced at briefly. With no room, its agent goes on answering. */
static struct known {
    struct page *page; /* NULL if the place is free */
    uint32_t agent;
    uint32_t slot;
    bool is_asked;
} known[64];

/* A slot of 0 is any. */
static void forget(uint32_t agent, uint32_t slot)
{
    for (struct known *each = known; each < known + COUNT_OF(known); each++) {
        if (each->agent != agent || (slot && each->slot != slot))
            continue;
        page_unmap(each->page);
        *each = (struct known){ 0 };
    }
}

static void learn(uint32_t agent, const struct message *place)
{
    for (struct known *each = known; each < known + COUNT_OF(known); each++) {
        if (each->page)
            continue;
        *each = (struct known){ .page = page_find(place), .agent = agent, .slot = place->slot };
        return;
    }
}

bool pages_take(uint32_t agent, const struct message *message)
{
    bool is_place = message && message->type == MSG_PAGE;
    if (!message || message->type == MSG_LEFT || is_place)
        forget(agent, message ? message->slot : 0);
    if (is_place)
        learn(agent, message);
    return is_place;
}

bool pages_intercept(uint32_t agent, const struct message *order)
{
    if (order->type != MSG_GLANCE || !order->a)
        return false;
    for (struct known *each = known; each < known + COUNT_OF(known); each++) {
        if (each->page && each->agent == agent && each->slot == order->slot) {
            each->is_asked = true;
            return true;
        }
    }
    return false;
}

bool pages_answer(server_handler *handler)
{
    bool any = false;
    for (struct known *each = known; each < known + COUNT_OF(known); each++) {
        if (!each->is_asked)
            continue;
        struct fields room;
        struct message report = page_report(each->page, &room);
        report.slot = each->slot;
        report.b = SIGN_NONE;
        each->is_asked = false;
        any = true;
        handler(each->agent, &report);
    }
    return any;
}
