"""Taking over from HEGI, and handing back."""
