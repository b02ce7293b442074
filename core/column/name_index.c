#include "column/name_index.h"

#include "base/ascii.h"

#include <stdlib.h>

static int compare_folded(ice_slice a, ice_slice b)
{
    if (a.len != b.len)
        return a.len < b.len ? -1 : 1;
    int order = 0;
    for (size_t i = 0; i < a.len && !order; i++)
        order = ice_to_lower(a.ptr[i]) - ice_to_lower(b.ptr[i]);
    return order;
}

static int compare_named(const void *a, const void *b)
{
    const ice_named *x = a, *y = b;
    int order = compare_folded(x->name, y->name);
    return order ? order : (x->place > y->place) - (x->place < y->place);
}

void ice_name_index_sort(ice_name_index index)
{
    if (index.count > 1)
        qsort(index.names, index.count, sizeof *index.names, compare_named);
}

ice_name_index ice_name_index_alike(ice_name_index index, ice_slice name)
{
    size_t first = 0, end = index.count;
    while (first < end) {
        size_t middle = first + (end - first) / 2;
        if (compare_folded(index.names[middle].name, name) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    while (end < index.count && !compare_folded(index.names[end].name, name))
        end++;
    return (ice_name_index){ index.names + first, end - first };
}

const ice_named *ice_name_index_exact(ice_name_index alike, ice_slice name)
{
    for (size_t i = 0; i < alike.count; i++)
        if (ice_slice_equal(alike.names[i].name, name))
            return &alike.names[i];
    return NULL;
}

const ice_named *ice_name_index_find(ice_name_index index, ice_slice name)
{
    ice_name_index alike = ice_name_index_alike(index, name);
    return alike.count == 1 ? alike.names : ice_name_index_exact(alike, name);
}
