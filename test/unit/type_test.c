#include "test/unit/support/sample_rows.h"

#include "base/limits.h"
#include "type/text.h"
#include "type/transform.h"

#include <math.h>

static const char *text_of(const ice_type *type)
{
    ice_buf text = { 0 };
    ice_type_text(test_ctx, type, &text);
    return sample_text(&text);
}

static ice_value value_of(const ice_type *type, const char *text)
{
    ice_value value;
    assert_ok(ice_value_from_text(test_ctx, test_arena, type, ice_slice_text(text), &value));
    return value;
}

TEST(types_read_and_write_their_spelling)
{
    const char *const cases[][2] = {
        { "long", "long" },
        { "TimestampTZ_ns", "timestamptz_ns" },
        { "decimal( 9 ,2 )", "decimal(9, 2)" },
        { "fixed[16]", "fixed[16]" },
        { "geometry(OGC:CRS84)", "geometry" },
        { "geometry(srid:4326)", "geometry(srid:4326)" },
        { "geography(srid:4269, spherical)", "geography(srid:4269)" },
        { "geography(OGC:CRS84, karney)", "geography(OGC:CRS84, karney)" },
    };
    ice_type type;
    for (size_t i = 0; i < ICE_COUNT(cases); i++) {
        assert_ok(ice_type_parse(test_ctx, test_arena, cases[i][0], &type));
        assert_string_equal(text_of(&type), cases[i][1]);
    }
    const char *const bad[] = { "",         "struct",   "decimal", "decimal(39,0)",   "decimal(5,6)",
                                "decimal(", "fixed[0]", "int(3)",  "geography(a, b)", "longer" };
    for (size_t i = 0; i < ICE_COUNT(bad); i++)
        assert_fails(ice_type_parse(test_ctx, test_arena, bad[i], &type), ICE_INVALID, bad[i]);
}

TEST(fields_are_found_in_a_copy)
{
    const ice_type *schema = sample_type("struct<a:int,A:long,Home:struct<tags:list<string>>,m:map<int,date>>");
    ice_type copy;
    assert_ok(ice_type_copy(test_ctx, test_arena, schema, &copy));
    assert_true(ice_type_equal(schema, &copy));
    assert_string_equal(text_of(&copy), "struct<a: int, A: long, Home: struct<tags: list<string>>, m: map<int, date>>");

    uint32_t route[ICE_MAX_DEPTH];
    ice_buf path = { 0 };
    assert_int_equal(ice_type_route(&copy, 8, route), 2);
    assert_memory_equal(route, ((uint32_t[]){ 3, 1 }), 2 * sizeof *route);
    assert_true(ice_type_path(test_ctx, &copy, 5, &path));
    assert_string_equal(sample_text(&path), "Home.tags.element");
    assert_null(ice_type_find(&copy, 9));
    assert_ptr_equal(ice_type_child(&copy, ice_slice_text("A")), ice_type_find(&copy, 2));
    assert_ptr_equal(ice_type_child(&copy, ice_slice_text("home")), ice_type_find(&copy, 3));

    copy.fields[2].type.fields[0].required = true;
    assert_false(ice_type_equal(schema, &copy));
}

TEST(promotions_follow_the_spec)
{
    assert_true(ice_type_promotes(sample_type("int"), sample_type("long"), 1));
    assert_false(ice_type_promotes(sample_type("long"), sample_type("int"), 3));
    assert_true(ice_type_promotes(sample_type("decimal(9,2)"), sample_type("decimal(10,2)"), 2));
    assert_false(ice_type_promotes(sample_type("decimal(9,2)"), sample_type("decimal(10,3)"), 2));
    assert_false(ice_type_promotes(sample_type("date"), sample_type("timestamp"), 2));
    assert_true(ice_type_promotes(sample_type("date"), sample_type("timestamp"), 3));
    assert_false(ice_type_promotes(sample_type("date"), sample_type("timestamptz"), 3));
}

