/* What Slurm's process tracker does, as far as its controller does not say. */
#ifndef SLURMTOOLS_TRACKER_H
#define SLURMTOOLS_TRACKER_H

/* Whether the cgroup.conf beside that slurm.conf sets SignalChildrenProcesses: 1 or 0, or -1 if it
 * cannot be read. Takes NULL. Files that it includes are not looked at. */
int tracker_signals_children(const char *slurm_conf);

#endif
