/* base/cache.h: the connection's least-recently-used cache of shared objects, bounded in bytes. Thread-safe.
 *
 * Nothing is ever invalidated, so a key has to name the content: start it with a word for the kind of object, and
 * include the file's identity and whatever else shaped the object. */
#ifndef ICE_BASE_CACHE_H
#define ICE_BASE_CACHE_H

#include "base/shared.h"
#include "base/slice.h"

typedef struct ice_cache ice_cache;

ice_cache *ice_cache_new(void);
void ice_cache_free(ice_cache *cache);

/* A new reference, or NULL. */
void *ice_cache_get(ice_ctx *ctx, ice_slice key);

/* Takes a reference of its own. Keeps nothing when memory is short or the object would crowd out the rest. */
void ice_cache_put(ice_ctx *ctx, ice_slice key, const void *object);

/* The same for an object that may never be wanted again, such as a page. Once the cache has some size, it is kept only
 * when it comes a second time, so that a long run of them neither evicts the rest nor touches fresh memory. */
void ice_cache_offer(ice_ctx *ctx, ice_slice key, const void *object);

/* Evicts until the `cache` setting holds. */
void ice_cache_trim(ice_ctx *ctx);

#endif
