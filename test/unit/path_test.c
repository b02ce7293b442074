#include "io/path.h"
#include "test/unit/support/harness.h"

#include <unistd.h>

TEST(each_place_has_one_spelling)
{
    static const char *const cases[][2] = {
        { "/a//b/./c/", "/a/b/c" },
        { "file:/a", "/a" },
        { "file:///a", "/a" },
        { "FILE://localhost/a", "/a" },
        { "file:a/b", "a/b" },
        { "./a", "a" },
        { "./", "." },
        { "/", "/" },
        { "a/../b", "a/../b" },
        { "/a/%3A", "/a/%3A" },
        { "./s3:/b", "./s3:/b" },
        { "S3A://Bucket/a//./b//", "s3://Bucket/a//./b" },
        { "s3n://bucket/", "s3://bucket" },
        { "hdfs:///", "hdfs:///" },
        { "hdfs:/a/", "hdfs:/a" },
    };
    for (size_t i = 0; i < ICE_COUNT(cases); i++)
        assert_string_equal(ice_path_normal(test_ctx, test_arena, cases[i][0]), cases[i][1]);
}

TEST(a_colon_alone_makes_no_uri)
{
    assert_true(ice_path_is_local("backup:2024/t"));
    assert_true(ice_path_is_local("/a/s3://b"));
    assert_true(ice_path_is_local("file:/a"));
    assert_false(ice_path_is_local("hdfs:/a"));
    assert_false(ice_path_is_local("gs://b/a"));
}

TEST(parents_stop_at_the_root)
{
    static const char *const cases[][2] = {
        { "/a/b", "/a" },
        { "/a/b/", "/a" },
        { "/a", "/" },
        { "/", "/" },
        { "a", "." },
        { "file:///a", "file:///" },
        { "s3://b/k", "s3://b" },
        { "s3://b", "s3://b" },
        { "hdfs:///a", "hdfs:///" },
    };
    for (size_t i = 0; i < ICE_COUNT(cases); i++)
        assert_string_equal(ice_path_parent(test_ctx, test_arena, cases[i][0]), cases[i][1]);
}

TEST(relative_paths_start_at_the_base)
{
    char *path, directory[4096];
    assert_ok(ice_path_absolute(test_ctx, test_arena, "/base/", "./t", &path));
    assert_string_equal(path, "/base/t");
    assert_ok(ice_path_absolute(test_ctx, test_arena, "/base", "s3a://b/t/", &path));
    assert_string_equal(path, "s3://b/t");
    assert_ok(ice_path_absolute(test_ctx, test_arena, NULL, "file:t", &path));
    require(getcwd(directory, sizeof directory));
    assert_string_equal(path, ice_path_join(test_ctx, test_arena, directory, "t"));
}

TEST(below_respects_segments)
{
    assert_string_equal(ice_path_below("/a/t", "/a/t/data/f"), "data/f");
    assert_string_equal(ice_path_below("/", "/a"), "a");
    assert_string_equal(ice_path_below(".", "data/f"), "data/f");
    assert_null(ice_path_below("/a/t", "/a/t2/f"));
    assert_null(ice_path_below("/a/t", "/a/t"));
    assert_null(ice_path_below(".", "s3://b/f"));
    assert_true(ice_path_climbs("data/../../f"));
    assert_true(ice_path_climbs(".."));
    assert_false(ice_path_climbs("a..b/..c/..."));
}

RUN_TESTS(CASE(each_place_has_one_spelling), CASE(a_colon_alone_makes_no_uri), CASE(parents_stop_at_the_root),
          CASE(relative_paths_start_at_the_base), CASE(below_respects_segments))
