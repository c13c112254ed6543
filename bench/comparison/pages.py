"""Keeps the docs' figures in bench/figures, a file for each part, and writes the docs from them.

A page asks for a table with a line such as `<!-- table: kernels -->`. Everything from there to the
next `<!-- end -->` is replaced.
"""

import json
import re
from pathlib import Path

from .figures import Figures
from .report import tables

ROOT = Path(__file__).parents[2]
RECORDS = ROOT / "bench/figures"
PAGES = (ROOT / "README.md", ROOT / "docs/performance.md")
CHART = ROOT / "docs/performance.svg"
MODELS_CHART = ROOT / "docs/models.svg"
PLACE = re.compile(r"^<!-- table: ([^\n]+) -->\n.*?^<!-- end -->$", re.MULTILINE | re.DOTALL)


def record(part: str, figures: Figures) -> None:
    kept = {name: value for name, value in figures.to_json().items() if value}
    # Keep four significant digits. Any more would be noise.
    rounded = json.loads(json.dumps(kept), parse_float=lambda text: float(f"{float(text):.4g}"))
    (RECORDS / f"{part}.json").write_text(json.dumps(rounded, indent=1) + "\n")


def _filled(page: Path, by_name: dict[str, str]) -> str:
    def place(found: re.Match[str]) -> str:
        name = found[1]
        if name not in by_name:
            raise SystemExit(f"bench: {page.name} has a table '{name}' that no record gives")
        return f"<!-- table: {name} -->\n{by_name[name]}\n<!-- end -->"

    return PLACE.sub(place, page.read_text())


def write() -> None:
    from .chart import draw, draw_models

    records = {
        path.stem: Figures.from_json(json.loads(path.read_text()))
        for path in sorted(RECORDS.glob("*.json"))
    }
    by_name = {
        name: f"{table}\n\n<sub>The part `{part}`, on {figures.remarks[0]}.</sub>"
        for part, figures in records.items()
        for name, table in tables(figures).items()
    }
    for page, text in {page: _filled(page, by_name) for page in PAGES}.items():
        page.write_text(text)
    draw(records["warm"], CHART)
    draw_models(records["models"], MODELS_CHART)
