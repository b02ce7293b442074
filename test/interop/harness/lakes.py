"""The remote places where a table can live, as the extension and Spark each reach them."""

from .reference import Table


def java_s3_properties(s3):
    extra = {
        "io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
        "client.region": s3.region,
        "s3.path-style-access": "true",
    }
    return s3.properties | extra


class SparkTable(Table):
    """A `Table` in any of Spark's catalogs."""

    def load(self):
        return self.iceberg.spark.Spark3Util.loadIcebergTable(self.spark.session._jsparkSession, self.name)


class _Lake:
    """`storage` holds the table `db.t` in `<kind>/db/t`. Spark's catalog for it is called `kind` too."""

    def __init__(self, spark, storage, spark_properties):
        self.spark, self.storage = spark, storage
        self.warehouse = storage.location(self.kind)
        spark.add_catalog(self.kind, spark_properties | {"warehouse": self.warehouse})

    def connect(self, db):
        db.define_catalog(self.kind, self.uri, self.storage.properties | self.options)

    def create(self, db, name, *definition):
        self.connect(db)
        return db.create(name, *definition, catalog=self.kind)

    def open(self, db, name, **options):
        self.connect(db)
        return db.open(name, catalog=self.kind, **options)

    def reference(self, name):
        return SparkTable(self.spark, f"{self.kind}.{name}")

    def folder(self, name):
        return f"{self.kind}/{name.replace('.', '/')}"

    def stored(self, name):
        """The locations of all the files in the table's folder."""
        return {self.storage.location(path) for path in self.storage.names(self.folder(name))}


class RestOnS3(_Lake):
    kind = "rest"

    def __init__(self, spark, s3, server):
        super().__init__(spark, s3, java_s3_properties(s3) | {"type": "rest", "uri": server.uri})
        self.uri, self.options = server.uri, {}


class SqlOnS3(_Lake):
    kind = "jdbc"

    def __init__(self, spark, s3, database):
        super().__init__(spark, s3, java_s3_properties(s3) | {"type": "jdbc", "uri": f"jdbc:sqlite:{database}"})
        self.uri, self.options = f"sqlite:///{database}", {"warehouse": self.warehouse}


class WarehouseOnHdfs(_Lake):
    kind = "hdfs"

    def __init__(self, spark, hdfs):
        super().__init__(spark, hdfs, {"type": "hadoop"})
        self.uri, self.options = self.warehouse, {}


class FolderOnS3(_Lake):
    """No catalog. Spark has no Hadoop file system for S3, so it is shown the latest version through the REST server."""

    kind = "s3"

    def __init__(self, spark, s3, server):
        super().__init__(spark, s3, java_s3_properties(s3) | {"type": "rest", "uri": server.uri})
        spark.run("CREATE NAMESPACE IF NOT EXISTS s3.db")

    def connect(self, db):
        db.configure(self.storage.properties)

    def create(self, db, name, *definition):
        self.connect(db)
        return db.create(self.storage.location(self.folder(name)), *definition)

    def open(self, db, name, **options):
        self.connect(db)
        return db.open(self.storage.location(self.folder(name)), **options)

    def reference(self, name):
        metadata = f"{self.folder(name)}/metadata"
        version = int(self.storage.get(f"{metadata}/version-hint.text"))
        latest = self.storage.location(f"{metadata}/v{version}.metadata.json")
        self.spark.run(f"DROP TABLE IF EXISTS s3.{name}", f"CALL s3.system.register_table('{name}', '{latest}')")
        return super().reference(name)
