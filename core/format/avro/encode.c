/* avro-c encodes whatever implements its value interface, so vectors are shown to it in place, with nothing copied.
 * It never sees our schema, whose names it might reject. Types with the same encoding stand in for each other: a string
 * is shown as bytes and a map as an array of pairs, which lets both hold NUL characters.
 *
 * When avro-c fails it writes to one message buffer that all threads share. So it is given room for the longest
 * possible encoding of each row, and cannot fail of itself. */
#include "format/avro/encode.h"

#include "base/alloc.h"
#include "column/variant.h"
#include "format/avro/schema_text.h"
#include "type/decimal.h"

#include <avro.h>
#include <errno.h>

/* The most that one node adds besides its bytes: a union's tag, and a decimal or a length and an end mark. */
enum { NODE_BYTES = 1 + sizeof(ice_i128) };

/* One place in the record. Encoding goes depth first, so a node only ever stands for one value at a time. */
typedef struct node {
    avro_type_t kind;
    bool option;
    const ice_type *type;
    struct node *children;
    uint32_t child_count;

    ice_ctx *ctx;
    const ice_vector *vector; /* NULL for the row itself, a map's pair and a variant's halves */
    uint32_t row;
    ice_slice half; /* of a variant */
    uint8_t decimal[sizeof(ice_i128)];
} node;

struct ice_avro_records {
    ice_arena arena;
    node root;
    avro_writer_t writer;
};

static const avro_type_t kinds[ICE_TYPE_COUNT] = {
    [ICE_BOOLEAN] = AVRO_BOOLEAN,   [ICE_INT] = AVRO_INT64,          [ICE_LONG] = AVRO_INT64,
    [ICE_FLOAT] = AVRO_FLOAT,       [ICE_DOUBLE] = AVRO_DOUBLE,      [ICE_DECIMAL] = AVRO_FIXED,
    [ICE_DATE] = AVRO_INT64,        [ICE_TIME] = AVRO_INT64,         [ICE_TIMESTAMP] = AVRO_INT64,
    [ICE_TIMESTAMPTZ] = AVRO_INT64, [ICE_TIMESTAMP_NS] = AVRO_INT64, [ICE_TIMESTAMPTZ_NS] = AVRO_INT64,
    [ICE_STRING] = AVRO_BYTES,      [ICE_UUID] = AVRO_FIXED,         [ICE_FIXED] = AVRO_FIXED,
    [ICE_BINARY] = AVRO_BYTES,      [ICE_GEOMETRY] = AVRO_BYTES,     [ICE_GEOGRAPHY] = AVRO_BYTES,
    [ICE_VARIANT] = AVRO_RECORD,    [ICE_UNKNOWN] = AVRO_NULL,       [ICE_STRUCT] = AVRO_RECORD,
    [ICE_LIST] = AVRO_ARRAY,        [ICE_MAP] = AVRO_ARRAY,
};

static const avro_value_iface_t value_interface, option_interface;
static const node null_node = { .kind = AVRO_NULL };

static avro_value_t shown_as(const avro_value_iface_t *interface, const node *n)
{
    return (avro_value_t){ (avro_value_iface_t *)interface, (void *)n };
}

/* The rows of a list's or map's children start at `[0]` and end before `[1]`. */
static const uint32_t *item_range(const ice_vector *vector, uint32_t row)
{
    return &vector->offsets[ice_vector_row(vector, row)];
}

static ice_slice bytes_of(const ice_vector *vector, uint32_t row)
{
    return vector->s[ice_vector_slot(vector, row)];
}

#define INTERFACE __attribute__((unused)) const avro_value_iface_t *interface

static avro_type_t get_type(INTERFACE, const void *self)
{
    return ((const node *)self)->kind;
}

static int get_null(INTERFACE, __attribute__((unused)) const void *self)
{
    return 0;
}

static int get_long(INTERFACE, const void *self, int64_t *out)
{
    const node *n = self;
    *out = n->vector->i[ice_vector_slot(n->vector, n->row)];
    return 0;
}

