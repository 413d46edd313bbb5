"""What has been learned: when, from where, and what is linked to what."""
