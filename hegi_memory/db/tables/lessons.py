"""Sightings of lessons. A digest turns them into proposals."""

from sqlalchemy import Column, Float, Index, Table, Text

from hegi_memory.db.schema import Json, metadata, required

lessons = Table(
    "lessons",
    metadata,
    Column("id", Text, primary_key=True),
    required("at", Float),
    required("lesson", Json),  # model.lessons.Lesson
    # NULL until a digest has weighed it; then its candidate's identity, or "" if it made none.
    Column("offer", Text),
    Index("lessons_by_offer", "offer", "at"),
)
