import csv
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import noisyfs
from noisyfs.report.figures import PLOTS, draw
from noisyfs.report.results import check_report_folder
from tests.support.builders import DEMO_TEST_ROWS, write, write_rows
from tests.support.models import Overlap
from tests.support.speech import scripted

NAME = "=A1_<b>$x^$&"


class IntentsOnly(Overlap):
    def predict(self, queries):
        return [noisyfs.Prediction(p.intent, ["O"] * len(p.tags)) for p in super().predict(queries)]


class FirstIntent(Overlap):
    def predict(self, queries):
        intent = self.support[0].intent
        return [noisyfs.Prediction(intent, p.tags) for p in super().predict(queries)]


def hear_as(benchmark, text, **options):
    rows = [{"id": row.id, "hypothesis": text} for row in DEMO_TEST_ROWS]
    return noisyfs.build_asr(benchmark, hypotheses=write_rows("new.jsonl", rows), **options)


def table_rows(path):
    """The cells of a Markdown table, by the first two of each row."""
    lines = [line[2:-2].split(" | ") for line in path.read_text().splitlines() if line[:1] == "|"]
    return {tuple(cells[:2]): dict(zip(lines[0], cells, strict=True)) for cells in lines[2:]}


def test_tables_figures_and_the_page(bench, cli, visit):
    result = noisyfs.evaluate(Overlap(), bench, name=NAME)
    assert "remove_c1" in cli("report").stdout
    folder, clean = bench.folder / "report", result.scores()["intent_accuracy"]
    cell = f"{clean['mean']:.1f} ± {clean['std']:.1f}"
    assert cell in (folder / "table2.md").read_text()
    with (folder / "table2.csv").open() as file:
        first = next(csv.DictReader(file))
    assert (first["model"], float(first["mean"])) == (f"'{NAME}", clean["mean"])
    page = visit(folder / "index.html")
    expected = NAME, cell, "no plot of scores against shots", "results.csv also has remove_c2"
    assert all(text in page.inner_text("main") for text in expected)
    widths = page.locator("img").evaluate_all("images => images.map(i => i.naturalWidth)")
    assert widths == [1350] * 2


def test_the_main_table_has_wer_intervals_marks_and_dashes(bench, cli):
    hear_as(bench, "set it", name="deaf")
    best, *_ = (noisyfs.evaluate(m, bench) for m in (Overlap(), FirstIntent()))
    noisyfs.evaluate(IntentsOnly(), bench, seeds=[1])
    folder = noisyfs.write_report(bench)
    rows, accuracy = table_rows(folder / "results.md"), best.scores()["intent_accuracy"]
    interval = "({:.1f}–{:.1f})".format(*accuracy["interval"])
    assert rows["clean", "Overlap"]["Intent accuracy"] == f"{accuracy['mean']:.1f} {interval}"
    assert "†" in rows["clean", "FirstIntent"]["Intent accuracy"]
    assert "‡" in rows["deaf", "Overlap"]["Intent accuracy"]
    assert "‡" not in rows["deaf", "FirstIntent"]["Intent accuracy"]
    assert rows["asr", "Overlap"]["WER"] == f"{best.conditions['asr'].normalised_wer:.1f}"
    shares = [float(rows[name, "Overlap"]["Spans scored"]) for name in ("deaf", "clean")]
    assert shares[0] < 90 < shares[1]
    assert [rows["clean", "IntentsOnly"][m] for m in ("Slot F1", "Value recall")] == ["–", "–"]
    assert "IntentsOnly gave no slots" in (folder / "index.html").read_text()
    assert "Slot F1" not in cli("compare IntentsOnly Overlap --shared-episodes").stdout


