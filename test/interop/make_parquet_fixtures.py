"""Writes test/fixtures/parquet: small files in every encoding, codec and layout, and the rows that they hold.

PyArrow writes what it can. What only old or faulty writers produce is put together by hand.
"""

import gzip
import itertools
import json
import math
import random
import struct
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

FOLDER = Path(__file__).resolve().parent.parent / "fixtures" / "parquet"
ROWS = 150
rng = random.Random(1)


def render(value):
    """A value as the extension's JSON."""
    if isinstance(value, float) and math.isnan(value):
        return "null"
    if isinstance(value, dict):
        return "{" + ",".join(f'"{key}":{render(item)}' for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(render, value)) + "]"
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, bytes):
        value = value.hex()
    return json.dumps(str(value) if isinstance(value, date | time) else value, ensure_ascii=False)


def describe(name, kind, ids):
    """A type is a primitive's name, a struct's dict, a list's [element] or a map's (key, value)."""
    if isinstance(kind, str):
        return [f"0\t{next(ids)}\t{name}\t{kind}"]
    if isinstance(kind, dict):
        label, fields = "struct", kind
    elif isinstance(kind, list):
        label, fields = "list", {"element": kind[0]}
    else:
        label, fields = "map", {"key": kind[0], "value": kind[1]}
    head = f"{len(fields)}\t{next(ids)}\t{name}\t{label}"
    return [head, *(line for child in fields.items() for line in describe(*child, ids))]


def expect(name, schema, columns):
    rows = ["\t".join(map(render, row)) for row in zip(*columns, strict=True)]
    (FOLDER / f"{name}.txt").write_text("\n".join([*describe("table", schema, itertools.count()), "", *rows, ""]))


def maybe(value):
    return None if rng.random() < 0.2 else value


def column(make):
    """Scattered nulls, then a stretch without any, then one with nothing else."""
    return [maybe(make(i)) if i < 60 else None if 100 <= i < 140 else make(i) for i in range(ROWS)]


