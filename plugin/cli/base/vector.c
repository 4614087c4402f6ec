/* Arrays that grow. */
#include "cli/base/vector.h"

#include <stdlib.h>

#include "cli/base/command.h"
#include "util/say.h"

void *vector_need(void *allocated)
{
    if (allocated)
        return allocated;
    say("there is not enough memory for this; try on another machine");
    exit(STATUS_TROUBLE);
}

void *vector_make(size_t count, size_t size)
{
    return vector_need(calloc(count + 1, size));
}

void *vector_grow(void *items, size_t count, size_t *room, size_t size)
{
    if (count < *room)
        return items;
    *room = 2 * *room + 16;
    return vector_need(reallocarray(items, *room, size));
}

void vector_sort(void *items, size_t count, size_t size, int (*order)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, order);
}
