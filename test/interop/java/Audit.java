package interop;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Comparators;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.NaNUtil;

/** Finds every row that some filter would lose because its manifest entry is wrong about it. */
public final class Audit {
  private Audit() {}

  public static List<String> problems(Table table) throws IOException {
    Map<String, FileScanTask> tasks = new HashMap<>();
    try (CloseableIterable<FileScanTask> planned = table.newScan().includeColumnStats().planFiles()) {
      planned.forEach(task -> tasks.put(task.file().location(), task));
    }
    Schema schema = TypeUtil.join(table.schema(), new Schema(MetadataColumns.FILE_PATH));
    InternalRecordWrapper internal = new InternalRecordWrapper(schema.asStruct());
    List<String> problems = new ArrayList<>();
    try (CloseableIterable<Record> rows = IcebergGenerics.read(table).project(schema).build()) {
      for (Record row : rows) {
        restoreFixed(row);
        FileScanTask task = tasks.get(row.getField("_file").toString());
        for (String problem : check(table.schema(), task, internal.wrap(row))) {
          problems.add("id " + row.getField("id") + ": " + problem);
        }
      }
    }
    return problems;
  }

  /** The generic reader gives an identity-partitioned fixed value a class that its own wrapper refuses. */
  private static void restoreFixed(Record row) {
    for (Types.NestedField field : row.struct().fields()) {
      if (field.type() instanceof Types.FixedType && row.getField(field.name()) instanceof ByteBuffer bytes) {
        row.setField(field.name(), ByteBuffers.toByteArray(bytes));
      }
    }
  }

  private static List<String> check(Schema schema, FileScanTask task, StructLike row) {
    List<String> problems = new ArrayList<>();
    PartitionKey key = new PartitionKey(task.spec(), schema);
    key.partition(row);
    if (Comparators.forType(task.spec().partitionType()).compare(key, task.file().partition()) != 0) {
      problems.add("belongs in partition " + key + ", not " + task.file().partition());
    }
    for (int i = 0; i < schema.columns().size(); i++) {
      Types.NestedField field = schema.columns().get(i);
      Object value = row.get(i, Object.class);
      if (isOrdered(field.type()) && !admits(task.file(), field, value)) {
        problems.add("the metrics of " + field.name() + " rule out " + value);
      }
    }
    return problems;
  }

  private static boolean isOrdered(Type type) {
    return switch (type.typeId()) {
      case GEOMETRY, GEOGRAPHY, UNKNOWN -> false;
      default -> type.isPrimitiveType();
    };
  }

  private static boolean admits(DataFile file, Types.NestedField field, Object value) {
    Long nulls = metric(file.nullValueCounts(), field);
    if (value == null) {
      return nulls == null || nulls > 0;
    }
    if (NaNUtil.isNaN(value)) {
      return !Long.valueOf(0).equals(metric(file.nanValueCounts(), field));
    }
    ByteBuffer lower = metric(file.lowerBounds(), field);
    ByteBuffer upper = metric(file.upperBounds(), field);
    return (nulls == null || !nulls.equals(metric(file.valueCounts(), field)))
        && (lower == null || compare(field.type(), lower, value) <= 0)
        && (upper == null || compare(field.type(), upper, value) >= 0);
  }

  private static <T> T metric(Map<Integer, T> metrics, Types.NestedField field) {
    return metrics == null ? null : metrics.get(field.fieldId());
  }

  private static int compare(Type type, ByteBuffer bound, Object value) {
    // Java orders UUIDs as signed numbers; the spec orders their bytes.
    if (type.typeId() == Type.TypeID.UUID) {
      return Comparators.unsignedBytes().compare(bound, Conversions.toByteBuffer(type, value));
    }
    Comparator<Object> order = Comparators.forType(type.asPrimitiveType());
    return order.compare(Conversions.fromByteBuffer(type, bound), value);
  }
}
