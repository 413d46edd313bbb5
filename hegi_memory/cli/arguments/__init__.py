"""The commands' arguments. Standard library only: Hermes builds the parser on every start."""