def moment(step):
    return lambda _: datetime(1970, 1, 1) + timedelta(microseconds=rng.randrange(-(10**15), 10**15) // step * step)


def decimals(digits):
    return lambda _: Decimal(f"{rng.randrange(1 - 10**digits, 10**digits)}e-2")


def write(name, table, **options):
    layout = dict(row_group_size=120, max_rows_per_page=20, write_batch_size=10, store_schema=False, compression="none")
    pq.write_table(table, FOLDER / f"{name}.parquet", **layout | options)


def flat():
    words = ["", "a", "prefix", "prefix-longer", "préfixe", "zebra"]
    kinds = {
        "id": ("long", pa.int64(), None),
        "flag": ("boolean", pa.bool_(), lambda i: i > 70 or rng.random() < 0.5),
        "small": ("int", pa.int32(), lambda _: rng.choice([-(2**31), 2**31 - 1, rng.randrange(100)])),
        "big": ("long", pa.int64(), lambda _: rng.choice([-(2**63), 2**63 - 1, rng.randrange(2**40)])),
        "unsigned": ("long", pa.uint32(), lambda _: rng.choice([1, 2**32 - 1])),
        "single": ("double", pa.float32(), lambda _: rng.choice([-0.0, 0.5, -3.25, math.nan])),
        "real": ("double", pa.float64(), lambda i: i / 4),
        "word": ("string", pa.string(), lambda i: words[i // 30] if i > 60 else rng.choice(words)),
        "code": ("fixed[3]", pa.binary(3), lambda _: rng.randbytes(3)),
        "price": ("decimal(12, 2)", pa.decimal128(9, 2), decimals(9)),
        "total": ("decimal(18, 2)", pa.decimal128(18, 2), decimals(18)),
        "huge": ("decimal(38, 2)", pa.decimal128(38, 2), decimals(38)),
        "day": ("date", pa.date32(), lambda i: date(1969, 12, 1) + timedelta(i)),
        "clock": ("time", pa.time32("ms"), lambda i: time(i % 24, 5, 6, 789000)),
        "millis": ("timestamp", pa.timestamp("ms"), moment(1000)),
        "nanos": ("timestamp", pa.timestamp("ns"), moment(1)),
        "nothing": ("string", pa.null(), lambda _: None),
    }
    values = {name: column(make) if make else list(range(ROWS)) for name, (_, _, make) in kinds.items()}
    table = pa.table(values, pa.schema(pa.field(name, kind[1], name != "id") for name, kind in kinds.items()))
    expect("flat", {name: kind[0] for name, kind in kinds.items()}, values.values())

    def encoded(**names):
        pairs = [(name, encoding) for encoding, listed in names.items() for name in listed.split()]
        return dict(use_dictionary=False, column_encoding=dict(pairs), data_page_version="2.0")

    blooms = {name: {"ndv": ROWS, "fpp": 0.01} for name in kinds if name not in ("flag", "nothing")}
    write("plain", table, use_dictionary=False, write_page_checksum=True)
    write("indexed", table, compression="zstd", write_page_index=True, bloom_filter_options=blooms)
    write("fallback", table, compression="snappy", dictionary_pagesize_limit=100, store_decimal_as_integer=True)
    write("int96", table, compression="brotli", use_deprecated_int96_timestamps=True, version="2.4")
    delta = encoded(DELTA_BINARY_PACKED="id small big day", DELTA_BYTE_ARRAY="word code huge", RLE="flag")
    write("delta", table, compression="gzip", max_rows_per_page=ROWS, row_group_size=ROWS, **delta)
    split = encoded(BYTE_STREAM_SPLIT="small big single real code", DELTA_LENGTH_BYTE_ARRAY="word")
    write("split", table, compression="lz4", **split)


def nested():
    def some(make):
        return maybe([make() for _ in range(rng.choice([0, 1, 2, 5]))])

    def number():
        return maybe(rng.randrange(9))

    def point():
        return maybe({"x": number(), "tags": some(lambda: maybe(rng.choice("abc")))})

    point_type = pa.struct({"x": pa.int32(), "tags": pa.list_(pa.string())})
    point_kind = {"x": "long", "tags": ["string"]}
    kinds = {
        "grid": ([["int"]], pa.list_(pa.list_(pa.int32())), lambda _: [some(number) for _ in range(rng.randrange(3))]),
        "point": (point_kind, point_type, lambda _: point()),
        "path": ([point_kind], pa.list_(point_type), lambda _: some(point)),
        "places": (
            ("string", point_kind),
            pa.map_(pa.string(), point_type),
            lambda i: {k: point() for k in "pq"[: i % 3]},
        ),
    }
    values = {name: column(make) for name, (_, _, make) in kinds.items()}
    table = pa.table(values, pa.schema((name, kind[1]) for name, kind in kinds.items()))
    expect("nested", {name: kind[0] for name, kind in kinds.items()}, values.values())
    write("nested_v1", table, write_statistics=False)
    write("nested_v2", table, data_page_version="2.0", use_dictionary=False, write_page_index=True)

    # The same files, read for fields that they lack.
    def emptied(value):
        return [emptied(item) for item in value] if isinstance(value, list) else value and {"added": None}

    schema = {"point": {"added": "int"}, "path": [{"added": "int"}]}
    expect("nested_missing", schema, [[emptied(value) for value in values[name]] for name in schema])

    deep_kind, deep_type, deep = "int", pa.int32(), 7
    for _ in range(99):
        deep_kind, deep_type, deep = [deep_kind], pa.list_(deep_type), [deep, None] if deep == 7 else [deep, []]
    expect("deep", {"deep": deep_kind}, [[deep, None]])
    write("deep", pa.table({"deep": pa.array([deep, None], deep_type)}))


def variants():
    def pair(typed):
        return pa.struct({"value": pa.binary(), "typed_value": typed})

    metadata = bytes([0x11, 3, 0, 1, 2, 3]) + b"abc"
    null, seven, text = b"\x00", b"\x0c\x07", b"\x09hi"
    only_b = bytes([0x02, 1, 1, 0, len(seven)]) + seven
    rows = [
        (
            {"typed_value": {"a": {"typed_value": 1}, "c": {"typed_value": [{"typed_value": "x"}, {"value": null}]}}},
            {"a": 1, "c": ["x", None]},
        ),
        (
            {"value": only_b, "typed_value": {"a": {"value": text}, "c": {"typed_value": []}}},
            {"a": "hi", "b": 7, "c": []},
        ),
        ({"typed_value": {"a": {}, "c": {}}}, {}),
        ({"value": text}, "hi"),
        ({}, None),
    ]
    shredded = pa.struct({"c": pair(pa.list_(pair(pa.string()))), "a": pair(pa.int64())})
    stored = pa.struct([("metadata", pa.binary()), *pair(shredded)])
    write("variant", pa.table({"v": pa.array([row | {"metadata": metadata} for row, _ in rows] + [None], stored)}))
    expect("variant", {"v": "variant"}, [[value for _, value in rows] + [None]])


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


class Long(int):
    """Thrift's i64; a plain int is its i32."""


def thrift(value):
    """The compact protocol's wire type and bytes. A struct is a dict by field id."""
    if isinstance(value, bool):
        return 1 if value else 2, b""
    if isinstance(value, int):
        return 6 if isinstance(value, Long) else 5, varint(value << 1 ^ value >> 63)
    if isinstance(value, str | bytes):
        data = value.encode() if isinstance(value, str) else value
        return 8, varint(len(data)) + data
    if isinstance(value, list):
        items = [thrift(item) for item in value]
        return 9, bytes([0xF0 | items[0][0]]) + varint(len(items)) + b"".join(data for _, data in items)
    fields = [(number, *thrift(item)) for number, item in value.items()]
    return 12, b"".join(bytes([wire]) + varint(number << 1) + data for number, wire, data in fields) + b"\0"


REQUIRED, OPTIONAL, REPEATED = range(3)
INT32, INT64, FLOAT, DOUBLE, BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY = 1, 2, 4, 5, 6, 7
MAP, MAP_KEY_VALUE, LIST, DECIMAL = 1, 2, 3, 5
PLAIN, RLE, BIT_PACKED, DELTA, ALP = 0, 3, 4, 5, 10
GZIP, LZO = 2, 3


def group(name, repetition, children, converted=None):
    head = {3: repetition, 4: name, 5: len(children)} | ({6: converted} if converted else {})
    return [head, *itertools.chain(*children)]


def leaf(name, repetition):
    return [{1: INT32, 3: repetition, 4: name}]


def raw_page(count, body, encoding=PLAIN, levels=RLE, expanded=None):
    header = {1: 0, 2: expanded or len(body), 3: len(body), 5: {1: count, 2: encoding, 3: levels, 4: levels}}
    return count, thrift(header)[1] + body


def page(values, repetitions=(), definitions=(), packed_width=0, encoding=PLAIN):
    """A version 1 page. Its levels are a run each, or BIT_PACKED if given a width."""
    body = b""
    for levels in filter(None, (repetitions, definitions)):
        if packed_width:
            bits = "".join(f"{level:0{packed_width}b}" for level in levels)
            body += bytes(int(bits[i : i + 8].ljust(8, "0"), 2) for i in range(0, len(bits), 8))
        else:
            body += struct.pack("<I", 2 * len(levels)) + b"".join(bytes([2, level]) for level in levels)
    body += b"".join(struct.pack("<i", v) if isinstance(v, int) else struct.pack("<I", len(v)) + v for v in values)
    return raw_page(len(definitions or values), body, encoding, BIT_PACKED if packed_width else RLE)


def write_by_hand(name, rows, fields, chunks, codec=0, statistics=None, writer=None, orders=True):
    schema = group("table", REQUIRED, fields)
    data, columns = b"PAR1", []
    for element, pages in zip((element for element in schema if 1 in element), chunks, strict=True):
        body, count = b"".join(stored for _, stored in pages), sum(slots for slots, _ in pages)
        meta = {1: element[1], 2: [PLAIN], 3: [element[4]], 4: codec, 5: Long(count), 6: Long(len(body))}
        meta |= {7: Long(len(body)), 9: Long(len(data))} | ({12: statistics} if statistics else {})
        columns.append({2: Long(0), 3: meta})
        data += body
    file = {1: 1, 2: schema, 3: Long(rows), 4: [{1: columns, 2: Long(len(data)), 3: Long(rows)}]}
    file |= {6: writer} if writer else {}
    footer = thrift(file | ({7: [{1: {}}] * len(columns)} if writer and orders else {}))[1]
    (FOLDER / f"{name}.parquet").write_bytes(data + footer + struct.pack("<I", len(footer)) + b"PAR1")


def legacy():
    def wrapped(name, repeated, converted=LIST):
        return group(name, OPTIONAL, [repeated], converted)

    def in_pages(*values):
        """[a, b, c], null and [], with the first row spread over three pages."""
        return [page(values[:1], [0], [2]), page(values[1:2], [1], [2]), page(values[2:], [1, 0, 0], [2, 0, 1])]

    one, two, numbers = [leaf("x", REQUIRED)], [leaf("x", REQUIRED), leaf("y", REQUIRED)], in_pages(1, 2, 3)
    singles = [{"x": 1}, {"x": 2}, {"x": 3}]
    # The layout, its chunks, its Iceberg type and its first row.
    lists = [
        (wrapped("bare", leaf("element", REPEATED)), [numbers], ["int"], [1, 2, 3]),
        (
            wrapped("pairs", group("element", REPEATED, two)),
            [numbers] * 2,
            [{"x": "int", "y": "int"}],
            [{"x": i, "y": i} for i in (1, 2, 3)],
        ),
        (wrapped("avro", group("array", REPEATED, one)), [numbers], [{"x": "int"}], singles),
        (wrapped("thrift", group("thrift_tuple", REPEATED, one)), [numbers], [{"x": "int"}], singles),
        (wrapped("hive", group("bag", REPEATED, one)), [numbers], ["int"], [1, 2, 3]),
        (
            wrapped("grid", group("array", REPEATED, [leaf("array", REPEATED)], LIST)),
            [[page([1, 2, 3], [0, 2, 1, 0, 0], [3, 3, 3, 0, 1])]],
            [["int"]],
            [[1, 2], [3]],
        ),
    ]
    maps = [
        (
            wrapped("old_map", group("map", REPEATED, two), MAP_KEY_VALUE),
            [numbers, in_pages(4, 5, 6)],
            {1: 4, 2: 5, 3: 6},
        ),
        (wrapped("keys", group("key_value", REPEATED, one), MAP), [numbers], dict.fromkeys([1, 2, 3])),
    ]
    cases = [(layout, chunks, kind, [first, None, []]) for layout, chunks, kind, first in lists]
    cases += [(layout, chunks, ("int", "int"), [first, None, {}]) for layout, chunks, first in maps]
    cases += [
        (leaf("unannotated", REPEATED), [[page([1, 2, 3], [0, 1, 0, 0], [1, 1, 0, 1])]], ["int"], [[1, 2], [], [3]]),
        (
            group("packed", OPTIONAL, [leaf("x", OPTIONAL)]),
            [[page([9], (), [1, 2, 0], packed_width=2)]],
            {"x": "int"},
            [{"x": None}, {"x": 9}, None],
        ),
        (
            [{1: BYTE_ARRAY, 3: REQUIRED, 4: "amount", 6: DECIMAL, 7: 2, 8: 9}],
            [[page([b"\xff", b"\x01\x00", b"\0"])]],
            "decimal(9, 2)",
            [Decimal("-0.01"), Decimal("2.56"), Decimal("0.00")],
        ),
    ]
    layouts, chunks, kinds, columns = zip(*cases, strict=True)
    write_by_hand("legacy", 3, layouts, list(itertools.chain(*chunks)))
    expect("legacy", {layout[0][4]: kind for layout, kind in zip(layouts, kinds, strict=True)}, columns)
    read = pq.read_table(FOLDER / "legacy.parquet")
    assert [read[i].to_pylist() for i in range(len(lists))] == list(columns[: len(lists)])

    write_by_hand("lzo", 1, [leaf("x", REQUIRED)], [[page([1])]], codec=LZO)
    text = [{1: BYTE_ARRAY, 3: REQUIRED, 4: "x"}]
    write_by_hand("signed_bounds", 3, [text], [[page([b"a", b"b", b"\xc3\xa9"])]], statistics={1: b"b", 2: b"a"})


def alp_vector(code, exponent, factor, numbers):
    """`code` is struct's for the type. An int among the numbers is an encoded one, and a float is an exception."""
    encoded = [number for number in numbers if isinstance(number, int)] or [0]
    places = [i for i, number in enumerate(numbers) if isinstance(number, float)]
    least, width = min(encoded), (max(encoded) - min(encoded)).bit_length()
    bits = sum((encoded[0] if i in places else number) - least << i * width for i, number in enumerate(numbers))
    head = struct.pack(f"<BBH{'i' if code == 'f' else 'q'}B", exponent, factor, len(places), least, width)
    tail = struct.pack(f"<{len(places)}H{len(places)}{code}", *places, *(numbers[i] for i in places))
    return head + bits.to_bytes((len(numbers) * width + 7) // 8, "little") + tail


def alp_page(code, size_bits, *vectors, mode=0):
    stored = [alp_vector(code, *vector) for vector in vectors]
    count = sum(len(numbers) for _, _, numbers in vectors)
    offsets = itertools.accumulate(map(len, stored[:-1]), initial=4 * len(stored))
    head = struct.pack(f"<BBBi{len(stored)}I", mode, 0, size_bits, count, *offsets)
    return raw_page(count, head + b"".join(stored), ALP)


def alp():
    def chunk(code, half_range, most_power):
        """The example of AlpEncoding.md; vectors of every extreme; and one that is long."""
        pages = [
            (10, [(4, 3, [15000, math.nan, 25000, 3335])]),
            (3, [(0, 0, [-half_range, half_range - 1] * 4), (most_power, most_power, [-7] * 8), (0, 0, [-0.0, 0.5])]),
            (8, [(2, 1, [5 * i for i in range(-70, 70)])]),
        ]
        return [alp_page(code, size_bits, *vectors) for size_bits, vectors in pages]

    def values(half_range, seven):
        halves = [i / 2 for i in range(-70, 70)]
        return [1500.0, math.nan, 2500.0, 333.5, *[-half_range, half_range] * 4, *[-seven] * 8, -0.0, 0.5, *halves]

    fields = [[{1: FLOAT, 3: REQUIRED, 4: "single"}], [{1: DOUBLE, 3: REQUIRED, 4: "real"}]]
    columns = [values(2.0**31, 7.0), values(2.0**63, 7 * 1e18 * 1e-18)]  # which is not quite 7
    write_by_hand("alp", len(columns[0]), fields, [chunk("f", 2**31, 10), chunk("d", 2**63, 18)])
    expect("alp", {"single": "double", "real": "double"}, columns)
    write_by_hand("alp_mode", 1, fields[1:], [[alp_page("d", 3, (0, 0, [1]), mode=1)]])


def mistakes():
    """What some writers got wrong."""
    text, pages = [{1: BYTE_ARRAY, 3: OPTIONAL, 4: "x"}], [page([b"a", b"b"], (), [1, 1]), page([b"z"], (), [1, 0])]
    first_batch = {3: Long(0), 5: b"b", 6: b"a"}
    write_by_hand("categories", 4, [text], [pages], statistics=first_batch, writer="parquet-cpp-arrow version 10.0.1")

    number, pages = leaf("x", OPTIONAL), [page([1, 2], (), [1, 0, 1])]
    one, two = struct.pack("<i", 1), struct.pack("<i", 2)
    write_by_hand("nulls_over", 3, [number], [pages], statistics={3: Long(3), 5: two, 6: one}, writer="Polars")
    write_by_hand("nulls_under", 3, [number], [pages], statistics={3: Long(0)}, writer="parquet-mr", orders=False)
    write_by_hand("low_maximum", 3, [number], [pages], statistics={5: one, 6: one}, writer="Arrow2 - Native Rust")

    decimal, unsigned = {3: REQUIRED, 4: "x", 6: DECIMAL, 7: 0, 8: 2}, {5: b"\x09", 6: b"\x01"}
    fixed, varying = [{1: FIXED_LEN_BYTE_ARRAY, 2: 1} | decimal], [{1: BYTE_ARRAY} | decimal]
    write_by_hand("fixed_decimals", 3, [fixed], [[raw_page(3, b"\xff\x01\x09")]], statistics=unsigned, writer="Polars")
    pages = [page([b"\xff", b"\x01", b"\x09"])]
    write_by_hand("varying_decimals", 3, [varying], [pages], statistics=unsigned, writer="parquet-rs version 56.0.0")

    real, one = [{1: DOUBLE, 3: REQUIRED, 4: "x"}], struct.pack("<d", 1)
    pages = [raw_page(1, one), raw_page(2, struct.pack("<dd", float("nan"), 9))]
    write_by_hand("nan_page", 3, [real], [pages], statistics={1: one, 2: one})

    body = gzip.compress(struct.pack("<i", 7), mtime=0)
    header = thrift({1: 3, 2: 4, 3: len(body), 8: {1: 1, 2: 0, 3: 1, 4: PLAIN, 5: 0, 6: 0, 7: False}})[1]
    write_by_hand("said_uncompressed", 1, [leaf("x", REQUIRED)], [[(1, header + body)]], codec=GZIP)


def vast():
    """A few bytes that ask for a great many."""
    number, body = leaf("x", REQUIRED), gzip.compress(bytes(4), mtime=0)
    write_by_hand("vast_page", 1, [number], [[raw_page(1, body, expanded=2**30 + 1)]], codec=GZIP)
    write_by_hand("vast_ratio", 1, [number], [[raw_page(1, body, expanded=2**30)]], codec=GZIP)

    count = 2**26
    one_block = varint(count) + varint(1) + varint(count) + bytes(3)
    write_by_hand("vast_deltas", count, [[{1: INT64, 3: REQUIRED, 4: "x"}]], [[raw_page(count, one_block, DELTA)]])

    runs = (varint(1 << 1) + b"\0" + varint(count << 1) + b"\1", varint(count + 1 << 1) + b"\1")
    levels = b"".join(struct.pack("<I", len(run)) + run for run in runs)
    write_by_hand("vast_list", 1, [leaf("x", REPEATED)], [[raw_page(count + 1, levels)]])

    rows, same = 20000, pa.array(["x" * 60000])
    batch = pa.table({"x": pa.chunked_array([same] * rows)})
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY", "write_statistics": False}
    pq.write_table(batch, FOLDER / "long_repeats.parquet", compression="zstd", store_schema=False, **options)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    flat()
    nested()
    variants()
    legacy()
    alp()
    mistakes()
    vast()
