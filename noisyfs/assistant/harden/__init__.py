"""Makes an assistant's repair, and a copy of its training data with safe mishearings added."""
