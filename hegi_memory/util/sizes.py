"""Byte counts as people read them."""


def in_bytes(count: float) -> str:
    for unit in ("B", "KB", "MB"):
        if abs(count) < 999.5:
            return (
                f"{count:.1f} {unit}" if unit != "B" and abs(count) < 10 else f"{count:.0f} {unit}"
            )
        count /= 1000
    return f"{count:,.1f} GB"
