/* Requests to a running job, through its folder: DIR/.autoresume/requests/ID. So they need no route
 * to the compute nodes, and whoever may write to the folder may make them.
 *
 * The coordinator looks whenever it writes its status, and at once when an agent gets SIGCONT. */
#ifndef STORE_REQUEST_H
#define STORE_REQUEST_H

#include "store/types.h"
#include "util/fault.h"

/* Takes the verb, the job and the attempt, and fills in the rest. */
int request_post(const char *dir, struct request *request, struct fault *fault);

/* Reads the request with that id again. Fails with ENOENT if it is gone. */
int request_refresh(const char *dir, struct request *request, struct fault *fault);

/* One that has been taken is carried out all the same. */
void request_remove(const char *dir, const struct request *request);

/* For the coordinator. Finds the requests for the attempt that have no last answer yet, and removes
 * old ones that nobody waits for. Returns their number, at most `room`. A verb of a later release
 * reads as REQUEST_VERBS. */
int requests_collect(const char *dir, int64_t job, int64_t attempt, struct request *found,
                     int room);

/* Does nothing if the request has been removed. */
void request_answer(const char *dir, const struct request *request);

#endif
