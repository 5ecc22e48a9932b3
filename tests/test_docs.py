"""Every `sh` and `python` block of the docs runs, and every link leads somewhere."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def write_ratings():
    """Made-up files in the layout of MovieLens, which may not be shipped."""
    rng = np.random.default_rng(0)
    users = rng.integers(1, 61, size=1200)
    movies = 4 * rng.integers(20, size=1200) + users % 4 + 1
    columns = {"userId": users, "movieId": movies, "rating": rng.integers(1, 6, size=1200)}
    ratings = pd.DataFrame(columns | {"timestamp": 10**9 + 1000 * np.arange(1200)})
    ratings = ratings.drop_duplicates(["userId", "movieId"])
    ratings[:-30].to_csv("ratings.csv", index=False)
    ratings[-30:].to_csv("today.csv", index=False)
    rows = [(n, f"Film {n}", f"Drama|Genre {n % 4}") for n in range(1, 81)]
    pd.DataFrame(rows, columns=["movieId", "title", "genres"]).to_csv("movies.csv", index=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, cli, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    Path("examples").symlink_to(ROOT / "examples")
    if page.name == "tutorial.md":
        write_ratings()
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, {})
            continue
        for line in code.replace("\\\n", "").splitlines():
            match shlex.split(line, comments=True):
                case ["export", setting]:
                    monkeypatch.syspath_prepend(setting.removeprefix("PYTHONPATH="))
                case ["python", "-m", "lp_bench", *words]:
                    training = not words[0].isalpha() and "max_epochs" not in line
                    assert cli(*words, *["trainer.max_epochs=3"] * training)
                case ["make", target]:
                    assert re.search(f"^{target}:", (ROOT / "Makefile").read_text(), re.MULTILINE)
                case [_, *_]:
                    pytest.fail(f"cannot run: {line}")


def test_the_reference_pages_follow_the_source():
    for path, text in runpy.run_path(ROOT / "scripts/reference.py")["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "run make docs"
