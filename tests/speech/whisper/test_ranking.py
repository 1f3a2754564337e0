"""N-best lists, and the tree of tokens that they are searched in."""

import numpy as np

import noisyfs
from noisyfs.language import ENGLISH
from noisyfs.speech.whisper.engine import Whisper
from noisyfs.speech.whisper.ranking import joined
from noisyfs.speech.whisper.tree import TokenTree
from tests.support.builders import marked
from tests.support.speech import spoken


def test_branches_of_a_tree_do_not_see_each_other():
    decoder = Whisper(language=ENGLISH).decoder
    network = decoder.network
    encoding = network.encode(spoken("Open the window."), full_window=False)
    paths = [(*decoder.start, *tokens) for tokens in ([4946, 262], [4946, 257], [13872, 262])]
    tree = TokenTree(network, encoding)
    tree.grow(paths[:1])
    tree.grow(paths)
    for path in paths:
        alone = network.step(encoding, network.no_memory(6), list(path))[0][-1]
        np.testing.assert_allclose(tree.logits[path], alone, atol=0.3)
    said, *others = map(sum, TokenTree(network, encoding).score([(path, 2) for path in paths]))
    assert 0 > said > max(others) + 3


def test_an_n_best_list_starts_with_the_usual_hypothesis():
    rows = [marked("play the album by [Sufjan Stevens](artist)")]
    (usual,), (row,) = noisyfs.transcribe(rows), noisyfs.transcribe(rows, noisyfs.Speech(n_best=4))
    texts, scores = zip(*((each["text"], each["score"]) for each in row.pop("nbest")), strict=True)
    assert row == usual
    assert texts[0] == usual["text"]
    assert len({tuple(noisyfs.tokenise(text)) for text in texts}) == 4
    assert list(scores) == sorted(scores, reverse=True)
    assert scores[-1] < scores[0] < 0


def test_the_lists_of_a_long_clips_windows_are_combined():
    lists = [[("a", -1), ("b", -2)], [("c", -1), ("d", -4)]]
    assert joined(lists, 3) == [("ac", -2), ("bc", -3), ("ad", -5)]
