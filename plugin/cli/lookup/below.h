/* The runs in folders right below a folder: stages, an array's tasks, and further dir= runs. */
#ifndef CLI_LOOKUP_BELOW_H
#define CLI_LOOKUP_BELOW_H

/* Visits them by name. Returns the highest exit status. */
typedef int below_visit(void *context, const char *dir);
int below_each(const char *dir, below_visit *visit, void *context);

#endif
