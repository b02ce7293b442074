/* txn/key_index.h: a hash table from keys to rows, which may share a key. Rows are found newest first, and only the
 * newest can be taken out, which is all that a rollback needs. */
#ifndef ICE_TXN_KEY_INDEX_H
#define ICE_TXN_KEY_INDEX_H

#include "base/ctx.h"

/* A randomly seeded 128-bit hash, which stands for the values: a collision is less likely than a hardware fault. */
typedef struct {
    uint64_t low, high;
} ice_key;

typedef struct {
    ice_key key;
    int64_t position;
    uint32_t tag;  /* the caller's */
    uint32_t next; /* private */
} ice_key_row;

/* Starts as { 0 }. */
typedef struct {
    ice_key_row *rows;
    size_t count, capacity;
    uint32_t *heads; /* an index plus one; 0 when empty */
    size_t head_count;
} ice_key_index;

static inline bool ice_key_equal(ice_key a, ice_key b)
{
    return a.low == b.low && a.high == b.high;
}

ICE_CHECKED ice_rc ice_key_index_add(ice_ctx *ctx, ice_key_index *index, ice_key key, int64_t position, uint32_t tag);

/* The newest row with the key, or with `after` the newest that is older than that one. NULL when there is none. */
const ice_key_row *ice_key_index_find(const ice_key_index *index, ice_key key, const ice_key_row *after);

/* Keeps the oldest `count` rows. */
void ice_key_index_truncate(ice_key_index *index, size_t count);

/* Leaves { 0 }. */
void ice_key_index_free(ice_key_index *index);

#endif
