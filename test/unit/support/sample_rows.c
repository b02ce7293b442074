#include "test/unit/support/sample_rows.h"

#include "type/decimal.h"
#include "type/text.h"
#include "type/time.h"

#include <math.h>

enum { MOST_FIELDS = 128 };

static bool skip_text(const char **at, const char *text)
{
    bool found = !strncmp(*at, text, strlen(text));
    *at += found ? strlen(text) : 0;
    return found;
}

static const char *take_text(const char **at, size_t length)
{
    const char *text = ice_arena_slice_dup(test_ctx, test_arena, ice_slice_of(*at, length));
    require(text);
    *at += length;
    return text;
}

static ice_type read_type(const char **at, int32_t *last_id)
{
    ice_type type = { .id = ICE_STRUCT };
    if (skip_text(at, "list<")) {
        type.id = ICE_LIST;
    } else if (skip_text(at, "map<")) {
        type.id = ICE_MAP;
    } else if (!skip_text(at, "struct<")) {
        size_t length = strcspn(*at, "(,>");
        length = (*at)[length] == '(' ? strcspn(*at, ")") + 1 : length;
        assert_ok(ice_type_parse(test_ctx, test_arena, take_text(at, length), &type));
        return type;
    }
    type.fields = ice_arena_calloc(test_ctx, test_arena, MOST_FIELDS, sizeof *type.fields);
    do {
        require(type.fields && type.field_count < MOST_FIELDS);
        ice_field *field = &type.fields[type.field_count++];
        bool is_key = type.id == ICE_MAP && type.field_count == 1;
        field->id = ++*last_id;
        field->name = type.id == ICE_STRUCT ? take_text(at, strcspn(*at, "!:"))
                      : type.id == ICE_LIST ? "element"
                      : is_key              ? "key"
                                            : "value";
        field->required = skip_text(at, "!") || is_key;
        skip_text(at, ":");
        field->type = read_type(at, last_id);
    } while (skip_text(at, ","));
    require(skip_text(at, ">"));
    return type;
}

const ice_type *sample_type(const char *text)
{
    int32_t last_id = 0;
    ice_type type = read_type(&text, &last_id);
    const ice_type *copy = ice_arena_copy(test_ctx, test_arena, &type, 1, sizeof type);
    require(copy && !*text);
    return copy;
}

const ice_type *sample_every_type(void)
{
    return sample_type("struct<id!:long,b:boolean,i:int,f:float,d:double,d9:decimal(9,2),d18:decimal(18,0),"
                       "d20:decimal(20,5),d38:decimal(38,38),day:date,time:time,ts:timestamp,tz:timestamptz,"
                       "ns:timestamp_ns,nz:timestamptz_ns,s:string,u:uuid,x:fixed(3),bin:binary,shape:geometry,"
                       "place:geography(srid:4269,karney),v:variant,none:unknown,tags:list<string>,"
                       "grid!:list<!list<!int>>,home:struct<zip!:int,gap:unknown,at:struct<x:double,ok:boolean>>,"
                       "m:map<string,list<struct<a:long,v:variant>>>>");
}

static ice_vector finish(ice_builder *builder)
{
    ice_vector rows;
    assert_ok(ice_builder_finish(test_ctx, builder, test_arena, &rows));
    ice_builder_free(builder);
    return rows;
}

ice_vector sample_rows(const ice_type *type, const char *const *texts)
{
    ice_builder builder;
    assert_ok(ice_builder_init(test_ctx, type, &builder));
    for (; *texts; texts++)
        assert_ok(ice_builder_add_json(test_ctx, &builder, ice_slice_text(*texts)));
    return finish(&builder);
}

static ice_slice bytes_for(const ice_type *type, uint64_t bits)
{
    static const uint8_t point[21] = { 1, 1 };
    if (type->id == ICE_GEOMETRY || type->id == ICE_GEOGRAPHY)
        return ice_slice_of(point, sizeof point);
    const char *text = ice_arena_format(test_ctx, test_arena, "%016" PRIx64 "é%0*d", bits, 80, 0);
    require(text);
    size_t length = bits % 7 ? bits % 13 : 90;
    return ice_slice_of(text, type->id == ICE_UUID ? ICE_UUID_BYTES : type->id == ICE_FIXED ? type->length : length);
}

