/* Waits for storage that is full or unwell. Runs as the job's user. */
#include "coordinator/files/storage.h"

#include <errno.h>

#include "store/base/folder.h"
#include "util/duration.h"

#define PATIENCE_MAX (2 * MINUTE)

int storage_retry(int (*work)(void *context, struct fault *fault), void *context, msec_t limit,
                  sayer *tell, struct fault *fault)
{
    msec_t patience = clock_earlier(PATIENCE_MAX, limit / 2);
    msec_t give_up = NEVER;
    int failures = 0;
    for (; work(context, fault) < 0; failures++) {
        if (!folder_may_recover(errno) || clock_now() >= give_up)
            return -1;
        if (failures == 0) {
            tell("%s; trying again for %s", fault->text, duration_show(patience).text);
            give_up = clock_now() + patience;
        }
        clock_sleep(SECOND);
    }
    return failures;
}
