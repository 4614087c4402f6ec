/* Slurm's API, with the same names in every release. Include it in place of slurm.h. */
#ifndef CLUSTER_LIBSLURM_H
#define CLUSTER_LIBSLURM_H

#define SLURM_BACKWARD_COMPAT /* from 26.05, for calls that take a job's number */

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurmdb.h>

/* slurm.h names it, and libslurm has it, but no public header declares it. */
void slurm_free_will_run_response_msg(void *reply);

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(24, 11, 0)
#define ESLURM_JOB_SETTING_DB_INX EAGAIN /* no update waits for slurmdbd any more */
#endif

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
#define ID_OF(job) ((job)->step_id.job_id)
#define slurm_free_ctl_conf slurm_free_conf
#else
#define ID_OF(job) ((job)->job_id)
#endif

#endif
