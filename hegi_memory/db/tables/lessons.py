"""Lessons that wait for the next digest."""

from sqlalchemy import Column, Table, Text

from hegi_memory.db.tables.columns import Json, metadata, required

lessons = Table(
    "lessons", metadata, Column("identity", Text, primary_key=True), required("candidate", Json)
)
