/* Arrays that grow. With no memory left, the command says so and ends. */
#ifndef CLI_BASE_VECTOR_H
#define CLI_BASE_VECTOR_H

#include <stddef.h>

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t count;                                                                              \
        size_t room;                                                                               \
    }

/* Moves the items, so no pointer to one outlives it. */
#define VECTOR_ADD(vector, ...)                                                                    \
    ((vector).at = vector_grow((vector).at, (vector).count, &(vector).room, sizeof *(vector).at),  \
     (vector).at[(vector).count++] = (__VA_ARGS__))

void *vector_grow(void *items, size_t count, size_t *room, size_t size);

/* Returns what was allocated, unless it is NULL. */
void *vector_need(void *allocated) __attribute__((returns_nonnull));

/* Zeroed, and never NULL, even for none. */
void *vector_make(size_t count, size_t size);

/* Like qsort, which does not take the NULL of an empty vector. */
void vector_sort(void *items, size_t count, size_t size, int (*order)(const void *, const void *));

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
