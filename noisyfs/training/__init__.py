"""Pre-trains the baselines on a benchmark, and keeps their checkpoints in its folder."""
