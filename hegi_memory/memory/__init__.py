"""What is kept: its catalogue and ledger, and backing it up, restoring and purging it."""
