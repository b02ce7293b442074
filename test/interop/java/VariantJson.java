package interop;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.iceberg.variants.ShreddedObject;
import org.apache.iceberg.variants.ValueArray;
import org.apache.iceberg.variants.Variant;
import org.apache.iceberg.variants.VariantMetadata;
import org.apache.iceberg.variants.VariantValue;
import org.apache.iceberg.variants.Variants;

/** Variants to and from JSON text, for the kinds of value that JSON has. */
final class VariantJson {
  private VariantJson() {}

  static Variant parse(String text) {
    JsonNode root = Wire.parse(text);
    Set<String> names = new TreeSet<>();
    collectNames(root, names);
    VariantMetadata metadata = Variants.metadata(names);
    return Variant.of(metadata, build(metadata, root));
  }

  static String print(Variant variant) {
    return Wire.print(plain(variant.value()));
  }

  private static void collectNames(JsonNode node, Set<String> names) {
    node.fieldNames().forEachRemaining(names::add);
    node.forEach(child -> collectNames(child, names));
  }

  private static VariantValue build(VariantMetadata metadata, JsonNode node) {
    if (node.isObject()) {
      ShreddedObject object = Variants.object(metadata);
      node.properties().forEach(field -> object.put(field.getKey(), build(metadata, field.getValue())));
      return object;
    }
    if (node.isArray()) {
      ValueArray array = Variants.array();
      node.forEach(element -> array.add(build(metadata, element)));
      return array;
    }
    if (node.isNumber()) {
      return node.isIntegralNumber() ? Variants.of(node.longValue()) : Variants.of(node.doubleValue());
    }
    if (node.isBoolean()) {
      return Variants.of(node.booleanValue());
    }
    return node.isNull() ? Variants.ofNull() : Variants.of(node.textValue());
  }

  private static Object plain(VariantValue value) {
    switch (value.type()) {
      case OBJECT:
        Map<String, Object> object = new LinkedHashMap<>();
        for (String name : value.asObject().fieldNames()) {
          object.put(name, plain(value.asObject().get(name)));
        }
        return object;
      case ARRAY:
        List<Object> array = new ArrayList<>();
        for (int i = 0; i < value.asArray().numElements(); i++) {
          array.add(plain(value.asArray().get(i)));
        }
        return array;
      default:
        return value.asPrimitive().get();
    }
  }
}
