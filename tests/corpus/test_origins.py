"""Rows that were made from one source stay one group, in every format."""

import json

import pytest

from noisyfs import read_corpus, write_corpus
from tests.support.builders import write

ORIGINAL = "pay [Amazon](payee)"
HARDENED = {
    "metadata.yml": "nlu:\n- intent: pay\n  examples: |\n    - pay [Amazon](payee)\n    - hello\n"
    "- intent: pay\n  metadata: {heard_from: pay Amazon, by: a voice}\n"
    "  examples: |\n    - pay [Amerson](payee)\n"
    "- intent: pay\n  examples:\n  - text: pay Emerson\n"
    "    metadata: {simulated_from: pay Amerson}",
    "column.csv": f"text,intent,heard_from\n{ORIGINAL},pay,\nhello,pay,\n"
    "pay Amerson,pay,pay Amazon\npay Emerson,pay,pay Amerson\n",
    "ids.tsv": f"id\ttext\tintent\n7\t{ORIGINAL}\tpay\n8\thello\tpay\n"
    "7~heard-1\tpay Amerson\tpay\n7~heard-1~simulated-1\tpay Emerson\tpay\n",
}


def groups(corpus):
    return {row.text: row.group for row in corpus}


@pytest.mark.parametrize("name", HARDENED)
def test_variants_and_their_variants_join_their_source(name):
    corpus = read_corpus(write(name, HARDENED[name]))
    assert [row.source for row in corpus] == ["", "", "pay Amazon", "pay Amazon"]
    assert len(set(groups(corpus).values())) == 2


@pytest.mark.parametrize(
    "out", ["o.jsonl", "o.json", "o.yml", "o.csv", "o.tsv", "o.xlsx", "o.conll", "o.parquet", "seq"]
)
def test_converting_keeps_the_groups(out):
    corpus = read_corpus(write("a.yml", HARDENED["metadata.yml"]))
    write_corpus(corpus, out, "seq" if out == "seq" else None)
    assert groups(read_corpus(out)) == groups(corpus)


def test_a_table_with_no_marks_is_traced_by_hardens_report():
    write("a.csv", f"text,intent\n{ORIGINAL},pay\npay [Amerson](payee:Amazon),pay\n")
    variant = {"source": ORIGINAL, "variant": "pay [Amerson](payee:Amazon)"}
    write("a.csv.report.json", json.dumps({"variants": [variant]}))
    assert len(set(groups(read_corpus("a.csv")).values())) == 1


def test_rows_that_name_each_other_or_a_missing_row_still_group():
    rows = "1,a,x,b\n2,b,x,a\n9~heard-1,c,x,\n9~heard-2,d,x,\n"
    found = groups(read_corpus(write("a.csv", f"id,text,intent,derived_from\n{rows}")))
    assert found["a"] == found["b"] != found["c"] == found["d"]
