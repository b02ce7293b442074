/* base/shared.h: reference counting for immutable objects that threads, arenas and the cache hold together. */
#ifndef ICE_BASE_SHARED_H
#define ICE_BASE_SHARED_H

#include "base/ctx.h"

/* The first member of a shared object. */
typedef struct {
    _Atomic size_t references;
    void (*destroy)(void *object);
    size_t bytes; /* roughly what the object keeps alive, for memory bounds */
} ice_shared;

/* Starts with one reference. */
void ice_shared_init(ice_shared *shared, void (*destroy)(void *object), size_t bytes);

/* Both take any object that begins with an ice_shared, or NULL. `ice_retain` returns its argument. */
void *ice_retain(const void *object);
void ice_release(const void *object);

/* Zeroed, readable bytes after the end of every blob, so that decoders may load whole words. */
enum { ICE_BLOB_PADDING = 32 };

/* Shared bytes, such as a page. */
typedef struct {
    ice_shared shared;
    size_t len;
    _Alignas(16) uint8_t bytes[];
} ice_blob;

/* The bytes are left for the caller to fill. NULL means ICE_NOMEM. */
ICE_CHECKED ice_blob *ice_blob_new(ice_ctx *ctx, size_t len);

#endif
