#include "txn/key_index.h"

#include "base/alloc.h"

enum { FEWEST_HEADS = 64 };

static uint32_t *head_of(const ice_key_index *index, ice_key key)
{
    return &index->heads[key.low & (index->head_count - 1)];
}

static void link_row(ice_key_index *index, size_t row)
{
    uint32_t *head = head_of(index, index->rows[row].key);
    index->rows[row].next = *head;
    *head = (uint32_t)row + 1;
}

static ice_rc double_heads(ice_ctx *ctx, ice_key_index *index)
{
    size_t count = ICE_MAX(index->head_count * 2, FEWEST_HEADS);
    if (count > UINT32_MAX)
        return ice_fail(ctx, ICE_LIMIT, "too many keys to index");
    uint32_t *heads = ice_calloc(ctx, count, sizeof *heads);
    if (!heads)
        return ICE_NOMEM;
    ice_free(index->heads);
    index->heads = heads;
    index->head_count = count;
    for (size_t i = 0; i < index->count; i++)
        link_row(index, i);
    return ICE_OK;
}

ice_rc ice_key_index_add(ice_ctx *ctx, ice_key_index *index, ice_key key, int64_t position, uint32_t tag)
{
    ice_rc rc = ICE_RESERVE(ctx, index->rows, index->capacity, index->count + 1);
    if (!rc && index->count >= index->head_count)
        rc = double_heads(ctx, index);
    if (rc)
        return rc;
    index->rows[index->count] = (ice_key_row){ .key = key, .position = position, .tag = tag };
    link_row(index, index->count++);
    return ICE_OK;
}

const ice_key_row *ice_key_index_find(const ice_key_index *index, ice_key key, const ice_key_row *after)
{
    uint32_t next = after ? after->next : index->count ? *head_of(index, key) : 0;
    while (next && !ice_key_equal(index->rows[next - 1].key, key))
        next = index->rows[next - 1].next;
    return next ? &index->rows[next - 1] : NULL;
}

void ice_key_index_truncate(ice_key_index *index, size_t count)
{
    while (index->count > count) {
        const ice_key_row *last = &index->rows[--index->count];
        *head_of(index, last->key) = last->next;
    }
}

void ice_key_index_free(ice_key_index *index)
{
    ice_free(index->rows);
    ice_free(index->heads);
    *index = (ice_key_index){ 0 };
}
