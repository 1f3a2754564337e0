"""Whole jobs for a voice assistant's engineer: audit and harden."""