TEST(bounds_survive_promotion)
{
    const struct {
        const char *from, *to, *text, *bytes;
        size_t length;
    } cases[] = {
        { "int", "long", "-2", "\xfe\xff\xff\xff", 4 },
        { "float", "double", "1.5", "\0\0\xc0\x3f", 4 },
        { "date", "timestamp_ns", "1969-12-31", "\xff\xff\xff\xff", 4 },
        { "decimal(9,2)", "decimal(38,2)", "1.28", "\0\x80", 2 },
        { "decimal(9,2)", "decimal(38,2)", "-1.28", "\x80", 1 },
        { "boolean", "boolean", "true", "\1", 1 },
        { "uuid", "uuid", "61626364-6566-6768-696a-6b6c6d6e6f70", "abcdefghijklmnop", 16 },
    };
    ice_value read;
    for (size_t i = 0; i < ICE_COUNT(cases); i++) {
        const ice_type *from = sample_type(cases[i].from), *to = sample_type(cases[i].to);
        ice_value value = value_of(from, cases[i].text), wanted = value_of(to, cases[i].text);
        ice_buf bytes = { 0 };
        ice_value_to_bytes(test_ctx, from, &value, &bytes);
        assert_int_equal(bytes.len, cases[i].length);
        assert_memory_equal(sample_text(&bytes), cases[i].bytes, cases[i].length);
        assert_true(ice_value_from_bytes(to, ice_slice_of(cases[i].bytes, cases[i].length), &read));
        assert_int_equal(ice_value_order(ice_storage_of(to), &read, &wanted), 0);
    }
    assert_false(ice_value_from_bytes(sample_type("timestamp_ns"), ice_slice_text("\xff\xff\xff\x7f"), &read));
    assert_false(ice_value_from_bytes(sample_type("timestamptz"), ice_slice_text("abcd"), &read));
    assert_false(ice_value_from_bytes(sample_type("long"), ice_slice_text("abc"), &read));
    assert_false(ice_value_from_bytes(sample_type("decimal(38,0)"), ice_slice_text("abcdefghijklmnopq"), &read));
}

TEST(the_total_order_places_null_zeros_and_nan)
{
    const ice_value values[] = { ICE_NULL_VALUE, { .f = -INFINITY }, { .f = -0.0 },
                                 { .f = 0.0 },   { .f = INFINITY },  { .f = -NAN } };
    for (size_t a = 0; a < ICE_COUNT(values); a++)
        for (size_t b = 0; b < ICE_COUNT(values); b++)
            assert_int_equal(ice_value_order(ICE_F64, &values[a], &values[b]), (a > b) - (a < b));
}

TEST(buckets_match_appendix_b)
{
    const struct {
        const char *type, *json;
        int32_t hash;
    } cases[] = {
        { "int", "34", 2017239379 },
        { "long", "34", 2017239379 },
        { "decimal(9,2)", "14.20", -500754589 },
        { "date", "\"2017-11-16\"", -653330422 },
        { "time", "\"22:31:08\"", -662762989 },
        { "timestamp", "\"2017-11-16T22:31:08\"", -2047944441 },
        { "timestamp", "\"2017-11-16T22:31:08.000001\"", -1207196810 },
        { "timestamptz", "\"2017-11-16T14:31:08.000001-08:00\"", -1207196810 },
        { "timestamp_ns", "\"2017-11-16T22:31:08.000001001\"", -1207196810 },
        { "timestamptz_ns", "\"2017-11-16T14:31:08-08:00\"", -2047944441 },
        { "string", "\"iceberg\"", 1210000089 },
        { "uuid", "\"f79c3e09-677c-4bbd-a479-3f349cb785e7\"", 1488055340 },
        { "fixed(4)", "\"00010203\"", -188683207 },
        { "binary", "\"00010203\"", -188683207 },
    };
    ice_transform bucket = ice_transform_parse("bucket[2147483647]");
    for (size_t i = 0; i < ICE_COUNT(cases); i++) {
        ice_vector rows = SAMPLE_ROWS(sample_type(cases[i].type), cases[i].json);
        ice_value value = ice_vector_get(&rows, 0);
        assert_true(ice_transform_accepts(bucket, rows.type));
        assert_int_equal(ice_transform_apply(bucket, rows.type, &value).i, cases[i].hash & INT32_MAX);
    }
}

