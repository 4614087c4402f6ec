/* Runs as the job's user, in the coordinator's main thread. */
#include "coordinator/clocks.h"

#include <stdlib.h>

#include "coordinator/server.h"
#include "util/duration.h"
#include "util/say.h"

#define HELLO_DELAY (2 * SECOND) /* less than this may be the time that a hello was on its way */

static msec_t *ahead; /* by an agent's id */
static uint32_t room;

static msec_t ahead_of_us(uint32_t agent)
{
    return agent != LEAD_AGENT && agent < room ? ahead[agent] : -clock_skew();
}

static void measure(uint32_t agent, msec_t theirs)
{
    if (agent >= room) {
        room = 2 * agent + 1;
        if (!(ahead = reallocarray(ahead, room, sizeof *ahead)))
            abort(); /* the lead agent starts another coordinator */
    }
    msec_t difference = theirs > 0 ? theirs - clock_wall() : 0;
    ahead[agent] = llabs(difference) < HELLO_DELAY ? 0 : difference;
}

void clocks_convert_heard(uint32_t agent, struct message *message)
{
    if (message->type != MSG_HELLO)
        return;
    measure(agent, message_number(message, 2));
    if (message->step > 0 && message->step < NEVER / 2)
        message->step -= ahead_of_us(agent);
}

void clocks_convert_sent(uint32_t agent, struct message *message)
{
    if (message->type == MSG_LIMIT && message->a)
        message->a += ahead_of_us(agent);
}

void clocks_report(void)
{
    msec_t skew = clock_skew();
    if (llabs(skew) >= CLOCK_SKEW_WORTH_TELLING)
        say("this node's clock is %s %s the controller's, so we go by the controller's; tell your "
            "admin",
            duration_show(llabs(skew)).text, skew > 0 ? "behind" : "ahead of");
}
