/* Tells of the jobs that a folder cannot yet know of. */
#ifndef CLI_LOOKUP_PENDING_JOBS_H
#define CLI_LOOKUP_PENDING_JOBS_H

/* Names the caller's newest job that has yet to open a folder, if there is one. Until it has, a
 * folder that it was submitted for is missing, or tells of the job before. */
void pending_jobs_mention(void);

#endif
