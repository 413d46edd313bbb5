"""What was said becomes claims and lessons."""
