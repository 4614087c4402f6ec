/* Slurm's own mail, for a job that is requeued. */
#ifndef SPANK_MAIL_H
#define SPANK_MAIL_H

/* Says so if the job's --mail-type would bring a mail for each attempt, or none when the run ends
 * unfinished. It is the user's choice, and is not changed. */
void mail_remark(void);

#endif
