#include "test/unit/support/sample_rows.h"

#include "base/limits.h"
#include "column/variant.h"

/* JSON with single quotes for double ones. */
static const char *quoted(const char *text)
{
    char *json = ice_arena_strdup(test_ctx, test_arena, text);
    require(json);
    for (char *at = json; (at = strchr(at, '\''));)
        *at = '"';
    return json;
}

TEST(json_reads_and_comes_back_in_one_form)
{
    const char *const cases[][3] = {
        { "list<double>", " [ 9e999, -9e999, 1, 'NaN', null ] ", "[9e999,-9e999,1.0,null,null]" },
        { "list<decimal(38,1)>", "[1234567890123456789012345678901234567.8]", NULL },
        { "list<string>", "['\\u00e9\\ud83d\\ude00\\n\\u0000\\\\\\/',1.50]", "['é😀\\n\\u0000\\\\/','1.50']" },
        { "struct<a:int,b:binary,c:boolean>", "{'B':'0aFF','c':true}", "{'a':null,'b':'0aff','c':true}" },
        { "map<boolean,timestamp>", "{'TRUE':'2024-03-01T10:00Z'}", "{'true':'2024-03-01 10:00:00'}" },
        { "map<struct<a:int>,int>", "{'{\\'a\\':1}':2}", NULL },
        { "list<int>", " ", "null" },
        { "variant", "null", NULL },
        { "variant", "{'b':[1.50,-0.0,1e2,true,{}],'a':{'b':''}}", "{'a':{'b':''},'b':[1.50,-0.0,100.0,true,{}]}" },
        { "variant", "[-129,32768,9223372036854775808,0.0000000001,9e999]", NULL },
    };
    for (size_t i = 0; i < ICE_COUNT(cases); i++) {
        ice_vector rows = SAMPLE_ROWS(sample_type(cases[i][0]), quoted(cases[i][1]));
        assert_string_equal(sample_json(&rows, 0), quoted(cases[i][cases[i][2] ? 2 : 1]));
    }
}

TEST(bad_json_names_the_place_and_adds_nothing)
{
    const char *const cases[][3] = {
        { "list<int>", "[1,]", "byte 4" },
        { "list<int>", "[01]", "byte 3" },
        { "list<int>", "[1] x", "the end" },
        { "list<string>", "['a\\", "closing quote" },
        { "list<string>", "['\\ud83d']", "escape" },
        { "list<int>", "{}", "JSON object as list" },
        { "list<!int>", "[1,null]", "element 1: a value is required" },
        { "struct<a:list<int>>", "{'a':[1,'x']}", "field a: element 1: cannot use 'x' as int" },
        { "struct<a!:int,b:int>", "{'b':1}", "field a: a value is required" },
        { "struct<a:int>", "{'z':1}", "no field \"z\"" },
        { "struct<a:int>", "{'a':1,'A':2}", "twice" },
        { "map<int,int>", "{'1':1,'01':2}", "key 1 is in the map twice" },
        { "map<int,int>", "{'':1}", "required" },
        { "list<binary>", "['abc']", "hex" },
        { "variant", "{'a':1,'a':2}", "twice" },
    };
    for (size_t i = 0; i < ICE_COUNT(cases); i++) {
        ice_builder builder;
        assert_ok(ice_builder_init(test_ctx, sample_type(cases[i][0]), &builder));
        assert_fails(ice_builder_add_json(test_ctx, &builder, ice_slice_text(quoted(cases[i][1]))), ICE_INVALID,
                     cases[i][2]);
        assert_int_equal(ice_builder_bytes(&builder), 0);
        ice_builder_free(&builder);
    }
    char deep[1000];
    const ice_json_node *root;
    memset(deep, '[', sizeof deep);
    assert_fails(ice_json_tree_parse(test_ctx, test_arena, ice_slice_of(deep, sizeof deep), ICE_MAX_DEPTH, &root),
                 ICE_LIMIT, "deep");
}

