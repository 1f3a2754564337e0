"""Unsupervised ASR-error adaptation of a slot tagger (Zhu, Lan and Yu 2018)."""
