"""Users' tables as CSV, Excel or Parquet: the one place where they are read and written."""

from dsa_core.tables.reading import read_table
from dsa_core.tables.table import Table, column_key
from dsa_core.tables.writing import check_table_path, write_pieces, write_table

__all__ = [
    "Table",
    "check_table_path",
    "column_key",
    "read_table",
    "write_pieces",
    "write_table",
]
