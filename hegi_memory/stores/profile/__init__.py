"""The stores that each Hermes profile has, and that its live agent writes to as well."""
