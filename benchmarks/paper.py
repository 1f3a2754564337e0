"""Writes the tables and the figure of docs/results.md, and the cards, from the four benchmarks.

python benchmarks/paper.py noisyfs-out/snips noisyfs-out/atis noisyfs-out/top noisyfs-out/slurp
"""

import json
import re
import statistics
import sys
from pathlib import Path

import noisyfs
from noisyfs.benchmark.card import render_card
from noisyfs.core.markdown import table
from noisyfs.report.figures import paper_figures
from noisyfs.report.tables import paper_tables
from noisyfs.scoring.metrics import HEADLINE, METRICS
from noisyfs.scoring.stored import current_part, result_path

DOCS = Path(__file__).parents[1] / "docs"
BASELINES = ("finetune", "maml", "proto")
MODELS = (*BASELINES, "recommended")
EPISODES_BY_C = 4  # of each seed, for the conditions that only Figure 2 needs
# Li et al.'s Tables 2 and 3, with BERT: accuracy, then F1, on SNIPS-fs, ATIS-fs and TOP-fs. After
# a slash comes the mean absolute difference from clean.
PAPER = """
clean finetune 83.6 69.9 57.7 19.6 20.1 15.7
clean maml 87.4 71.1 57.6 33.0 26.3 22.9
clean proto 90.9 75.3 61.9 45.4 42.7 35.4
remove_c1 finetune 83.4/3.1 69.3/4.1 57.4/4.0 18.9/1.1 19.8/1.1 15.3/0.9
remove_c1 maml 87.3/4.3 71.3/11.5 58.8/10.7 32.6/5.2 25.9/3.8 22.3/4.4
remove_c1 proto 90.7/0.8 75.0/0.3 61.3/1.3 44.8/1.5 42.5/0.4 35.2/0.2
replace_c1 finetune 83.2/1.9 69.4/0.6 57.1/1.6 18.8/1.7 20.0/1.1 15.5/1.0
replace_c1 maml 87.5/2.0 71.0/5.3 57.5/4.9 32.8/3.2 25.6/1.8 22.8/1.5
replace_c1 proto 90.9/0.9 75.2/0.4 62.1/1.7 45.5/1.7 42.6/0.6 35.1/0.3
asr_paper_wer finetune 79.4 66.9 53.3 17.5 19.2 14.5
asr_paper_wer maml 83.3 68.1 54.0 26.7 20.7 18.8
asr_paper_wer proto 89.0 75.0 59.9 41.1 39.7 33.2
"""


def beside_the_paper(ours):
    paper = {tuple(cells[:2]): cells[2:] for cells in map(str.split, PAPER.strip().splitlines())}
    rows = []
    for condition, model, *cells in ours.rows:
        rows.append([condition, model, *cells])
        if theirs := paper.get((condition, model)):
            rows.append(["", "in the paper", *(re.sub("/(.*)", r" (\1)", c) for c in theirs)])
    return table(ours.header, rows)


def what_was_run(results):
    sizes = {}
    for result in results:
        seeds = len(set(result.layout.seeds))
        size = f"{len(result.layout.seeds) // seeds} × {seeds}"
        sizes.setdefault(result.name, {})[result.benchmark] = size
    titles = list(dict.fromkeys(result.benchmark for result in results))
    return table(["Episodes × seeds", *titles], [[m, *s.values()] for m, s in sizes.items()])


