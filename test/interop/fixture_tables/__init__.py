"""One function for each table in test/fixtures/tables. It takes the Spark peer and returns the table it wrote."""

# Old metadata files would be most of the fixtures' size.
LEAN = {"write.metadata.delete-after-commit.enabled": "true", "write.metadata.previous-versions-max": "1"}