static ice_value value_for(const ice_type *type, uint64_t bits)
{
    static const double odd[] = { 0.0, -0.0, INFINITY, -INFINITY };
    int64_t integer = (int64_t)bits;
    switch (type->id) {
    case ICE_BOOLEAN:
        return (ice_value){ .i = integer < 0 };
    case ICE_INT:
    case ICE_DATE:
        return (ice_value){ .i = (int32_t)integer };
    case ICE_TIME:
        return (ice_value){ .i = (int64_t)(bits % ICE_MICROS_PER_DAY) };
    case ICE_FLOAT:
        return (ice_value){ .f = bits % 11 ? (float)integer / 1e9F : NAN };
    case ICE_DOUBLE:
        return (ice_value){ .f = bits % 11 ? (double)integer / 1e9 : odd[bits / 11 % ICE_COUNT(odd)] };
    case ICE_DECIMAL:
        return (ice_value){ .d = (ice_i128)integer * INT64_MAX % ice_power_of_ten(type->precision) };
    default:
        return ice_storage_of(type) == ICE_BYTES ? (ice_value){ .s = bytes_for(type, bits) }
                                                 : (ice_value){ .i = integer };
    }
}

static void add_random(ice_builder *builder, bool required, uint64_t variety)
{
    const ice_type *type = builder->type;
    uint64_t bits = test_random() % variety * UINT64_C(0x9e3779b97f4a7c15);
    if (type->id == ICE_UNKNOWN || (!required && test_random() % 5 == 0)) {
        assert_ok(ice_builder_add(test_ctx, builder, &ICE_NULL_VALUE));
    } else if (type->id == ICE_VARIANT) {
        const char *json =
            ice_arena_format(test_ctx, test_arena, "{\"k%d\":[%" PRIu64 ",null]}", (int)(bits % 3), bits);
        require(json);
        assert_ok(ice_builder_add_json(test_ctx, builder, ice_slice_text(json)));
    } else if (builder->storage != ICE_NESTED) {
        ice_value value = value_for(type, bits);
        assert_ok(ice_builder_add(test_ctx, builder, &value));
    } else {
        for (uint64_t left = type->id == ICE_STRUCT ? 1 : test_random() % 4; left; left--)
            for (uint32_t i = 0; i < type->field_count; i++)
                add_random(&builder->children[i], type->fields[i].required, variety);
        assert_ok(ice_builder_close(test_ctx, builder));
    }
}

ice_vector sample_random_rows(const ice_type *type, uint32_t count, uint64_t variety)
{
    ice_builder builder;
    assert_ok(ice_builder_init(test_ctx, type, &builder));
    while (builder.count < count)
        add_random(&builder, true, variety);
    return finish(&builder);
}

const char *sample_text(ice_buf *buffer)
{
    assert_ok(ice_buf_check(test_ctx, buffer));
    const char *text = ice_arena_slice_dup(test_ctx, test_arena, ice_buf_slice(buffer));
    ice_buf_free(buffer);
    require(text);
    return text;
}

const char *sample_json(const ice_vector *vector, uint32_t row)
{
    ice_buf json = { 0 };
    assert_ok(ice_vector_json(test_ctx, vector, row, &json));
    return sample_text(&json);
}

void assert_same_row(const ice_vector *a, uint32_t a_row, const ice_vector *b, uint32_t b_row)
{
    ice_buf a_key = { 0 }, b_key = { 0 };
    ice_vector_key(test_ctx, a, a_row, &a_key);
    ice_vector_key(test_ctx, b, b_row, &b_key);
    bool same = ice_slice_equal(ice_buf_slice(&a_key), ice_buf_slice(&b_key));
    ice_buf_free(&a_key);
    ice_buf_free(&b_key);
    if (!same)
        fail_msg("row %" PRIu32 ": %s is not %s", a_row, sample_json(a, a_row), sample_json(b, b_row));
}