def claims(by_benchmark, by_c):
    """Rankings are on the episodes that all the baselines were scored on."""
    columns = []
    for results, swept in zip(by_benchmark, by_c, strict=True):
        shared = set.intersection(*(set(results[name].layout.episode_ids) for name in BASELINES))
        found = {name: results[name].only(shared).summary()["conditions"] for name in BASELINES}
        swept = {name: swept[name].summary()["conditions"] for name in BASELINES}

        def ranked(score, sign, found=found):
            order = sorted(found, key=lambda name: sign * score(found[name]))
            return ", ".join(f"{name} {score(found[name]):.1f}" for name in order)

        def moved(conditions, modes):
            changes = (conditions[f"{mode}_c{c}"] for mode in modes for c in range(1, 6))
            return statistics.mean(s[HEADLINE[0]]["from_clean"]["absolute_mean"] for s in changes)

        def lost(conditions):
            return -conditions["asr_paper_wer"][HEADLINE[0]]["from_clean"]["signed"]

        pairs = ((n, moved(c, ["remove"]), moved(c, ["replace"])) for n, c in swept.items())
        columns.append(
            [
                *(ranked(lambda c, metric=m: c["clean"][metric]["mean"], -1) for m in HEADLINE),
                ranked(lambda conditions: moved(conditions, ["remove", "replace"]), 1, swept),
                ranked(lost, 1),
                ", ".join("{} {:.1f} / {:.1f}".format(*pair) for pair in pairs),
            ]
        )
    titles = [
        "Clean accuracy, best first",
        "Clean slot F1, best first",
        "Absolute change in accuracy over all c, least first",
        "Accuracy lost at the paper's WER, least first",
        "Absolute change in accuracy over all c, remove / replace",
    ]
    header = ["", *(results["proto"].benchmark for results in by_benchmark)]
    return table(header, zip(titles, *columns, strict=True))


def people_and_synthesis(results):
    """Each model's loss to people's speech, and to synthetic speech of the same WER."""
    rows = []
    for metric in (*HEADLINE, "value_recall"):
        for name, result in results.items():
            found = result.summary()["conditions"]
            changes = (found[heard][metric]["from_clean"] for heard in ("human", "synthetic"))
            cells = (
                "{:.1f} ({:.1f} to {:.1f})".format(c["signed"], *c["interval"]) for c in changes
            )
            rows.append(
                [METRICS[metric].title, name, f"{found['clean'][metric]['mean']:.1f}", *cells]
            )
    return table(["Metric", "Model", "Clean", "Change, people", "Change, synthetic"], rows)


def conditions(benchmarks):
    rows = []
    for benchmark in benchmarks:
        for name, facts in benchmark.manifest["conditions"].items():
            for heard in facts.get("summary", []):
                drawn = json.loads(benchmark.rows(f"{name}_hypotheses")[0]["acoustics"])
                snr_db = drawn.get("snr_db")
                rates = (f"{heard[k]:.1f}" for k in ("normalised_wer", "wer", "value_survival"))
                noise = "None" if snr_db is None else f"Pink, {snr_db:g} dB"
                rows.append([benchmark.manifest["name"], name, noise, heard["utterances"], *rates])
    header = "Corpus|Condition|Noise|Utterances|Normalised WER|WER on tokens|Value survival"
    return table(header.split("|"), rows)


def stored(benchmark):
    return {
        name: current_part(noisyfs.Result.load(result_path(benchmark, name)), benchmark)
        for name in MODELS
    }


def main(folders):
    *benchmarks, slurp = map(noisyfs.Benchmark.open, folders)
    by_benchmark, on_slurp = list(map(stored, benchmarks)), stored(slurp)
    by_c = [
        {m: noisyfs.evaluate(m, each, episodes=EPISODES_BY_C, name=f"{m}-by-c") for m in MODELS}
        for each in benchmarks
    ]
    results = [result for found in by_benchmark for result in found.values()]
    summaries = [result.summary() for result in results]
    parts = {name: beside_the_paper(ours) for name, ours in paper_tables(summaries).items()}
    parts["runs"] = what_was_run([*results, *on_slurp.values()])
    parts |= {"claims": claims(by_benchmark, by_c), "slurp": people_and_synthesis(on_slurp)}
    parts["conditions"] = conditions([*benchmarks, slurp])
    page = (DOCS / "results.md").read_text()
    generated = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    page = generated.sub(lambda match: f"{match[1]}\n{parts[match[2]]}\n\n{match[3]}", page)
    (DOCS / "results.md").write_text(page)
    swept = [r.summary() | {"name": name} for found in by_c for name, r in found.items()]
    (DOCS / "figure2.png").write_bytes(paper_figures(swept)["figure2.png"])
    for benchmark in (*benchmarks, slurp):
        card = DOCS.with_name("data_cards") / f"{benchmark.manifest['dataset']}-fs.md"
        card.write_text(render_card(benchmark.manifest))


if __name__ == "__main__":
    main(sys.argv[1:])
