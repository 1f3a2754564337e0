"""Utterances in, labelled hypotheses out: from synthesis, recordings, a file or a channel."""
