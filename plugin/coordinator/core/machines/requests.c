#include "coordinator/core/machines/requests.h"

#include <string.h>

#include "util/text.h"

msec_t requests_last_taken(const struct requests *requests, enum request_verb verb)
{
    for (int i = requests->count - 1; i >= 0; i--) {
        const struct kept_request *kept = &requests->all[i];
        if (kept->request.state == REQUEST_TAKEN && kept->request.verb == verb)
            return kept->since;
    }
    return 0;
}

void requests_forget_answered(struct requests *requests, const struct request *posted, int count)
{
    int left = 0;
    for (int i = 0; i < requests->count; i++) {
        const struct request *request = &requests->all[i].request;
        bool stays = request->state == REQUEST_TAKEN;
        for (int j = 0; j < count; j++)
            stays |= !strcmp(posted[j].id, request->id);
        if (stays)
            requests->all[left++] = requests->all[i];
    }
    requests->count = left;
}

struct kept_request *requests_add(struct requests *requests, const struct request *request,
                                  msec_t now)
{
    for (int i = 0; i < requests->count; i++) {
        if (!strcmp(requests->all[i].request.id, request->id))
            return NULL;
    }
    if (requests->count == REQUESTS_MAX)
        return NULL;
    struct kept_request *kept = &requests->all[requests->count++];
    *kept = (struct kept_request){ *request, now };
    kept->request.state = REQUEST_POSTED;
    return kept;
}

void requests_answer(struct kept_request *kept, struct out *out, enum request_state state,
                     int64_t step, const char *detail)
{
    kept->request.state = state;
    kept->request.step = step;
    text_copy(kept->request.detail, sizeof kept->request.detail, detail);
    emit(out, (struct action){ ACTION_ANSWER, .answer = &kept->request });
    out_note_move(out);
}

void requests_refuse(struct kept_request *kept, struct out *out, const char *why)
{
    tell(out, "autoresume %s is refused: %s", request_verb_name(kept->request.verb), why);
    requests_answer(kept, out, REQUEST_REFUSED, -1, why);
}
