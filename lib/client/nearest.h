/* Finds the agent above this process. */
#ifndef CLIENT_NEAREST_H
#define CLIENT_NEAREST_H

/* Connects to the agent that is named, or failing that to one that an ancestor was told of. */
int nearest_connect(const char *name);

/* Has it end the job as unfinished, and this process with it. Returns if it cannot. */
void nearest_give_up(void);

#endif
