"""Stage 3: proposals are archived and shown to a person."""