TEST(transforms_floor_and_are_labelled_as_in_java)
{
    const char *const cases[][4] = {
        { "truncate[10]", "int", "-1", "-10" },
        { "truncate[10]", "long", "19", "10" },
        { "truncate[50]", "decimal(9,2)", "10.65", "10.50" },
        { "truncate[50]", "decimal(9,2)", "-0.01", "-0.50" },
        { "truncate[2]", "string", "é😀z", "é😀" },
        { "truncate[4]", "binary", "abcdef", "YWJjZA==" },
        { "year", "date", "1969-12-31", "1969" },
        { "month", "timestamp", "1969-12-31 23:59:59.999999", "1969-12" },
        { "day", "timestamptz_ns", "1969-12-31 23:59:59.999999999", "1969-12-31" },
        { "hour", "timestamp", "1969-12-31 23:00", "1969-12-31-23" },
        { "hour", "timestamptz", "2024-03-01T11:30+01:00", "2024-03-01-10" },
        { "identity", "timestamptz", "2024-03-01 10:00:00.25", "2024-03-01T10:00:00.25+00:00" },
        { "identity", "time", "10:00:00", "10:00" },
        { "identity", "time", "10:00:00.25", "10:00:00.250" },
        { "identity", "float", "0.1", "0.1" },
        { "identity", "double", "12345678", "1.2345678E7" },
        { "identity", "decimal(38,10)", "-0.0000000128", "-1.28E-8" },
        { "identity", "decimal(38,10)", "0", "0E-10" },
        { "identity", "decimal(38,10)", "0.000001", "0.0000010000" },
        { "void", "int", "1", "null" },
        { "month", "date", "", "null" },
    };
    for (size_t i = 0; i < ICE_COUNT(cases); i++) {
        ice_transform transform = ice_transform_parse(cases[i][0]);
        const ice_type *type = sample_type(cases[i][1]);
        ice_value value = value_of(type, cases[i][2]), result = ice_transform_apply(transform, type, &value);
        ice_buf text = { 0 };
        assert_true(ice_transform_accepts(transform, type));
        ice_transform_label(test_ctx, transform, type, &result, &text);
        assert_string_equal(sample_text(&text), cases[i][3]);
        ice_transform_text(test_ctx, transform, &text);
        assert_string_equal(sample_text(&text), cases[i][0]);
    }
}

TEST(odd_transforms_are_unknown_or_refused)
{
    const char *const unknown[] = { "bucket", "bucket[0]", "bucket[", "bucket[2147483648]", "day[1]", "zorder", "" };
    for (size_t i = 0; i < ICE_COUNT(unknown); i++)
        assert_int_equal(ice_transform_parse(unknown[i]).kind, ICE_UNKNOWN_TRANSFORM);
    const char *const refused[][2] = { { "hour", "date" },         { "day", "time" },
                                       { "bucket[2]", "double" },  { "truncate[2]", "uuid" },
                                       { "identity", "geometry" }, { "identity", "list<int>" } };
    for (size_t i = 0; i < ICE_COUNT(refused); i++)
        assert_false(ice_transform_accepts(ice_transform_parse(refused[i][0]), sample_type(refused[i][1])));
}

RUN_TESTS(CASE(types_read_and_write_their_spelling), CASE(fields_are_found_in_a_copy), CASE(promotions_follow_the_spec),
          CASE(bounds_survive_promotion), CASE(the_total_order_places_null_zeros_and_nan),
          CASE(buckets_match_appendix_b), CASE(transforms_floor_and_are_labelled_as_in_java),
          CASE(odd_transforms_are_unknown_or_refused))
