/* Judges one file by its format, without reading tensors. Nothing in a file is trusted. */
#ifndef SURVEY_FORMATS_H
#define SURVEY_FORMATS_H

#include "survey/finding.h"
#include "survey/source.h"
#include "survey/table.h"

#define LAMMPS_MARK "LammpS RestartT" /* with its terminator, at both ends of the file */

/* Picks the format by the file's name (without folders) and first bytes. `finding` starts zeroed.
 * An index adds the files that it refers to, with their least sizes, to `needs`. Returns as
 * the formats below do. */
int formats_judge(struct source *source, const char *name, struct finding *finding,
                  struct table *needs);

/* Is this the name of a file of tensors? */
bool formats_holds_tensors(const char *name);

/* Is it that of a format which can prove itself whole, but may hold anything? */
bool formats_is_container(const char *name);

/* Is this the name of an index of shards? */
bool formats_is_index(const char *name);

/* Is a member of a checkpoint's folder, by this name, worth opening? */
bool formats_worth_opening(const char *name);

/* Does this key in a checkpoint stand for an optimizer's state? */
bool formats_means_optimizer(const char *key);

/* The formats. Each returns 0 if the file is whole, else -1 with the finding set. */
int torch_judge_zip(struct source *source, struct finding *finding);
int torch_judge_legacy(struct source *source, struct finding *finding);
int torch_judge_pickle(struct source *source, struct finding *finding);
int containers_judge_tar(struct source *source, struct finding *finding);
int containers_judge_hdf5(struct source *source, struct finding *finding);
int simulations_judge_gromacs(struct source *source, struct finding *finding);
int simulations_judge_lammps(struct source *source, struct finding *finding);
int simulations_judge_cp2k(struct source *source, struct finding *finding);
int dcp_judge_metadata(struct source *source, struct finding *finding, struct table *needs);
int jsonfile_judge(struct source *source, struct finding *finding);
int jsonfile_judge_index(struct source *source, struct finding *finding, struct table *needs);
int jsonfile_judge_safetensors(struct source *source, struct finding *finding);

#endif
