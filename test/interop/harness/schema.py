"""Iceberg types in the spec's JSON form, and short ways to write them.

`columns` everywhere is a dict of name to type. A column named `id` is required; all else is optional.
"""

import itertools
import re


def struct(**members):
    fields = [{"name": name, "required": name == "id", "type": type_} for name, type_ in members.items()]
    return {"type": "struct", "fields": fields}


def list_of(element):
    return {"type": "list", "element": element, "element-required": False}


def map_of(key, value):
    return {"type": "map", "key": key, "value": value, "value-required": False}


def kind(type_):
    """The type's name without its parameters: `decimal`, `fixed`, `struct`."""
    return type_["type"] if isinstance(type_, dict) else re.match(r"\w+", type_)[0]


def members(struct_type):
    return {field["name"]: field["type"] for field in struct_type["fields"]}


def precision_and_scale(decimal_type):
    precision, scale = re.findall(r"\d+", decimal_type)
    return int(precision), int(scale)


def with_ids(columns):
    """A complete schema. Iceberg renumbers the fields when it creates the table."""
    ids = itertools.count(1)

    def number(type_):
        match kind(type_):
            case "struct":
                fields = [{**field, "id": next(ids), "type": number(field["type"])} for field in type_["fields"]]
                return {**type_, "fields": fields}
            case "list":
                return {**type_, "element-id": next(ids), "element": number(type_["element"])}
            case "map":
                key = {"key-id": next(ids), "key": number(type_["key"])}
                return {**type_, **key, "value-id": next(ids), "value": number(type_["value"])}
        return type_

    return number(struct(**columns))


def fields_by_path(struct_type, prefix=""):
    """Every field that is reached through structs alone."""
    found = {}
    for field in struct_type["fields"]:
        found[prefix + field["name"]] = field
        if kind(field["type"]) == "struct":
            found |= fields_by_path(field["type"], f"{prefix}{field['name']}.")
    return found


def without_ids(node):
    if isinstance(node, list):
        return [without_ids(element) for element in node]
    if isinstance(node, dict):
        return {key: without_ids(value) for key, value in node.items() if not re.search(r"\bids?$", key)}
    return node


def type_sql(type_):
    """The type as CREATE VIRTUAL TABLE takes it."""
    match kind(type_):
        case "struct":
            return "struct<" + ", ".join(f"{name} {type_sql(t)}" for name, t in members(type_).items()) + ">"
        case "list":
            return f"list<{type_sql(type_['element'])}>"
        case "map":
            return f"map<{type_sql(type_['key'])}, {type_sql(type_['value'])}>"
    return type_


def parse_term(term):
    """`bucket(4, id)` is (`bucket[4]`, `id`), `day(ts)` is (`day`, `ts`), and `id` is (`identity`, `id`)."""
    call = re.fullmatch(r"(\w+)\((?:(\d+), )?([\w.]+)\)", term)
    if not call:
        return "identity", term
    name, width, column = call.groups()
    return (f"{name}[{width}]" if width else name), column