static int get_boolean(INTERFACE, const void *self, int *out)
{
    const node *n = self;
    *out = n->vector->i[ice_vector_slot(n->vector, n->row)] != 0;
    return 0;
}

static int get_double(INTERFACE, const void *self, double *out)
{
    const node *n = self;
    *out = n->vector->f[ice_vector_slot(n->vector, n->row)];
    return 0;
}

static int get_float(INTERFACE, const void *self, float *out)
{
    const node *n = self;
    *out = (float)n->vector->f[ice_vector_slot(n->vector, n->row)];
    return 0;
}

static int get_bytes(INTERFACE, const void *self, const void **out, size_t *size)
{
    const node *n = self;
    ice_slice bytes = n->vector ? bytes_of(n->vector, n->row) : n->half;
    *out = bytes.ptr ? (const void *)bytes.ptr : "";
    *size = bytes.len;
    return 0;
}

static int get_fixed(INTERFACE, const void *self, const void **out, size_t *size)
{
    node *n = (node *)self;
    if (n->type->id != ICE_DECIMAL)
        return get_bytes(interface, self, out, size);
    *size = ice_decimal_width(n->type->precision);
    *out = n->decimal;
    ice_decimal_to_bytes(n->vector->d[ice_vector_slot(n->vector, n->row)], *size, n->decimal);
    return 0;
}

/* Called once for each record or array, before its children. */
static int get_size(INTERFACE, const void *self, size_t *out)
{
    const node *n = self;
    *out = n->child_count;
    if (n->kind == AVRO_ARRAY) {
        const uint32_t *range = item_range(n->vector, n->row);
        *out = range[1] - range[0];
    } else if (n->type->id == ICE_VARIANT) {
        ice_variant_metadata metadata;
        if (ice_variant_split(n->ctx, bytes_of(n->vector, n->row), &metadata, &n->children[1].half))
            return EINVAL;
        n->children[0].half = metadata.bytes;
    }
    return 0;
}

static int get_by_index(INTERFACE, const void *self, size_t index, avro_value_t *out, const char **name)
{
    const node *n = self;
    node *child = n->children;
    if (n->kind == AVRO_ARRAY) {
        child->row = item_range(n->vector, n->row)[0] + (uint32_t)index;
    } else {
        child += index;
        child->row = n->vector ? ice_vector_row(n->vector, n->row) : n->row;
    }
    *out = shown_as(child->option ? &option_interface : &value_interface, child);
    if (name)
        *name = "";
    return 0;
}

static avro_type_t get_union_type(INTERFACE, __attribute__((unused)) const void *self)
{
    return AVRO_UNION;
}

static int get_discriminant(INTERFACE, const void *self, int *out)
{
    const node *n = self;
    *out = !ice_vector_is_null(n->vector, n->row);
    return 0;
}

static int get_current_branch(INTERFACE, const void *self, avro_value_t *out)
{
    const node *n = self;
    *out = shown_as(&value_interface, ice_vector_is_null(n->vector, n->row) ? &null_node : n);
    return 0;
}

static const avro_value_iface_t value_interface = {
    .get_type = get_type,
    .get_null = get_null,
    .get_boolean = get_boolean,
    .get_long = get_long,
    .get_float = get_float,
    .get_double = get_double,
    .get_bytes = get_bytes,
    .get_fixed = get_fixed,
    .get_size = get_size,
    .get_by_index = get_by_index,
};

static const avro_value_iface_t option_interface = {
    .get_type = get_union_type,
    .get_discriminant = get_discriminant,
    .get_current_branch = get_current_branch,
};

static ice_rc build_node(ice_ctx *ctx, ice_arena *arena, node *n);

static ice_rc build_fields(ice_ctx *ctx, ice_arena *arena, node *n)
{
    n->children = ice_arena_alloc(ctx, arena, n->type->field_count, sizeof *n->children);
    ice_rc rc = n->children ? ICE_OK : ICE_NOMEM;
    for (uint32_t i = 0; !rc && i < n->type->field_count; i++) {
        const ice_field *field = &n->type->fields[i];
        node *child = &n->children[n->child_count++];
        *child = (node){ kinds[field->type.id], ice_avro_is_option(field), .type = &field->type };
        rc = build_node(ctx, arena, child);
    }
    return rc;
}

