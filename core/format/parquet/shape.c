/* parquet/shape.c: recognises lists and maps by the rules of LogicalTypes.md, those for old files included. */
#include "format/parquet/schema.h"

static ice_rc shape_value(ice_ctx *ctx, ice_arena *arena, const ice_pq_node *node, ice_source *out);

static ice_source source_of(const ice_pq_node *node)
{
    return (ice_source){ .name = node->name, .field_id = node->field_id, .shape = ICE_SOURCE_LEAF, .native = node };
}

static ice_rc add_children(ice_ctx *ctx, ice_arena *arena, uint32_t count, ice_source *out)
{
    out->children = ice_arena_alloc(ctx, arena, count, sizeof *out->children);
    out->child_count = count;
    return out->children ? ICE_OK : ICE_NOMEM;
}

static ice_rc shape_list(ice_ctx *ctx, ice_arena *arena, const ice_pq_node *element, ice_source *out)
{
    out->shape = ICE_SOURCE_LIST;
    ice_rc rc = add_children(ctx, arena, 1, out);
    if (rc)
        return rc;
    rc = shape_value(ctx, arena, element, out->children);
    out->children->name = "element";
    return rc;
}

/* A field of a struct or a map. If it repeats, it is a list of itself. */
static ice_rc shape_field(ice_ctx *ctx, ice_arena *arena, const ice_pq_node *node, ice_source *out)
{
    if (node->repetition != ICE_PQ_REPEATED)
        return shape_value(ctx, arena, node, out);
    *out = source_of(node);
    ice_rc rc = shape_list(ctx, arena, node, out);
    if (!rc)
        out->children->field_id = ICE_ABSENT;
    return rc;
}

static ice_rc shape_fields(ice_ctx *ctx, ice_arena *arena, const ice_pq_node *group, ice_source *out)
{
    ice_rc rc = add_children(ctx, arena, group->child_count, out);
    for (uint32_t i = 0; i < group->child_count && !rc; i++)
        rc = shape_field(ctx, arena, &group->children[i], &out->children[i]);
    return rc;
}

static ice_rc shape_map(ice_ctx *ctx, ice_arena *arena, const ice_pq_node *entry, ice_source *out)
{
    out->shape = ICE_SOURCE_MAP;
    ice_rc rc = shape_fields(ctx, arena, entry, out);
    for (uint32_t i = 0; i < out->child_count && !rc; i++)
        out->children[i].name = i ? "value" : "key";
    return rc;
}

static bool is_two_level(const ice_pq_node *list, const ice_pq_node *repeated)
{
    if (repeated->child_count != 1 || repeated->children->repetition == ICE_PQ_REPEATED)
        return true;
    size_t len = strlen(list->name);
    return strcmp(repeated->name, "array") == 0 ||
           (strncmp(repeated->name, list->name, len) == 0 && strcmp(repeated->name + len, "_tuple") == 0);
}

/* One value of a node, leaving aside whether the node itself repeats. */
static ice_rc shape_value(ice_ctx *ctx, ice_arena *arena, const ice_pq_node *node, ice_source *out)
{
    *out = source_of(node);
    if (node->is_leaf || node->logical == ICE_PQ_LOGICAL_VARIANT)
        return ICE_OK;
    const ice_pq_node *inner = node->children;
    bool wraps = node->child_count == 1 && inner->repetition == ICE_PQ_REPEATED;
    if (wraps && node->logical == ICE_PQ_LOGICAL_LIST)
        return shape_list(ctx, arena, is_two_level(node, inner) ? inner : inner->children, out);
    if (wraps && node->logical == ICE_PQ_LOGICAL_MAP && (inner->child_count == 1 || inner->child_count == 2))
        return shape_map(ctx, arena, inner, out);
    return ice_pq_schema_shape(ctx, arena, node, out);
}

ice_rc ice_pq_schema_shape(ice_ctx *ctx, ice_arena *arena, const ice_pq_node *group, ice_source *out)
{
    *out = source_of(group);
    out->shape = ICE_SOURCE_STRUCT;
    return shape_fields(ctx, arena, group, out);
}
