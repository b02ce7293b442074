/* parquet/input.h: one reader's access to its file: the bytes, and what the cache has already made of them. */
#ifndef ICE_PARQUET_INPUT_H
#define ICE_PARQUET_INPUT_H

#include "base/arena.h"
#include "codec/compress.h"
#include "io/io.h"

/* The first member of whatever is parsed from a file and then shared: the arena holds all that it points to. */
typedef struct {
    ice_shared shared;
    ice_arena arena;
} ice_pq_object;

typedef enum {
    ICE_PQ_KEY_FOOTER,
    ICE_PQ_KEY_OFFSET_INDEX,
    ICE_PQ_KEY_COLUMN_INDEX,
    ICE_PQ_KEY_BLOOM,
    ICE_PQ_KEY_COPY, /* from here on, cached only with `cache_pages` */
    ICE_PQ_KEY_PAGE,
    ICE_PQ_KEY_DICTIONARY
} ice_pq_key_kind;

/* Names an object within its file. It has no padding. */
typedef struct {
    int64_t offset;
    uint64_t detail; /* whatever else shaped the object */
    uint32_t leaf;
    uint32_t kind;
} ice_pq_key;

/* Some of a file's bytes, as they are. */
typedef struct {
    ice_pq_object object;
    ice_byte_range range;
    const uint8_t *bytes;
} ice_pq_copy;

typedef struct {
    ice_file *file;
    bool cache_pages;
    ice_slice tail; /* the end of the file, which came with the footer and often holds the indexes too */
    int64_t size;
    const ice_pq_copy *copy; /* retained; serves the reads that fall inside it */
    ice_buf key;             /* room for an ice_pq_key, then the file's identity */
    ice_buf read;            /* the bytes last read */
    int64_t read_offset;
    ice_codec_state codecs;
} ice_pq_input;

/* Freeing is safe after a failure, and on { 0 }. */
ICE_CHECKED ice_rc ice_pq_input_init(ice_ctx *ctx, ice_file *file, bool cache_pages, ice_pq_input *out);
void ice_pq_input_free(ice_pq_input *input);

bool ice_pq_input_covers(const ice_pq_input *input, ice_byte_range range);
bool ice_pq_input_in_tail(const ice_pq_input *input, ice_byte_range range);

/* The bytes last until the next read and are followed by ICE_BLOB_PADDING more. Reading further from the same offset
 * fetches only what is new. */
ICE_CHECKED ice_rc ice_pq_input_read(ice_ctx *ctx, ice_pq_input *input, ice_byte_range range, ice_slice *out);

static inline ice_pq_key ice_pq_copy_key(ice_byte_range range)
{
    return (ice_pq_key){ .kind = ICE_PQ_KEY_COPY, .offset = range.offset, .detail = (uint64_t)range.len };
}

/* Makes `*copy`, a reference that the caller keeps, the input's copy; fetches it first if it is NULL. */
ICE_CHECKED ice_rc ice_pq_input_use_copy(ice_ctx *ctx, ice_pq_input *input, ice_byte_range range,
                                         const ice_pq_copy **copy);

/* A zeroed object of `size` bytes with one reference. NULL means ICE_NOMEM. */
ICE_CHECKED void *ice_pq_object_new(ice_ctx *ctx, size_t size);

/* A new reference, or NULL. */
void *ice_pq_cache_get(ice_ctx *ctx, ice_pq_input *input, ice_pq_key key);

/* Ends the making of an object: drops it and returns NULL if `rc` is a failure, and otherwise offers it to the cache.
 */
void *ice_pq_object_finish(ice_ctx *ctx, ice_pq_input *input, ice_pq_key key, void *object, ice_rc rc);

#endif
