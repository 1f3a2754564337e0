"""All that depends on the language: tokens, readings, sounds, word lists and values."""
