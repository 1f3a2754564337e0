import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from noisyfs import NoisyfsError
from noisyfs.models.embeddings import transformer
from noisyfs.models.embeddings.elmo import ElmoNetwork, ElmoWithGloVe, elmo_files
from noisyfs.models.embeddings.glove import GloVe, read_glove
from noisyfs.models.embeddings.quantised import QuantisedEmbedder
from noisyfs.models.embeddings.transformer import TransformerEmbedder
from tests.support.builders import DEMO, write

GLOVE = "- - 4 5 6\nlamp 1 2 3\n"


def test_glove_words_may_hold_spaces():
    with zipfile.ZipFile("glove.zip", "w") as archive:
        archive.writestr("glove.6B.300d.txt", GLOVE)
    for path in (write("glove.txt", GLOVE), Path("glove.zip")):
        assert {w: v.tolist() for w, v in read_glove(path).items()} == {
            "lamp": [1, 2, 3],
            "- -": [4, 5, 6],
        }
    with pytest.raises(NoisyfsError, match="line 3: expected a word and 3 numbers"):
        read_glove(write("bad.txt", GLOVE + "sofa 1 x 3\n"))


@pytest.mark.parametrize("group", range(3))
def test_elmo_matches_the_official_outputs(data, group):
    h5py = pytest.importorskip("h5py", reason="needs the elmo extra")
    folder = data / "elmo_fixture"
    sentences = [
        sentences[0].split() for sentences in json.loads((folder / "sentences.json").read_text())
    ]
    top_layer = ElmoNetwork(*elmo_files(str(folder))).layers(sentences)[group][-1]
    with h5py.File(folder / f"lm_embeddings_{group}.hdf5") as expected:
        np.testing.assert_allclose(top_layer, np.hstack(expected["0"][...]), atol=1e-5)


def test_elmo_stands_beside_glove(data):
    pytest.importorskip("h5py", reason="needs the elmo extra")
    embedder = ElmoWithGloVe(str(data / "elmo_fixture"), str(write("glove.txt", GLOVE)))
    vectors, nothing = embedder.embed([("lamp", "on"), ()])
    assert (vectors.shape, nothing.shape) == ((3, 32 + 3), (1, 32 + 3))
    assert vectors[1:, -3:].tolist() == [[1, 2, 3], [0, 0, 0]]


def test_each_utterance_is_embedded_once_across_runs(monkeypatch):
    computed, compute = [], GloVe._compute
    monkeypatch.setattr(
        GloVe, "_compute", lambda self, batch: computed.extend(batch) or compute(self, batch)
    )
    for _ in range(2):
        embedder = GloVe(str(write("glove.txt", GLOVE)))
        embedder.prepare([("lamp",), ("lamp",), ("on",)])
        assert embedder.embed([("lamp",)])[0][1].tolist() == [1, 2, 3]
    assert computed == [("lamp",), ("on",)]


def test_the_quantised_encoder_agrees_with_transformers_whatever_the_batch():
    name, layers = "sentence-transformers/all-mpnet-base-v2", (4, 8, 12)
    texts = [row.tokens for row in DEMO[::40]] + [DEMO[0].tokens * 5]
    ours, theirs = (
        np.concatenate(kind(name, layers).embed(texts), dtype=np.float32).reshape(-1, 768)
        for kind in (QuantisedEmbedder, TransformerEmbedder)
    )
    norms = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    assert ((ours * theirs).sum(axis=1) / norms).mean() > 0.98
    (alone,) = QuantisedEmbedder(name, layers).embed(texts[:1])
    assert np.array_equal(alone.ravel(), ours.ravel()[: alone.size])


def test_pieces_are_pooled_by_word_whatever_the_batch():
    tokens = ("unbelievably", "'s", "6:45")
    alone, padded = (
        TransformerEmbedder("sentence-transformers/all-MiniLM-L6-v2").embed([tokens, *more])[0]
        for more in ([], [(*tokens, "now")])
    )
    assert alone.shape == (4, 384)
    assert np.linalg.norm(alone, axis=1).min() > 0
    np.testing.assert_allclose(alone, padded, atol=5e-3)


@pytest.mark.parametrize("encoder", ["all-mpnet-base-v2", "all-MiniLM-L6-v2"])
def test_texts_that_share_a_row_get_the_vectors_that_they_would_alone(encoder, monkeypatch):
    texts = [(), ("zorblat",) * 40, *(row.tokens for row in DEMO[::40])]
    packed = transformer.TransformerEmbedder(f"sentence-transformers/{encoder}").embed(texts)
    monkeypatch.setattr(transformer, "_FIRST_POSITIONS", {})
    alone = transformer.TransformerEmbedder(f"sentence-transformers/{encoder}")
    for text, vectors in zip(texts, packed, strict=True):
        assert np.allclose(alone.embed([text])[0], vectors, atol=5e-3)
