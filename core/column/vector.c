#include "column/vector.h"

#include "base/limits.h"

_Static_assert(sizeof(ice_slice) == sizeof(ice_i128), "both are moved as wide values");

uint64_t ice_dictionary_id(void)
{
    static _Atomic uint64_t last;
    return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
}

ice_rc ice_slices_keep(ice_ctx *ctx, ice_arena *arena, ice_slice *slices, uint32_t count)
{
    size_t total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += slices[i].len;
    uint8_t *to = ice_arena_alloc(ctx, arena, total, 1);
    if (!to)
        return ICE_NOMEM;
    for (uint32_t i = 0; i < count; i++) {
        if (slices[i].len)
            memcpy(to, slices[i].ptr, slices[i].len);
        slices[i].ptr = to;
        to += slices[i].len;
    }
    return ICE_OK;
}

static ice_rc null_constant(ice_ctx *ctx, ice_arena *arena, const ice_type *type, uint32_t count, ice_vector *out)
{
    static const uint8_t is_null = 1;
    static const ice_value zero;
    static const uint32_t no_elements[2];
    *out = (ice_vector){ .type = type, .count = count, .constant = true, .nulls = &is_null };
    if (ice_storage_of(type) != ICE_NESTED) {
        out->values = &zero;
        return ICE_OK;
    }
    ice_vector *children = ice_arena_alloc(ctx, arena, type->field_count, sizeof *children);
    ice_rc rc = children ? ICE_OK : ICE_NOMEM;
    for (uint32_t i = 0; i < type->field_count && !rc; i++)
        rc = null_constant(ctx, arena, &type->fields[i].type, type->id == ICE_STRUCT ? count : 0, &children[i]);
    out->children = children;
    out->offsets = type->id == ICE_STRUCT ? NULL : no_elements;
    return rc;
}

ice_rc ice_vector_constant(ice_ctx *ctx, ice_arena *arena, const ice_type *type, const ice_value *value, uint32_t count,
                           ice_vector *out)
{
    if (value->null)
        return null_constant(ctx, arena, type, count, out);
    ice_value *copy = ice_arena_copy(ctx, arena, value, 1, sizeof *value);
    if (!copy)
        return ICE_NOMEM;
    *out = (ice_vector){ .type = type, .count = count, .constant = true, .values = copy };
    return ice_value_keep(ctx, arena, ice_storage_of(type), copy);
}

/* Inlined, so that `width` is a constant and each copy one move. */
static inline void *gather(ice_ctx *ctx, ice_arena *arena, const void *from, size_t width, const uint32_t *rows,
                           uint32_t count)
{
    uint8_t *to = ice_arena_alloc(ctx, arena, count, width);
    for (size_t i = 0; to && i < count; i++)
        memcpy(to + i * width, (const uint8_t *)from + rows[i] * width, width);
    return to;
}

/* Like the next, changes `vector` in place. */
static ice_rc take_children(ice_ctx *ctx, ice_arena *arena, const uint32_t *rows, uint32_t count, ice_vector *vector)
{
    ice_vector *children = ice_arena_alloc(ctx, arena, vector->type->field_count, sizeof *children);
    ice_rc rc = children ? ICE_OK : ICE_NOMEM;
    for (uint32_t i = 0; i < vector->type->field_count && !rc; i++)
        rc = ice_vector_take(ctx, arena, &vector->children[i], rows, count, &children[i]);
    vector->children = children;
    return rc;
}

static ice_rc take_elements(ice_ctx *ctx, ice_arena *arena, const uint32_t *rows, uint32_t count, ice_vector *vector)
{
    const uint32_t *from = vector->offsets;
    uint32_t *offsets = ice_arena_alloc(ctx, arena, (size_t)count + 1, sizeof *offsets);
    if (!offsets)
        return ICE_NOMEM;
    uint64_t total = 0;
    for (uint32_t i = 0; i < count; i++) {
        offsets[i] = (uint32_t)total;
        total += from[rows[i] + 1] - from[rows[i]];
    }
    if (total > ICE_MAX_ELEMENTS)
        return ice_fail(ctx, ICE_LIMIT, "more than %zu list or map entries in one batch", ICE_MAX_ELEMENTS);
    offsets[count] = (uint32_t)total;

    uint32_t *elements = ice_arena_alloc(ctx, arena, total, sizeof *elements);
    if (!elements)
        return ICE_NOMEM;
    for (uint32_t i = 0, at = 0; i < count; i++)
        for (uint32_t element = from[rows[i]]; element < from[rows[i] + 1]; element++)
            elements[at++] = element;
    vector->offsets = offsets;
    return take_children(ctx, arena, elements, (uint32_t)total, vector);
}

