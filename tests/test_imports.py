"""Imports run one way, in the order that docs/architecture.md gives."""

import ast
import graphlib

import support

PACKAGE = support.ROOT / "generator/geocontract"


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("geocontract"):
            yield from (f"{node.module}.{alias.name}".split(".")[1] for alias in node.names)


def test_no_two_parts_import_each_other():
    graph = {}
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        graph.setdefault(part, set()).update(set(imports(path)) - {part})
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("surface") < order.index("validation") < order.index("cli")

    needed, pending = set(), ["toolset", "models", "mcp"]
    while pending:
        needed.add(part := pending.pop())
        pending += graph[part] - needed
    assert not needed & {"spec", "emit", "check", "catalog", "logs", "cli"}
