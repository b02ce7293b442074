/* base/arena.h: memory that is freed all at once. One thread at a time; NULL means ICE_NOMEM. */
#ifndef ICE_BASE_ARENA_H
#define ICE_BASE_ARENA_H

#include "base/shared.h"
#include "base/slice.h"

/* Starts as { 0 }. May be moved by assignment. */
typedef struct {
    struct ice_arena_chunk *chunk; /* the newest */
    struct ice_arena_hold *holds;
    size_t bytes; /* handed out, plus those of held objects */
} ice_arena;

/* Aligned for any type. */
ICE_CHECKED void *ice_arena_alloc(ice_ctx *ctx, ice_arena *arena, size_t count, size_t size);
ICE_CHECKED void *ice_arena_calloc(ice_ctx *ctx, ice_arena *arena, size_t count, size_t size);
ICE_CHECKED void *ice_arena_copy(ice_ctx *ctx, ice_arena *arena, const void *source, size_t count, size_t size);

/* NUL-terminated and unaligned. */
ICE_CHECKED char *ice_arena_slice_dup(ice_ctx *ctx, ice_arena *arena, ice_slice bytes);
ICE_CHECKED char *ice_arena_strdup(ice_ctx *ctx, ice_arena *arena, const char *text);
ICE_CHECKED ICE_PRINTF(3) char *ice_arena_format(ice_ctx *ctx, ice_arena *arena, const char *format, ...);

/* Takes a reference to a shared object until the arena is reset, so that what lives here may point into it. */
ICE_CHECKED ice_rc ice_arena_hold(ice_ctx *ctx, ice_arena *arena, const void *object);

/* Forgets everything but keeps the memory, so that a loop of like-sized rounds soon stops allocating. */
void ice_arena_reset(ice_arena *arena);
void ice_arena_free(ice_arena *arena);

#endif
