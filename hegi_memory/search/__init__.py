"""The one search behind the gate, the report and recall."""