static ice_rc build_node(ice_ctx *ctx, ice_arena *arena, node *n)
{
    if (n->type->id != ICE_MAP && n->type->id != ICE_VARIANT)
        return n->type->field_count ? build_fields(ctx, arena, n) : ICE_OK;
    n->child_count = n->type->id == ICE_MAP ? 1 : 2;
    n->children = ice_arena_alloc(ctx, arena, n->child_count, sizeof *n->children);
    if (!n->children)
        return ICE_NOMEM;
    if (n->type->id == ICE_VARIANT) {
        n->children[0] = n->children[1] = (node){ .kind = AVRO_BYTES };
        return ICE_OK;
    }
    n->children[0] = (node){ .kind = AVRO_RECORD, .type = n->type };
    return build_fields(ctx, arena, n->children);
}

ice_rc ice_avro_records_new(ice_ctx *ctx, const ice_type *schema, ice_avro_records **out)
{
    ice_avro_records *records = ice_calloc(ctx, 1, sizeof *records);
    if (!records)
        return ICE_NOMEM;
    records->root = (node){ .kind = AVRO_RECORD, .type = schema };
    records->writer = avro_writer_memory(NULL, 0);
    ice_rc rc = records->writer ? build_node(ctx, &records->arena, &records->root) : ice_nomem(ctx);
    if (rc)
        ice_avro_records_free(records);
    else
        *out = records;
    return rc;
}

void ice_avro_records_free(ice_avro_records *records)
{
    if (!records)
        return;
    if (records->writer)
        avro_writer_free(records->writer);
    ice_arena_free(&records->arena);
    ice_free(records);
}

static void bind_fields(ice_ctx *ctx, node *parent, const ice_vector *vectors)
{
    for (uint32_t i = 0; i < parent->child_count; i++) {
        node *n = &parent->children[i];
        n->ctx = ctx;
        n->vector = &vectors[i];
        if (n->type->field_count && vectors[i].children)
            bind_fields(ctx, n->type->id == ICE_MAP ? n->children : n, vectors[i].children);
    }
}

void ice_avro_records_bind(ice_ctx *ctx, ice_avro_records *records, const ice_vector *columns)
{
    bind_fields(ctx, &records->root, columns);
}

/* No encoding of the fields at this row is longer. */
static size_t most_bytes(const node *parent, uint32_t row)
{
    size_t bytes = (size_t)parent->child_count * NODE_BYTES;
    for (const node *n = parent->children; n < parent->children + parent->child_count; n++) {
        ice_storage storage = ice_storage_of(n->type);
        if (storage < ICE_BYTES || (n->option && ice_vector_is_null(n->vector, row)))
            continue;
        if (storage == ICE_BYTES) {
            bytes += bytes_of(n->vector, row).len;
        } else if (n->kind == AVRO_RECORD) {
            bytes += most_bytes(n, ice_vector_row(n->vector, row));
        } else {
            const uint32_t *range = item_range(n->vector, row);
            for (uint32_t item = range[0]; item < range[1]; item++)
                bytes += most_bytes(n->type->id == ICE_MAP ? n->children : n, item);
        }
    }
    return bytes;
}

ice_rc ice_avro_records_encode(ice_ctx *ctx, ice_avro_records *records, uint32_t row, ice_buf *out)
{
    size_t most = most_bytes(&records->root, row);
    uint8_t *room = ice_buf_room(ctx, out, most);
    if (!room)
        return ICE_NOMEM;
    records->root.row = row;
    avro_value_t value = shown_as(&value_interface, &records->root);
    avro_writer_memory_set_dest(records->writer, (const char *)room, (int64_t)most);
    if (avro_value_write(records->writer, &value))
        return ice_wrap(ctx, ICE_INVALID, "a row cannot be encoded as Avro");
    out->len += (size_t)avro_writer_tell(records->writer);
    return ICE_OK;
}
