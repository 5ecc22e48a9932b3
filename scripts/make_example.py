"""Make examples/*.csv: which modules of Python's standard library import each other."""

import ast
import csv
import sysconfig
from pathlib import Path

OUT = Path(__file__).parents[1] / "examples"
LEFT_OUT = {"test", "tests", "idlelib", "lib2to3", "encodings", "site-packages", "turtledemo"}
NEW = ("graphlib", "smtplib", "statistics")


def write(name: str, header: list[str], rows: list) -> None:
    with (OUT / name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *sorted(rows)])


def main() -> None:
    root, rows, imports = Path(sysconfig.get_path("stdlib")), {}, set()
    for path in root.rglob("*.py"):
        parts = path.relative_to(root).with_suffix("").parts
        if LEFT_OUT & set(parts) or "-" in "".join(parts) or parts[-1] == "__main__":
            continue
        name, text = ".".join(parts).removesuffix(".__init__"), path.read_text(encoding="utf-8")
        tree, package = ast.parse(text), parts[:-1]
        summary = " ".join((ast.get_docstring(tree) or "").partition("\n\n")[0].split()[:20])
        rows[name] = (name, ".".join(package[:1]), text.count("\n"), summary)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                imports |= {(name, alias.name) for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                above = package[: len(package) + 1 - node.level] if node.level else ()
                base = ".".join([*above, *filter(None, [node.module])])
                imports |= {(name, base), *((name, f"{base}.{alias.name}") for alias in node.names)}
    edges = [edge for edge in imports if edge[0] != edge[1] and set(edge) <= rows.keys() - set(NEW)]
    header = ["module", "package", "lines", "summary"]
    write("imports.csv", ["source", "target"], edges)
    write("modules.csv", header, [rows[name] for name in {name for edge in edges for name in edge}])
    write("new_modules.csv", header, [rows[name] for name in NEW])


if __name__ == "__main__":
    main()
