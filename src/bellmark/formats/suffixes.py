"""The file endings of pictures and of tables. To `save`, any other means the saved format."""

SEPARATORS = {".csv": ",", ".tsv": "\t"}
TABLES = (*SEPARATORS, ".parquet", ".xlsx")
PICTURES = ".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp"
