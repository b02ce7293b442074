package interop;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.DateTimeUtil;
import org.apache.iceberg.variants.Variant;
import org.apache.spark.sql.Row;
import org.apache.spark.unsafe.types.VariantVal;
import scala.jdk.javaapi.CollectionConverters;

/** Values to and from the lossless JSON form that harness/values.py describes. */
final class Wire {
  private static final ObjectMapper JSON =
      JsonMapper.builder()
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .disable(JsonWriteFeature.WRITE_NAN_AS_STRINGS)
          .build();

  private Wire() {}

  static JsonNode parse(String text) {
    try {
      return JSON.readTree(text);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  static String print(Object value) {
    try {
      return JSON.writeValueAsString(value);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Takes Iceberg's generic records, its internal rows (metadata tables) and Spark's rows alike. */
  static Object encode(Type type, Object value) {
    if (value == null) {
      return null;
    }
    return switch (type.typeId()) {
      case BOOLEAN, INTEGER, LONG, DOUBLE -> value;
      case FLOAT -> ((Float) value).doubleValue();
      case DECIMAL -> ((BigDecimal) value).toPlainString();
      case STRING, UUID -> value.toString();
      case FIXED, BINARY, GEOMETRY, GEOGRAPHY -> hex(value);
      case DATE -> (value instanceof Integer days ? LocalDate.ofEpochDay(days) : value).toString();
      case TIME ->
          timeText(value instanceof Long n ? DateTimeUtil.timeFromMicros(n) : (LocalTime) value, 6);
      case TIMESTAMP -> timestampText(value, 6);
      case TIMESTAMP_NANO -> timestampText(value, 9);
      case VARIANT ->
          value instanceof VariantVal spark
              ? spark.toJson(ZoneOffset.UTC)
              : VariantJson.print((Variant) value);
      case STRUCT -> encodeStruct(type.asStructType(), value);
      case LIST -> encodeList(type.asListType(), value);
      case MAP -> encodeMap(type.asMapType(), value);
      default -> throw new IllegalArgumentException("No wire form for " + type);
    };
  }

  /** Returns the value as Iceberg's generic writers take it. */
  static Object decode(Type type, JsonNode node) {
    if (node == null || node.isNull()) {
      return null;
    }
    return switch (type.typeId()) {
      case BOOLEAN -> node.booleanValue();
      case INTEGER -> node.intValue();
      case LONG -> node.longValue();
      case FLOAT -> node.floatValue();
      case DOUBLE -> node.doubleValue();
      case DECIMAL -> new BigDecimal(node.textValue()).setScale(((Types.DecimalType) type).scale());
      case STRING -> node.textValue();
      case UUID -> UUID.fromString(node.textValue());
      case FIXED -> HexFormat.of().parseHex(node.textValue());
      case BINARY, GEOMETRY, GEOGRAPHY -> ByteBuffer.wrap(HexFormat.of().parseHex(node.textValue()));
      case DATE -> LocalDate.parse(node.textValue());
      case TIME -> LocalTime.parse(node.textValue());
      case TIMESTAMP -> timestamp(node, ((Types.TimestampType) type).shouldAdjustToUTC());
      case TIMESTAMP_NANO -> timestamp(node, ((Types.TimestampNanoType) type).shouldAdjustToUTC());
      case VARIANT -> VariantJson.parse(node.textValue());
      case STRUCT -> decodeStruct(type.asStructType(), node);
      case LIST -> decodeList(type.asListType(), node);
      case MAP -> decodeMap(type.asMapType(), node);
      default -> throw new IllegalArgumentException("No wire form for " + type);
    };
  }

  static Record decodeStruct(Types.StructType type, JsonNode node) {
    Record record = GenericRecord.create(type);
    for (Types.NestedField field : type.fields()) {
      record.setField(field.name(), decode(field.type(), node.get(field.name())));
    }
    return record;
  }

  private static List<Object> decodeList(Types.ListType type, JsonNode node) {
    List<Object> list = new ArrayList<>();
    node.forEach(element -> list.add(decode(type.elementType(), element)));
    return list;
  }

  private static Map<Object, Object> decodeMap(Types.MapType type, JsonNode node) {
    Map<Object, Object> map = new LinkedHashMap<>();
    for (JsonNode pair : node) {
      map.put(decode(type.keyType(), pair.get(0)), decode(type.valueType(), pair.get(1)));
    }
    return map;
  }

  private static Object timestamp(JsonNode node, boolean zoned) {
    LocalDateTime local = LocalDateTime.parse(node.textValue().replace(' ', 'T'));
    return zoned ? local.atOffset(ZoneOffset.UTC) : local;
  }

  private static Map<String, Object> encodeStruct(Types.StructType type, Object value) {
    Map<String, Object> struct = new LinkedHashMap<>();
    for (int i = 0; i < type.fields().size(); i++) {
      Types.NestedField field = type.fields().get(i);
      Object member =
          value instanceof Row row ? row.get(i) : ((StructLike) value).get(i, Object.class);
      struct.put(field.name(), encode(field.type(), member));
    }
    return struct;
  }

  private static List<Object> encodeList(Types.ListType type, Object value) {
    List<?> elements =
        value instanceof scala.collection.Seq<?> seq
            ? CollectionConverters.asJava(seq)
            : (List<?>) value;
    return elements.stream().map(element -> encode(type.elementType(), element)).toList();
  }

  private static List<Object> encodeMap(Types.MapType type, Object value) {
    Map<?, ?> map =
        value instanceof scala.collection.Map<?, ?> spark
            ? CollectionConverters.asJava(spark)
            : (Map<?, ?>) value;
    List<Object> pairs = new ArrayList<>();
    map.forEach(
        (k, v) -> pairs.add(Arrays.asList(encode(type.keyType(), k), encode(type.valueType(), v))));
    return pairs;
  }

  private static String hex(Object value) {
    return HexFormat.of()
        .formatHex(value instanceof ByteBuffer b ? ByteBuffers.toByteArray(b) : (byte[]) value);
  }

  private static String timeText(LocalTime time, int digits) {
    String whole = "%02d:%02d:%02d".formatted(time.getHour(), time.getMinute(), time.getSecond());
    String fraction = "%09d".formatted(time.getNano()).substring(0, digits);
    return time.getNano() == 0 ? whole : whole + "." + fraction;
  }

  private static String timestampText(Object value, int digits) {
    LocalDateTime utc;
    if (value instanceof Long n) {
      utc = digits == 6 ? DateTimeUtil.timestampFromMicros(n) : DateTimeUtil.timestampFromNanos(n);
    } else if (value instanceof OffsetDateTime zoned) {
      utc = zoned.withOffsetSameInstant(ZoneOffset.UTC).toLocalDateTime();
    } else if (value instanceof Instant instant) {
      utc = LocalDateTime.ofInstant(instant, ZoneOffset.UTC);
    } else {
      utc = (LocalDateTime) value;
    }
    return utc.toLocalDate() + " " + timeText(utc.toLocalTime(), digits);
  }
}
