"""Action items, which outlive the meeting that set them."""

from sqlalchemy import Column, Table, Text

from hegi_memory.db.tables.columns import metadata, required

actions = Table("actions", metadata, Column("id", Text, primary_key=True), required("title", Text))
