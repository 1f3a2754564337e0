"""Writes the tables and the figure of docs/results.md, and the cards, from the four benchmarks.

    python -m benchmarks.paper noisyfs-out/snips noisyfs-out/atis noisyfs-out/top noisyfs-out/slurp

With `--only-noise` it leaves out the tables and the figure of changes to the support, which take
hours. The rest needs only the first 30 episodes of seed 0 to have been scored.
"""

import argparse
import json
import re
import statistics
from pathlib import Path

import noisyfs
from noisyfs.benchmark.card import render_card
from noisyfs.core.markdown import table
from noisyfs.report.figures import paper_figures
from noisyfs.scoring.metrics import HEADLINE
from noisyfs.scoring.stored import current_part, result_path

DOCS = Path(__file__).parents[1] / "docs"
BASELINES = ("finetune", "maml", "proto")
MODELS = (*BASELINES, "recommended")
EPISODES_BY_C = 4  # of each seed, for the conditions that only Figure 2 needs
NOISES = ("disfluency_query_100", "correction_query_100", "values_query_100", "labels_support_20")
# Li et al.'s Tables 2 and 3, with BERT: accuracy/F1 on SNIPS-fs, ATIS-fs and TOP-fs.
PAPER = """
clean finetune 83.6/19.6 69.9/20.1 57.7/15.7
clean maml 87.4/33.0 71.1/26.3 57.6/22.9
clean proto 90.9/45.4 75.3/42.7 61.9/35.4
remove_c1 finetune 83.4/18.9 69.3/19.8 57.4/15.3
remove_c1 maml 87.3/32.6 71.3/25.9 58.8/22.3
remove_c1 proto 90.7/44.8 75.0/42.5 61.3/35.2
replace_c1 finetune 83.2/18.8 69.4/20.0 57.1/15.5
replace_c1 maml 87.5/32.8 71.0/25.6 57.5/22.8
replace_c1 proto 90.9/45.5 75.2/42.6 62.1/35.1
asr_paper_wer finetune 79.4/17.5 66.9/19.2 53.3/14.5
asr_paper_wer maml 83.3/26.7 68.1/20.7 54.0/18.8
asr_paper_wer proto 89.0/41.1 75.0/39.7 59.9/33.2
"""


def both_scores(result, condition):
    return "/".join(f"{result.metric(condition, metric).mean:.1f}" for metric in HEADLINE)


def beside_the_paper(by_benchmark, *names):
    paper = {tuple(cells[:2]): cells[2:] for cells in map(str.split, PAPER.strip().splitlines())}
    rows = []
    for condition in names:
        for model in MODELS:
            cells = [both_scores(results[model], condition) for results in by_benchmark]
            if theirs := paper.get((condition, model)):
                cells = list(map("{} ({})".format, cells, theirs))
            rows.append([condition, model, *cells])
    titles = [results["proto"].benchmark for results in by_benchmark]
    return table(["Condition", "Model", *titles], rows)


def peoples_noise(by_benchmark):
    rows = [
        [result.benchmark, model, *(both_scores(result, c) for c in ("clean", *NOISES))]
        for results in by_benchmark
        for model, result in results.items()
    ]
    modes = [name.partition("_")[0] for name in NOISES]
    return table(["Benchmark", "Model", "clean", *modes], rows)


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
    for name, result in results.items():
        found = result.summary()["conditions"]
        cells = (
            "/".join(f"{found[heard][metric]['from_clean']['signed']:.1f}" for metric in HEADLINE)
            for heard in ("human", "synthetic")
        )
        rows.append([name, both_scores(result, "clean"), *cells])
    return table(["Model", "Clean", "Change, people", "Change, synthetic"], rows)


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
    paths = {name: result_path(benchmark, name) for name in MODELS}
    return {
        name: current_part(noisyfs.Result.load(path), benchmark)
        for name, path in paths.items()
        if path.exists()
    }


def write_parts(parts):
    page = (DOCS / "results.md").read_text()
    for name, part in parts.items():
        marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
        page = marked.sub(lambda match, part=part: f"{match[1]}\n{part}\n\n{match[2]}", page)
    (DOCS / "results.md").write_text(page)


def main(folders, only_noise):
    *benchmarks, slurp = map(noisyfs.Benchmark.open, folders)
    by_benchmark, on_slurp = list(map(stored, benchmarks)), stored(slurp)
    write_parts(
        {
            "noise": peoples_noise([*by_benchmark, on_slurp]),
            "speech": beside_the_paper(by_benchmark, "asr", "asr_paper_wer"),
            "slurp": people_and_synthesis(on_slurp),
            "conditions": conditions([*benchmarks, slurp]),
        }
    )
    for benchmark in (*benchmarks, slurp):
        card = DOCS.with_name("data_cards") / f"{benchmark.manifest['dataset']}-fs.md"
        card.write_text(render_card(benchmark.manifest))
    if only_noise:
        return
    by_c = [
        {m: noisyfs.evaluate(m, each, episodes=EPISODES_BY_C, name=f"{m}-by-c") for m in MODELS}
        for each in benchmarks
    ]
    write_parts(
        {
            "paper": beside_the_paper(by_benchmark, "clean", "remove_c1", "replace_c1"),
            "claims": claims(by_benchmark, by_c),
        }
    )
    swept = [r.summary() | {"name": name} for found in by_c for name, r in found.items()]
    (DOCS / "figure2.png").write_bytes(paper_figures(swept)["figure2.png"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs=4)
    parser.add_argument("--only-noise", action="store_true")
    main(**vars(parser.parse_args()))
