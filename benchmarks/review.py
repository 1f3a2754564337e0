"""Times the review page and the report on a small and a ten times larger input.

    python -m benchmarks.review

The page is timed in headless Chromium, with every row already edited, which is its slowest state.
"""

import json
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import sync_playwright

import noisyfs

KEYS = 50
_PRESS_KEYS = """count => {
  for (const row of data.rows) setCorrection(row, row.projected);
  const started = performance.now();
  for (let n = 0; n < count; n++) {
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "0j"[n % 2], bubbles: true }));
    document.body.offsetHeight; // waits for the layout
  }
  return (performance.now() - started) / count;
}"""


class TagsTheLastWord:
    def fit(self, support):
        self.intent = support[0].intent

    def predict(self, queries):
        return [noisyfs.Prediction(self.intent, ["O"] * len(q[1:]) + ["B-item"]) for q in queries]


def benchmark_of(queries, folder):
    tags = ["O", "O", "O", "B-item"]
    texts = {f"please do {i} item{n}": i for i in ("this", "that") for n in range(queries)}
    rows = [noisyfs.Utterance(t, t, t.split(), tags, intent) for t, intent in texts.items()]
    file = folder / "heard.jsonl"
    lines = (json.dumps({"id": text, "hypothesis": f"so {text}"}) + "\n" for text in texts)
    file.write_text("".join(lines))
    sizes = {"k_support": 1, "k_query": 25, "episodes": queries // 50, "seeds": [0]}
    return noisyfs.build_asr(noisyfs.build(rows, folder / str(queries), **sizes), hypotheses=file)


def timed(function, *arguments):
    """Its result, and the CPU seconds that it took."""
    started = time.process_time()
    return function(*arguments), time.process_time() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for queries in (1_200, 12_000):
            benchmark = benchmark_of(queries, Path(scratch))
            path, to_write = timed(noisyfs.write_review, benchmark)
            page, started = browser.new_page(), time.perf_counter()
            page.goto(path.as_uri())
            to_open, rows = time.perf_counter() - started, page.evaluate("data.rows.length")
            print(
                f"{rows:,} rows: written in {to_write:.1f} s, opens in {to_open:.1f} s, "
                f"a key takes {page.evaluate(_PRESS_KEYS, KEYS):.0f} ms"
            )
            result = noisyfs.evaluate(TagsTheLastWord(), benchmark)
            results = [replace(result, name=name) for name in "abcd"]
            _, to_report = timed(noisyfs.write_report, results, Path(scratch, "report"))
            print(f"{queries:,} queries, 4 models, 2 conditions: reported in {to_report:.1f} s")
