/* How `autoresume prune` learns what a running job is reading: it leaves a question in the job's
 * folder, and the coordinator puts the answer beside it. */
#ifndef STORE_QUESTIONS_H
#define STORE_QUESTIONS_H

#include "process/readers.h"
#include "store/base/names.h"
#include "util/fault.h"

int question_post(const char *dir, struct name *question, struct fault *fault);

/* Adds the answer to `readers`. False if there is none yet. */
bool question_collect(const char *dir, const struct name *question, struct readers *readers);

/* Removes the question and its answer. */
void question_withdraw(const char *dir, const struct name *question);

/* Names one that has no answer yet, if there is any. */
bool question_find(const char *dir, struct name *question);
int question_answer(const char *dir, const struct name *question, const struct readers *readers);

#endif