TEST(defaults_have_the_form_of_appendix_d)
{
    const char *const cases[][3] = {
        { "decimal(9,2)", "'14.20'", "14.20" },
        { "timestamptz", "'2017-11-16T22:31:08.123456+00:00'", "'2017-11-16 22:31:08.123456'" },
        { "timestamp_ns", "'2017-11-16T22:31:00'", "'2017-11-16 22:31:00'" },
        { "fixed(4)", "'000102ff'", "'000102ff'" },
        { "struct<a:int,b:list<string>>", "{'1':1,'2':['bar']}", "{'a':1,'b':['bar']}" },
        { "map<string,int>", "{'keys':['a','b'],'values':[1,2]}", "{'a':1,'b':2}" },
    };
    for (size_t i = 0; i < ICE_COUNT(cases); i++) {
        ice_field field = { .name = "f", .type = *sample_type(cases[i][0]), .initial_default = quoted(cases[i][1]) };
        ice_vector rows;
        ice_buf stored = { 0 };
        assert_ok(ice_vector_default(test_ctx, test_arena, &field, ICE_INITIAL_DEFAULT, 5, &rows));
        assert_string_equal(sample_json(&rows, 4), quoted(cases[i][2]));
        assert_ok(ice_vector_default_json(test_ctx, &rows, 4, &stored));
        assert_string_equal(sample_text(&stored), field.initial_default);
        assert_ok(ice_vector_default(test_ctx, test_arena, &field, ICE_WRITE_DEFAULT, 5, &rows));
        assert_true(ice_vector_is_null(&rows, 4));
    }
}

TEST(a_struct_takes_the_defaults_of_its_fields)
{
    ice_field point = { .name = "point", .type = *sample_type("struct<x:int,y:int>"), .initial_default = "{}" };
    point.type.fields[0].initial_default = "1";
    point.type.fields[0].write_default = "2";
    ice_vector rows;
    assert_ok(ice_vector_default(test_ctx, test_arena, &point, ICE_INITIAL_DEFAULT, 1, &rows));
    assert_string_equal(sample_json(&rows, 0), quoted("{'x':1,'y':null}"));
    rows = SAMPLE_ROWS(&point.type, quoted("{'y':3}"), quoted("{'x':null}"));
    assert_string_equal(sample_json(&rows, 0), quoted("{'x':2,'y':3}"));
    assert_string_equal(sample_json(&rows, 1), quoted("{'x':null,'y':null}"));
}

static ice_rc variant_json(ice_slice variant, const char **out)
{
    ice_buf json = { 0 };
    ice_rc rc = ice_value_json(test_ctx, &(ice_type){ .id = ICE_VARIANT }, &(ice_value){ .s = variant }, &json);
    *out = sample_text(&json);
    return rc;
}

TEST(variants_hold_every_primitive)
{
    const ice_type *every = sample_every_type();
    for (uint32_t i = 0; ice_types[every->fields[i].type.id].ordered; i++) {
        ice_vector rows = sample_random_rows(&every->fields[i].type, 30, UINT64_MAX);
        for (uint32_t row = 0; row < rows.count; row++) {
            ice_value value = ice_vector_get(&rows, row);
            ice_buf bytes = { 0 };
            const char *json;
            assert_ok(ice_variant_put_metadata(test_ctx, NULL, 0, &bytes));
            ice_variant_put(test_ctx, rows.type, &value, &bytes);
            assert_ok(variant_json(ice_buf_slice(&bytes), &json));
            assert_string_equal(json, sample_json(&rows, row));
            ice_buf_free(&bytes);
        }
    }
}

TEST(variants_have_the_bytes_of_the_spec)
{
    static const uint8_t wanted[] = { 1, 2, 0, 1, 2, 'b', 'a', 2, 2, 1, 0, 2, 0, 4, 0x0c, 7, 5, 'x' };
    ice_vector rows = SAMPLE_ROWS(sample_type("variant"), quoted("{'b':7,'a':'x'}"));
    assert_true(ice_slice_equal(rows.s[0], ice_slice_of(wanted, sizeof wanted)));

    ice_buf wide = { 0 };
    for (int i = 0; i < 300; i++)
        ice_buf_format(test_ctx, &wide, "%c\"%03d\":\"%0300d\"", i ? ',' : '{', i, i);
    ice_buf_byte(test_ctx, &wide, '}');
    const char *json = sample_text(&wide);
    rows = SAMPLE_ROWS(rows.type, json);
    assert_string_equal(sample_json(&rows, 0), json);
}

