"""Proposals that keep a profile healthy, and those made from Hermes's staged writes."""
