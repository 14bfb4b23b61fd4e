"""Keeping what is open: in a workspace that the user saves, and for the next start after a crash."""