TEST(damaged_variants_are_errors)
{
    static const uint8_t overlapping[] = { 1, 0, 0, 3, 2, 0, 0, 2, 0x0c, 7 };
    const char *json;
    assert_fails(variant_json(ice_slice_of(overlapping, sizeof overlapping), &json), ICE_CORRUPT, "overlap");

    ice_vector rows = SAMPLE_ROWS(sample_type("variant"), quoted("{'a':[1,2.5,{'bb':'text'}],'c':1e3}"));
    ice_slice whole = rows.s[0];
    for (size_t at = 0; at < whole.len; at++) {
        assert_int_equal(variant_json(ice_slice_of(whole.ptr, at), &json), ICE_CORRUPT);
        uint8_t *damaged = ice_arena_copy(test_ctx, test_arena, whole.ptr, whole.len, 1);
        require(damaged);
        for (int byte = 0; byte <= UINT8_MAX; byte++) {
            damaged[at] = (uint8_t)byte;
            ice_rc rc = variant_json(ice_slice_of(damaged, whole.len), &json);
            require(rc == ICE_OK || rc == ICE_CORRUPT || rc == ICE_UNSUPPORTED);
        }
    }
}

TEST(a_large_value_can_be_cancelled_either_way)
{
    ice_buf text = { 0 };
    for (int i = 0; i < 10000; i++)
        ice_buf_format(test_ctx, &text, "%s1000000", !i ? "[[" : i % 100 ? "," : "],[");
    ice_buf_text(test_ctx, &text, "]]");
    const char *json = sample_text(&text);
    for (int variant = 0; variant <= 1; variant++) {
        ice_vector rows = SAMPLE_ROWS(sample_type(variant ? "variant" : "list<list<int>>"), json);
        ice_builder builder;
        assert_ok(ice_builder_init(test_ctx, rows.type, &builder));
        test_ctx->cancel = &test_cancelled;
        assert_int_equal(ice_vector_json(test_ctx, &rows, 0, &text), ICE_CANCELLED);
        assert_int_equal(ice_builder_add_json(test_ctx, &builder, ice_slice_text(json)), ICE_CANCELLED);
        test_ctx->cancel = NULL;
        ice_builder_free(&builder);
        ice_buf_free(&text);
    }
}

TEST(parsing_a_long_array_can_be_cancelled)
{
    ice_buf text = { 0 };
    for (int i = 0; i < 2000; i++)
        ice_buf_text(test_ctx, &text, i ? ",0" : "[0");
    ice_slice unended = ice_slice_text(sample_text(&text));
    const ice_json_node *root;
    test_ctx->cancel = &test_cancelled;
    assert_int_equal(ice_json_tree_parse(test_ctx, test_arena, unended, 1, &root), ICE_CANCELLED);
    test_ctx->cancel = NULL;
}

TEST(json_stops_at_the_limit_of_a_value)
{
    ice_vector rows = SAMPLE_ROWS(sample_type("list<int>"), "[1234]");
    ice_buf text = { 0 };
    require(ice_buf_room(test_ctx, &text, ICE_MAX_VALUE_BYTES + 16)); /* of which only the end is touched */
    text.len = ICE_MAX_VALUE_BYTES - 4;
    assert_fails(ice_vector_json(test_ctx, &rows, 0, &text), ICE_LIMIT, "longer than 1000000000 bytes");
    ice_buf_free(&text);
}

RUN_TESTS(CASE(a_large_value_can_be_cancelled_either_way), CASE(parsing_a_long_array_can_be_cancelled),
          CASE(json_stops_at_the_limit_of_a_value), CASE(json_reads_and_comes_back_in_one_form),
          CASE(bad_json_names_the_place_and_adds_nothing), CASE(defaults_have_the_form_of_appendix_d),
          CASE(a_struct_takes_the_defaults_of_its_fields), CASE(variants_hold_every_primitive),
          CASE(variants_have_the_bytes_of_the_spec), CASE(damaged_variants_are_errors))
