#include "base/shared.h"

#include "base/alloc.h"

void ice_shared_init(ice_shared *shared, void (*destroy)(void *object), size_t bytes)
{
    atomic_init(&shared->references, 1);
    shared->destroy = destroy;
    shared->bytes = bytes;
}

void *ice_retain(const void *object)
{
    ice_shared *shared = (ice_shared *)object;
    if (shared)
        atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

void ice_release(const void *object)
{
    ice_shared *shared = (ice_shared *)object;
    if (shared && atomic_fetch_sub_explicit(&shared->references, 1, memory_order_acq_rel) == 1)
        shared->destroy(shared);
}

ice_blob *ice_blob_new(ice_ctx *ctx, size_t len)
{
    size_t bytes;
    if (__builtin_add_overflow(len, sizeof(ice_blob) + ICE_BLOB_PADDING, &bytes))
        bytes = SIZE_MAX;
    ice_blob *blob = ice_malloc(ctx, bytes, 1);
    if (!blob)
        return NULL;
    ice_shared_init(&blob->shared, free, bytes);
    blob->len = len;
    memset(blob->bytes + len, 0, ICE_BLOB_PADDING);
    return blob;
}
