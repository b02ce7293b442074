#include "txn/key_table.h"

#include "base/alloc.h"

enum { FEWEST_HEADS = 64 };

static uint32_t *head_of(const ice_key_table *table, ice_key key)
{
    return &table->heads[key.low & (table->head_count - 1)];
}

static void link_row(ice_key_table *table, size_t index)
{
    uint32_t *head = head_of(table, table->rows[index].key);
    table->rows[index].next = *head;
    *head = (uint32_t)index + 1;
}

static ice_rc double_heads(ice_ctx *ctx, ice_key_table *table)
{
    size_t count = ICE_MAX(table->head_count * 2, FEWEST_HEADS);
    if (count > UINT32_MAX)
        return ice_fail(ctx, ICE_LIMIT, "too many keys to index");
    uint32_t *heads = ice_calloc(ctx, count, sizeof *heads);
    if (!heads)
        return ICE_NOMEM;
    ice_free(table->heads);
    table->heads = heads;
    table->head_count = count;
    for (size_t i = 0; i < table->count; i++)
        link_row(table, i);
    return ICE_OK;
}

ice_rc ice_key_table_add(ice_ctx *ctx, ice_key_table *table, ice_key key, int64_t position, uint32_t tag)
{
    ice_rc rc = ICE_RESERVE(ctx, table->rows, table->capacity, table->count + 1);
    if (!rc && table->count >= table->head_count)
        rc = double_heads(ctx, table);
    if (rc)
        return rc;
    table->rows[table->count] = (ice_key_row){ .key = key, .position = position, .tag = tag };
    link_row(table, table->count++);
    return ICE_OK;
}

const ice_key_row *ice_key_table_find(const ice_key_table *table, ice_key key, const ice_key_row *after)
{
    uint32_t next = after ? after->next : table->count ? *head_of(table, key) : 0;
    while (next && !ice_key_equal(table->rows[next - 1].key, key))
        next = table->rows[next - 1].next;
    return next ? &table->rows[next - 1] : NULL;
}

void ice_key_table_truncate(ice_key_table *table, size_t count)
{
    while (table->count > count) {
        const ice_key_row *last = &table->rows[--table->count];
        *head_of(table, last->key) = last->next;
    }
}

void ice_key_table_free(ice_key_table *table)
{
    ice_free(table->rows);
    ice_free(table->heads);
    *table = (ice_key_table){ 0 };
}
