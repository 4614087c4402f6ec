/* The sbatch that `autoresume resume` runs. Only Slurm can take its further options apart. */
#ifndef SPANK_RESUMED_H
#define SPANK_RESUMED_H

/* Ends such an sbatch if they would give it another folder, task or script. */
void resumed_check(void);

/* After that: the file that the run was first submitted from, or NULL. */
const char *resumed_origin(void);

#endif
