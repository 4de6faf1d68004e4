"""How much Wardrank takes in at once. Each limit is well above real use."""

UPLOAD_BYTES = 200_000_000
"""A file sent from a browser. The command line has no such limit."""
UNPACKED_BYTES = 1_000_000_000
"""What a zip, Excel or Parquet file holds once it is unpacked."""
NOTE_CHARACTERS = 2_000_000
ROW_CHARACTERS = 10 * NOTE_CHARACTERS
"""A line or cell of a file. JSON may spend six characters on one."""
PASTED_CHARACTERS = 100_000
ID_CHARACTERS = 500
KEPT_COLUMNS = 20
KEPT_CHARACTERS = 200
"""A value in an extra column that a study keeps."""
MASKED_NAMES = 10_000
TITLE_ROWS = 50
"""Rows above a table's header."""
