"""The source keeps those conventions of CONTRIBUTING.md that no linter checks."""

import ast
import re
import sys
import tomllib
from collections import defaultdict
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.paths import ROOT

pytestmark = pytest.mark.unit

SOURCE = ROOT / "src/tabyard"
# Its text is copied into exported scripts, which run without Tabyard.
TEMPLATE = "features/flows/playwright_runtime.py"


@pytest.fixture(scope="module")
def modules():
    """Each module's syntax tree, by its path."""
    return {path.relative_to(SOURCE).as_posix(): ast.parse(path.read_bytes()) for path in sorted(SOURCE.rglob("*.py"))}


@pytest.fixture(scope="module")
def nodes(modules):
    """The classes, imports and binary operations of all modules, each with its module's path."""
    kinds = (ast.ClassDef, ast.Import, ast.ImportFrom, ast.BinOp)
    return [(path, node) for path, tree in modules.items() for node in ast.walk(tree) if isinstance(node, kinds)]


def is_sequence_literal(node):
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str | bytes)
    return isinstance(node, ast.JoinedStr | ast.List | ast.Tuple)


def is_boolean(node):
    match node:
        case ast.Compare() | ast.UnaryOp(op=ast.Not()) | ast.Call(func=ast.Name(id="bool")):
            return True
        case ast.BoolOp(values=values):
            return any(map(is_boolean, values))
        case ast.Call(func=function):
            return is_boolean(function)
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name.lstrip("_").startswith(("is_", "has_"))
    return False


def multiplies_by_boolean(node):
    match node:
        case ast.BinOp(left, ast.Mult(), right):
            return (is_sequence_literal(left) and is_boolean(right)) or (
                is_boolean(left) and is_sequence_literal(right)
            )
    return False


def imported_packages(node):
    match node:
        case ast.Import(names=names):
            return {alias.name.partition(".")[0] for alias in names}
        case ast.ImportFrom(module=module, level=0):
            return {module.partition(".")[0]}
    return set()


def distributions_with_a_lower_bound():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    requirements = [Requirement(line) for group in groups for line in group]
    return {
        canonicalize_name(requirement.name)
        for requirement in requirements
        if any(bound.operator in (">=", ">", "==", "~=") for bound in requirement.specifier)
    }


def test_each_package_and_module_has_a_docstring(modules):
    assert [path for path, tree in modules.items() if not ast.get_docstring(tree)] == []


def test_no_two_classes_share_a_name(nodes):
    places = defaultdict(list)
    for path, node in nodes:
        if isinstance(node, ast.ClassDef) and path != TEMPLATE:
            places[node.name.lstrip("_")].append(path)
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


def test_no_string_or_list_is_multiplied_by_a_boolean(nodes):
    assert [f"{path}:{node.lineno}" for path, node in nodes if multiplies_by_boolean(node)] == []


@pytest.mark.parametrize(
    ("code", "is_refused"),
    [
        ('"s" * (count > 1)', True),
        ('f"{name}" * bool(name)', True),
        ("[note] * (not lines)", True),
        ("self._is_open * (1,)", True),
        ('"x" * has_more(page)', True),
        ('"  " * depth', False),
        ("[None] * len(rows)", False),
    ],
)
def test_what_counts_as_multiplying_by_a_boolean(code, is_refused):
    assert multiplies_by_boolean(ast.parse(code, mode="eval").body) == is_refused


def test_each_imported_package_is_declared_with_a_lower_bound(nodes):
    imported = {package for path, node in nodes if path != TEMPLATE for package in imported_packages(node)}
    declared, providers = distributions_with_a_lower_bound(), packages_distributions()
    undeclared = [
        package
        for package in sorted(imported - sys.stdlib_module_names - {"tabyard"})
        if declared.isdisjoint(map(canonicalize_name, providers.get(package, ())))
    ]
    assert undeclared == []


def test_messages_name_core_tools_through_hints(modules):
    """Or a caller with only the `intent` tools would be told to call one that it lacks."""
    tool = re.compile(
        r"[Tt]ake a snapshot|\b(open_page|close_page|get_text|extract_table|wait_for|type_text|interact) "
    )
    # These are read by people, or say themselves which tools they are for.
    elsewhere = ("core/hints.py", "core/settings/", "interfaces/cli/", "interfaces/mcp_server/handlers.py", TEMPLATE)
    found = []
    for path, tree in modules.items():
        nodes = [] if path.startswith(elsewhere) else list(ast.walk(tree))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
        found += [
            f"{path}:{node.lineno}"
            for node in texts
            if " " in str(node.value) and tool.search(f"{node.value} ".replace(".", " "))
        ]
    assert found == []
