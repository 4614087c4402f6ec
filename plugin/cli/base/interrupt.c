/* Turns Ctrl-C and its like into a flag. */
#include "cli/base/interrupt.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include "util/text.h"

static volatile sig_atomic_t caught;
static volatile sig_atomic_t count;

static void note(int number)
{
    caught = number;
    count++;
}

void interrupt_catch(void)
{
    static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE };
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction before;
        /* Under nohup, it is to go on. */
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(signals[i], &(struct sigaction){ .sa_handler = note }, NULL);
    }
}

int interrupt_count(void)
{
    return count;
}

void interrupt_sleep(msec_t length)
{
    if (!count)
        poll(NULL, 0, (int)length);
}

void interrupt_obey(void)
{
    if (!count)
        return;
    fflush(stdout);
    signal(caught, SIG_DFL);
    raise(caught);
}
