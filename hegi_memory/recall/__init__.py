"""Stage 6: approved memory comes back in the agents' turns."""
