#include "test/unit/support/sample_rows.h"

enum { ROWS = 200 };

TEST(taking_and_copying_rows_keeps_them)
{
    ice_vector rows = sample_random_rows(sample_every_type(), ROWS, 1000), taken, copied;
    uint32_t picks[ROWS];
    for (uint32_t i = 0; i < ROWS; i++)
        picks[i] = i % 8 ? (picks[i - 1] + (i % 3 > 0)) % ROWS : (uint32_t)(test_random() % ROWS);
    ice_builder builder;
    assert_ok(ice_builder_init(test_ctx, rows.type, &builder));
    assert_ok(ice_builder_add_rows(test_ctx, &builder, &rows, NULL, ROWS));
    ice_builder_truncate(&builder, 3);
    assert_ok(ice_builder_add_rows(test_ctx, &builder, &rows, picks, ROWS));
    assert_ok(ice_builder_finish(test_ctx, &builder, test_arena, &copied));
    assert_int_equal(builder.count + ice_builder_bytes(&builder), 0);
    ice_builder_free(&builder);

    assert_ok(ice_vector_take(test_ctx, test_arena, &rows, picks, ROWS, &taken));
    assert_same_row(&copied, 2, &rows, 2);
    for (uint32_t i = 0; i < ROWS; i++) {
        assert_same_row(&taken, i, &rows, picks[i]);
        assert_same_row(&copied, i + 3, &rows, picks[i]);
    }
}

TEST(constants_and_dictionaries_are_expanded)
{
    const ice_type *type = sample_type("struct<s:string,l:list<int>>");
    ice_vector constant = SAMPLE_ROWS(type, "{\"s\":\"x\",\"l\":[1,2]}"), null, all;
    constant.constant = true;
    constant.count = 2;
    assert_ok(ice_vector_constant(test_ctx, test_arena, type, &ICE_NULL_VALUE, 2, &null));
    ice_vector flat = SAMPLE_ROWS(type, "{\"s\":\"a\"}", "{\"s\":\"b\"}"), coded = flat;
    ice_vector children[] = { flat.children[0], flat.children[1] };
    children[0].codes = (const uint32_t[]){ 1, 1 };
    children[0].nulls = (const uint8_t[]){ 0, 1 };
    children[0].entries = 2;
    coded.children = children;

    ice_builder builder;
    assert_ok(ice_builder_init(test_ctx, type, &builder));
    assert_ok(ice_builder_add_rows(test_ctx, &builder, &constant, NULL, 2));
    assert_ok(ice_builder_add_rows(test_ctx, &builder, &null, (uint32_t[]){ 1 }, 1));
    assert_ok(ice_builder_add_rows(test_ctx, &builder, &coded, NULL, 2));
    assert_ok(ice_builder_view(test_ctx, &builder, test_arena, &all));
    assert_string_equal(sample_json(&all, 1), "{\"s\":\"x\",\"l\":[1,2]}");
    assert_string_equal(sample_json(&all, 2), "null");
    assert_string_equal(sample_json(&all, 3), "{\"s\":\"b\",\"l\":null}");
    assert_string_equal(sample_json(&all, 4), "{\"s\":null,\"l\":null}");
    ice_builder_free(&builder);
}

TEST(a_field_is_null_below_a_null_struct)
{
    const ice_type *type = sample_type("struct<a:struct<b:int>>");
    ice_vector rows = SAMPLE_ROWS(type, "{\"a\":{\"b\":1}}", "null", "{}"), inner = rows.children[0], leaf, field;
    assert_ok(ice_vector_constant(test_ctx, test_arena, inner.children[0].type, &(ice_value){ .i = 7 }, 3, &leaf));
    inner.children = &leaf;
    inner.nulls = (const uint8_t[]){ 0, 0, 1 };
    rows.children = &inner;
    assert_ok(ice_vector_descend(test_ctx, test_arena, &rows, (uint32_t[]){ 0, 0 }, 2, &field));
    assert_string_equal(sample_json(&field, 0), "7");
    assert_true(ice_vector_is_null(&field, 1) && ice_vector_is_null(&field, 2));
}

TEST(keys_tell_rows_apart)
{
    ice_vector rows = SAMPLE_ROWS(sample_type("list<list<string>>"), "null", "[]", "[null]", "[[]]", "[[\"\"]]",
                                  "[[],[]]", "[[\"a\",\"b\"]]", "[[\"ab\"]]", "[[\"a\"],[\"b\"]]");
    for (uint32_t a = 0; a < rows.count; a++) {
        for (uint32_t b = 0; b < a; b++) {
            ice_buf x = { 0 }, y = { 0 };
            ice_vector_key(test_ctx, &rows, a, &x);
            ice_vector_key(test_ctx, &rows, b, &y);
            assert_false(ice_slice_starts_with(ice_buf_slice(&x), ice_buf_slice(&y)));
            ice_buf_free(&x);
            ice_buf_free(&y);
        }
    }
}

RUN_TESTS(CASE(taking_and_copying_rows_keeps_them), CASE(constants_and_dictionaries_are_expanded),
          CASE(a_field_is_null_below_a_null_struct), CASE(keys_tell_rows_apart))
