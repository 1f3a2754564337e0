"""Whole builds, from a TOML file."""
