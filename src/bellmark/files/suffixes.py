"""The file endings that mean a table. Any other means the saved format."""

SEPARATORS = {".csv": ",", ".tsv": "\t"}
TABLES = (*SEPARATORS, ".parquet", ".xlsx")
