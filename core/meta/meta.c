/* meta/meta.c: look-ups in table metadata. */
#include "meta/meta.h"

#include "base/ascii.h"

const ice_schema *ice_meta_schema(const ice_meta *meta, int64_t id)
{
    for (size_t i = 0; i < meta->schema_count; i++)
        if (meta->schemas[i].id == id)
            return &meta->schemas[i];
    return NULL;
}

const ice_spec *ice_meta_spec(const ice_meta *meta, int64_t id)
{
    for (size_t i = 0; i < meta->spec_count; i++)
        if (meta->specs[i].id == id)
            return &meta->specs[i];
    return NULL;
}

const ice_sort_order *ice_meta_sort_order(const ice_meta *meta, int64_t id)
{
    for (size_t i = 0; i < meta->sort_order_count; i++)
        if (meta->sort_orders[i].id == id)
            return &meta->sort_orders[i];
    return NULL;
}

const ice_snapshot *ice_meta_snapshot(const ice_meta *meta, int64_t id)
{
    size_t low = 0, high = meta->snapshot_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const ice_snapshot *snapshot = meta->snapshots_by_id[middle];
        if (snapshot->id == id)
            return snapshot;
        if (snapshot->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

const ice_ref *ice_meta_ref(const ice_meta *meta, const char *name)
{
    for (size_t i = 0; i < meta->ref_count; i++)
        if (strcmp(meta->refs[i].name, name) == 0)
            return &meta->refs[i];
    return NULL;
}

const ice_schema *ice_meta_schema_with(const ice_meta *meta, int32_t field_id)
{
    if (ice_type_find(&meta->schema->root, field_id))
        return meta->schema;
    const ice_schema *newest = NULL;
    for (size_t i = meta->schema_count; i-- > 0;) {
        const ice_schema *schema = &meta->schemas[i];
        if ((!newest || schema->id > newest->id) && ice_type_find(&schema->root, field_id))
            newest = schema;
    }
    return newest;
}

const ice_schema *ice_snapshot_schema(const ice_meta *meta, const ice_snapshot *snapshot)
{
    const ice_schema *schema = snapshot ? ice_meta_schema(meta, snapshot->schema_id) : NULL;
    return schema ? schema : meta->schema;
}

const ice_snapshot *ice_snapshot_parent(const ice_meta *meta, const ice_snapshot *snapshot)
{
    return ice_meta_snapshot(meta, snapshot->parent_id);
}

bool ice_snapshot_descends(const ice_meta *meta, const ice_snapshot *snapshot, int64_t ancestor_id)
{
    while (snapshot && snapshot->id != ancestor_id)
        snapshot = ice_snapshot_parent(meta, snapshot);
    return snapshot != NULL;
}

int64_t ice_snapshot_count(const ice_snapshot *snapshot, const char *key)
{
    const json_t *value = snapshot ? json_object_get(snapshot->summary, key) : NULL;
    const char *text = ice_json_text(value);
    int64_t count = ice_json_int(value);
    if (text && !ice_parse_int64(ice_slice_text(text), &count))
        return ICE_ABSENT;
    return count < 0 ? ICE_ABSENT : count;
}

bool ice_spec_is_unpartitioned(const ice_spec *spec)
{
    for (uint32_t i = 0; i < spec->field_count; i++)
        if (spec->fields[i].transform.kind != ICE_VOID)
            return false;
    return true;
}

const ice_partition_field *ice_spec_field_named(const ice_spec *spec, const char *name)
{
    for (uint32_t i = 0; i < spec->field_count; i++)
        if (!strcmp(spec->fields[i].name, name))
            return &spec->fields[i];
    return NULL;
}