static ice_rc take_values(ice_ctx *ctx, ice_arena *arena, const uint32_t *rows, uint32_t count, ice_vector *vector)
{
    if (vector->codes) {
        vector->codes = gather(ctx, arena, vector->codes, sizeof *vector->codes, rows, count);
        return vector->codes ? ICE_OK : ICE_NOMEM;
    }
    if (ice_storage_width(ice_storage_of(vector->type)) == sizeof(int64_t))
        vector->values = gather(ctx, arena, vector->values, sizeof(int64_t), rows, count);
    else
        vector->values = gather(ctx, arena, vector->values, sizeof(ice_i128), rows, count);
    return vector->values ? ICE_OK : ICE_NOMEM;
}

ice_rc ice_vector_take(ice_ctx *ctx, ice_arena *arena, const ice_vector *vector, const uint32_t *rows, uint32_t count,
                       ice_vector *out)
{
    *out = *vector;
    out->count = count;
    if (out->constant || !rows)
        return ICE_OK;
    if (out->nulls) {
        const uint8_t *nulls = gather(ctx, arena, out->nulls, 1, rows, count);
        if (!nulls)
            return ICE_NOMEM;
        out->nulls = memchr(nulls, 1, count) ? nulls : NULL;
    }
    if (ice_storage_of(out->type) != ICE_NESTED)
        return take_values(ctx, arena, rows, count, out);
    if (out->type->id == ICE_STRUCT)
        return take_children(ctx, arena, rows, count, out);
    return take_elements(ctx, arena, rows, count, out);
}

/* Makes `vector` null wherever `nulls`, which has all its rows, says so. */
static ice_rc add_nulls(ice_ctx *ctx, ice_arena *arena, const uint8_t *nulls, ice_vector *vector)
{
    if (vector->constant) {
        if (ice_vector_is_null(vector, 0))
            return ICE_OK;
        uint32_t *first_row = ice_arena_calloc(ctx, arena, vector->count, sizeof *first_row);
        vector->constant = false;
        ice_rc rc = first_row ? ice_vector_take(ctx, arena, vector, first_row, vector->count, vector) : ICE_NOMEM;
        if (rc)
            return rc;
    }
    if (vector->nulls) {
        uint8_t *either = ice_arena_alloc(ctx, arena, vector->count, 1);
        if (!either)
            return ICE_NOMEM;
        for (uint32_t row = 0; row < vector->count; row++)
            either[row] = nulls[row] | vector->nulls[row];
        nulls = either;
    }
    vector->nulls = nulls;
    return ICE_OK;
}

ice_rc ice_vector_descend(ice_ctx *ctx, ice_arena *arena, const ice_vector *vector, const uint32_t *route,
                          uint32_t depth, ice_vector *out)
{
    ice_vector at = *vector;
    for (uint32_t level = 0; level < depth; level++) {
        if (at.type->id != ICE_STRUCT || !at.children)
            return ice_fail(ctx, ICE_INVALID, "a field inside a %s has no single value", ice_types[at.type->id].name);
        ice_vector child = at.children[route[level]];
        child.count = at.count;
        child.constant |= at.constant;
        ice_rc rc = ICE_OK;
        if (at.constant && ice_vector_is_null(&at, 0))
            rc = null_constant(ctx, arena, child.type, at.count, &child);
        else if (!at.constant && at.nulls)
            rc = add_nulls(ctx, arena, at.nulls, &child);
        if (rc)
            return rc;
        at = child;
    }
    *out = at;
    return ICE_OK;
}

void ice_vector_key(ice_ctx *ctx, const ice_vector *vector, uint32_t row, ice_buf *out)
{
    ice_storage storage = ice_storage_of(vector->type);
    if (storage != ICE_NESTED) {
        ice_value value = ice_vector_get(vector, row);
        ice_value_key(ctx, storage, &value, out);
        return;
    }
    bool null = ice_vector_is_null(vector, row);
    ice_buf_byte(ctx, out, !null);
    if (null)
        return;
    uint32_t first = ice_vector_row(vector, row), end = first + 1;
    if (vector->type->id != ICE_STRUCT) {
        end = vector->offsets[first + 1];
        first = vector->offsets[first];
        ice_buf_varint(ctx, out, end - first);
    }
    for (uint32_t element = first; element < end; element++)
        for (uint32_t i = 0; i < vector->type->field_count; i++)
            ice_vector_key(ctx, &vector->children[i], element, out);
}
