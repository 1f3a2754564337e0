"""Writes the index in benchmarks/README.md, from the first line of each script's docstring."""

import ast
from pathlib import Path

FOLDER = Path(__file__).parent
OPENING = """\
# Benchmarks

These scripts make the figures in [the measurements](../docs/measurements.md). Run each from the
repository's root, on an idle machine:

```sh
python -m benchmarks.NAME
```

A script's docstring gives its arguments. Those that need a real corpus read it from the folder
that `NOISYFS_DATA_DIR` names. `python -m benchmarks` writes this index again.

| Name | What it does |
|---|---|
"""


def scripts():
    """Yield the module name, the file and the summary of each script. The rest are helpers."""
    for path in sorted(FOLDER.rglob("*.py")):
        source, file = path.read_text(), path.relative_to(FOLDER)
        is_package = path.name == "__main__.py"
        if path != Path(__file__) and (is_package or '__name__ == "__main__"' in source):
            name = ".".join((file.parent if is_package else file.with_suffix("")).parts)
            yield name, file.as_posix(), ast.get_docstring(ast.parse(source)).splitlines()[0]


if __name__ == "__main__":
    rows = (f"| [`{name}`]({file}) | {summary} |\n" for name, file, summary in scripts())
    (FOLDER / "README.md").write_text(OPENING + "".join(rows))
