/* base/alloc.h: heap memory. NULL always means ICE_NOMEM, with the message set; zero bytes is a valid request. */
#ifndef ICE_BASE_ALLOC_H
#define ICE_BASE_ALLOC_H

#include "base/ctx.h"
#include "base/slice.h"

#include <stdlib.h>

ICE_CHECKED void *ice_malloc(ice_ctx *ctx, size_t count, size_t size);
ICE_CHECKED void *ice_calloc(ice_ctx *ctx, size_t count, size_t size);
ICE_CHECKED void *ice_realloc(ice_ctx *ctx, void *old, size_t count, size_t size); /* keeps `old` on failure */
ICE_CHECKED char *ice_strdup(ice_ctx *ctx, const char *text);
ICE_CHECKED char *ice_slice_dup(ice_ctx *ctx, ice_slice bytes); /* NUL-terminated */
ICE_CHECKED ICE_PRINTF(2) char *ice_format(ice_ctx *ctx, const char *format, ...);

static inline void ice_free(void *memory)
{
    free(memory);
}

ICE_CHECKED ice_rc ice_grow(ice_ctx *ctx, void *array_address, size_t *capacity, size_t needed, size_t size);

/* Makes room for `needed` elements in a heap array: ICE_RESERVE(ctx, list->items, list->capacity, list->count + 1). */
#define ICE_RESERVE(ctx, array, capacity, needed)                                                                      \
    ((needed) <= (capacity) ? ICE_OK : ice_grow(ctx, &(array), &(capacity), needed, sizeof *(array)))

#endif
