/* What must be done for Pyxis, the plugin that puts tasks in enroot's containers. */
#ifndef SPANK_PYXIS_H
#define SPANK_PYXIS_H

#include <stdbool.h>

#include "launch/step.h"

/* In srun. */
void pyxis_note_step(void);
bool pyxis_comes_first(void);

/* In slurmstepd, before any plugin can have left the node's root. */
void pyxis_note_root(void);

/* In a task. The first does not return if a plugin has already put the task in its container. */
void pyxis_refuse_if_entered(void);
void pyxis_prepare_task(bool is_batch, variables_getter *get, variables_setter *set, void *context);

#endif
