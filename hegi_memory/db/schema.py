"""The metadata that every table joins, and shorthand for the usual columns."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import JSON, Boolean, CheckConstraint, Column, ForeignKey, Integer, MetaData, Text

metadata = MetaData()
Json = JSON(none_as_null=True)


def one_of(table: str, column: str, values: Iterable[str]) -> CheckConstraint:
    listed = ", ".join(f"'{value}'" for value in values)
    return CheckConstraint(f"{column} IN ({listed})", name=f"{table}_{column}_is_known")


def required(name: str, kind: Any, *references: ForeignKey) -> Column[Any]:
    return Column(name, kind, *references, nullable=False)


def text_column(name: str) -> Column[str]:
    return Column(name, Text, nullable=False, server_default="")


def count(name: str) -> Column[int]:
    return Column(name, Integer, nullable=False, server_default="0")


def flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default="0")