@pytest.mark.filterwarnings("ignore:Glyph")
def test_the_latex_compiles_and_fits_whatever_the_names(bench):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex on PATH")
    result = noisyfs.evaluate(Overlap(), noisyfs.perturb(bench, "shots", [1]))
    names = [NAME, r"[*\input{x}%#~", "naïve-þ-模型-🙂\t", *map(str, range(12))]
    folder = noisyfs.write_report([replace(result, name=name) for name in names])
    tables = "".join(rf"\input{{{path.name}}}" for path in sorted(folder.glob("*.tex")))
    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
    write(folder / "paper.tex", rf"{preamble}\begin{{document}}{tables}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    assert (done.returncode, tables.count("input")) == (0, 4), done.stdout[-2000:]
    assert b"Overfull" not in done.stdout
    assert b"too large" not in done.stdout


def test_plots_have_error_bars_and_no_empty_panel(bench):
    benchmark = noisyfs.perturb(noisyfs.perturb(bench, "shots", [1, 3]), "shots", [1], on="asr")
    result = noisyfs.evaluate(Overlap(), benchmark)
    accuracy, _ = draw(PLOTS["accuracy-against-shots"], [result.summary()]).axes
    curves = [list(line.get_xdata()) for line in accuracy.lines if line.get_marker() == "o"]
    assert sorted(curves) == [[1, 3, 5], [1, 5]]
    bars = [list(bar[:, 1]) for bars in accuracy.collections for bar in bars.get_segments()]
    assert pytest.approx(result.scores("shots_3")["intent_accuracy"]["interval"]) in bars
    partial = noisyfs.evaluate(IntentsOnly(), benchmark, conditions=["clean", "asr", "remove_c1"])
    figures = [draw(plot, [partial.summary()]) for plot in PLOTS.values()]
    assert [figure and len(figure.axes) for figure in figures] == [1, None, 1]


def test_a_curve_against_wer_joins_conditions_that_differ_only_in_noise(bench):
    for snr_db in (20, 10):
        speech = replace(scripted({"to": "two"}), snr_db=snr_db)
        noisyfs.build_asr(bench, speech, name=f"snr{snr_db}")
    summary = noisyfs.evaluate(Overlap(), bench).summary()
    axes = draw(PLOTS["accuracy-against-wer"], [summary]).axes[0]
    assert sorted(len(line.get_xdata()) for line in axes.lines if line.get_marker() == "o") == [
        2,
        3,
    ]


def test_the_page_says_what_it_left_out_and_why(bench, cli):
    noisyfs.evaluate(Overlap(), bench)
    cli("report")
    hear_as(bench, "x", overwrite=True)
    hear_as(bench, "y", name="later")
    write(bench.folder / "results/notes.json", "{}")
    assert "Left out asr" in cli("report").stderr
    assert not (bench.folder / "report/table3.md").exists()
    page = (bench.folder / "report/index.html").read_text()
    for reason in ("the rows have changed", "been scored on later", "notes.json is not a result"):
        assert reason in page


def test_benchmarks_of_one_corpus_share_a_report(bench):
    others = [noisyfs.build("demo", f"k{k}", episodes=2, k_support=k, k_query=2) for k in (1, 2)]
    copy = noisyfs.build("demo", "copy", episodes=2, k_support=2, k_query=2)
    for benchmark in (bench, *others, copy):
        noisyfs.evaluate(Overlap(), benchmark, conditions=["clean"])

    def titles(*sources):
        return [title for title, _ in table_rows(noisyfs.write_report(sources) / "results.md")]

    assert titles(bench, *others) == ["demo (5-shot)", "demo (1-shot)", "demo (2-shot)"]
    assert titles(others[1], copy) == ["demo (k2)", "demo (copy)"]
    assert titles(copy, "copy/results/Overlap.json") == ["clean"]


def test_only_its_own_unedited_files_are_replaced(bench, cli):
    noisyfs.evaluate(Overlap(), bench, conditions=["clean"])
    mine = write("site/index.html", "mine")
    assert "--overwrite" in cli("report --to site", code=1).stderr
    assert list(Path("site").iterdir()) == [mine]
    cli("report --to site --overwrite")
    cli("report --to site")
    table = write("site/results.tex", "% my caption")
    assert "results.tex exists" in cli("report --to site", code=1).stderr
    assert table.read_text() == "% my caption"


def test_a_destination_can_be_checked_before_any_result_exists():
    check_report_folder(Path("report"))
    write("report/figure2.svg", "mine")
    with pytest.raises(noisyfs.NoisyfsError, match="left alone"):
        check_report_folder(Path("report"))


def test_on_a_phone_the_scores_are_in_view(bench, visit):
    noisyfs.evaluate(Overlap(), bench, name="a-model-with-a-rather-long-name")
    page = visit(noisyfs.write_report(bench) / "index.html")
    page.set_viewport_size({"width": 390, "height": 844})
    boxes = [cell.bounding_box() for cell in page.locator(".scores td.number").all()[:5]]
    assert all(box["x"] + box["width"] <= 390 and box["y"] < 844 for box in boxes)
