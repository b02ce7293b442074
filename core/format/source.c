#include "format/source.h"

#include "base/ascii.h"
#include "column/json.h"

static bool has_ids(const ice_source *node)
{
    for (uint32_t i = 0; i < node->child_count; i++)
        if (node->children[i].field_id != ICE_ABSENT || has_ids(&node->children[i]))
            return true;
    return false;
}

static bool answers_to(const ice_name_mapping *field, const char *name, bool exactly)
{
    for (uint32_t i = 0; i < field->name_count; i++)
        if (exactly ? !strcmp(field->names[i], name) : ice_equal_nocase(field->names[i], name))
            return true;
    return false;
}

static const ice_name_mapping *find_name(const ice_name_mapping *parent, const char *name, bool exactly)
{
    for (uint32_t i = 0; i < parent->field_count; i++)
        if (answers_to(&parent->fields[i], name, exactly))
            return &parent->fields[i];
    return NULL;
}

/* Hive folds names to lower case, so another case will do unless a column has the mapped name exactly. */
static const ice_name_mapping *mapping_for(const ice_source *parent, uint32_t index, const ice_name_mapping *mapping)
{
    if (parent->shape != ICE_SOURCE_STRUCT)
        return find_name(mapping, parent->shape == ICE_SOURCE_LIST ? "element" : index ? "value" : "key", true);
    const char *name = parent->children[index].name;
    const ice_name_mapping *found = find_name(mapping, name, true);
    if (found)
        return found;
    found = find_name(mapping, name, false);
    for (uint32_t i = 0; found && i < parent->child_count; i++)
        if (answers_to(found, parent->children[i].name, true))
            return NULL;
    return found;
}

static void assign_ids(ice_source *node, const ice_name_mapping *mapping)
{
    for (uint32_t i = 0; i < node->child_count; i++) {
        const ice_name_mapping *found = mapping_for(node, i, mapping);
        if (found) {
            node->children[i].field_id = found->field_id;
            assign_ids(&node->children[i], found);
        }
    }
}

ice_rc ice_source_bind(ice_ctx *ctx, ice_source *root, const ice_read_spec *spec, bool *present)
{
    if (root->child_count && !has_ids(root)) {
        if (!spec->mapping && spec->column_count)
            return ice_fail(ctx, ICE_UNSUPPORTED, "the file has no field ids and there is no name mapping");
        if (spec->mapping)
            assign_ids(root, spec->mapping);
    }
    for (uint32_t i = 0; i < spec->column_count; i++)
        present[i] = ice_source_child(root, spec->columns[i], i) != NULL;
    return spec->inspect ? spec->inspect(ctx, spec->inspector, root) : ICE_OK;
}

const ice_source *ice_source_child(const ice_source *parent, const ice_field *field, uint32_t index)
{
    /* An element, key or value cannot be dropped or moved, so its place says enough. */
    if (parent->shape != ICE_SOURCE_STRUCT)
        return index < parent->child_count ? &parent->children[index] : NULL;
    for (uint32_t i = 0; i < parent->child_count; i++) {
        const ice_source *child = &parent->children[(index + i) % parent->child_count];
        if (child->field_id == field->id)
            return child;
    }
    return NULL;
}

ice_rc ice_source_missing(ice_ctx *ctx, const ice_read_spec *spec, const ice_field *field, uint32_t count,
                          ice_arena *arena, ice_vector *out)
{
    for (uint32_t i = 0; i < spec->constant_count; i++)
        if (spec->constants[i].field_id == field->id)
            return ice_vector_constant(ctx, arena, &field->type, &spec->constants[i].value, count, out);
    return ice_vector_default(ctx, arena, field, ICE_INITIAL_DEFAULT, count, out);
}
