"""The contract that every store must keep, for pytest. See docs/extensions.md."""

import pytest

pytest.register_assert_rewrite("hegi_memory.testing.contract")

from hegi_memory.testing.contract import StoreContract, apply, new_draft, stage  # noqa: E402

__all__ = ["StoreContract", "apply", "new_draft", "stage"]
