"""A script's syntax tree: its names, its calls of tools and where their values come from. And edits to its text."""

import ast
import itertools
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TypeGuard

from tabyard.errors import InvalidArgument
from tabyard.features.flows.script_flows.nested_quotes import with_plain_f_strings
from tabyard.runtime.dispatch.tool_registry import TOOLS

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SCOPES = (*_FUNCTIONS, ast.Lambda, ast.ClassDef, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def fault(node: ast.expr | ast.stmt, cause: str) -> InvalidArgument:
    return InvalidArgument(f"line {node.lineno}: {cause}")


def is_text(node: ast.AST | None) -> TypeGuard[ast.Constant]:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


class ParsedScript:
    """A script that has been parsed, and never run."""

    def __init__(self, code: str) -> None:
        self.code = code
        try:
            self.tree = _parse(code)
        except SyntaxError as error:
            raise InvalidArgument(f"line {error.lineno or 1}: SyntaxError: {error.msg}.") from None
        except (ValueError, RecursionError, MemoryError):
            raise InvalidArgument("the code is nested too deeply, or is not text. Write it more plainly.") from None
        self.nodes = list(ast.walk(self.tree))

    @cached_property
    def global_names(self) -> set[str]:
        """Those that the script itself defines."""
        declared = {name for node in self.nodes if isinstance(node, ast.Global) for name in node.names}
        # `:=` in a comprehension defines its name outside it.
        declared |= {node.target.id for node in self.nodes if isinstance(node, ast.NamedExpr)}
        return _bound_in(self.tree) | declared

    @cached_property
    def local_names(self) -> dict[ast.AST, frozenset[str]]:
        """For each node, the names of the functions and comprehensions around it."""
        names: dict[ast.AST, frozenset[str]] = {self.tree: frozenset()}
        for node in self.nodes:
            inner = names[node] | _bound_in(node) if isinstance(node, _SCOPES) else names[node]
            for child in ast.iter_child_nodes(node):
                names[child] = inner
                # A default is computed outside its function.
                if isinstance(node, ast.arguments) and isinstance(child, ast.expr):
                    names[child] = inner - {
                        each.arg for each in ast.iter_child_nodes(node) if isinstance(each, ast.arg)
                    }
        return names

    def global_reads(self, within: ast.AST | None = None) -> list[ast.Name]:
        nodes = list(ast.walk(within)) if within else self.nodes
        updated = {node.target for node in nodes if isinstance(node, ast.AugAssign)}
        reads = [
            node
            for node in nodes
            if isinstance(node, ast.Name) and (isinstance(node.ctx, ast.Load) or node in updated)
            if node.id not in self.local_names[node]
        ]
        return sorted(reads, key=lambda node: node.lineno)

    @cached_property
    def literals(self) -> list[ast.Constant]:
        """Those outside f-strings, which are the ones that can be edited."""
        inside = {part for node in self.nodes if isinstance(node, ast.JoinedStr) for part in ast.walk(node)}
        found = [node for node in self.nodes if isinstance(node, ast.Constant) and node not in inside]
        return sorted(found, key=lambda node: node.lineno)

    def calls(self, *tools: str) -> Iterator[dict[str, ast.expr]]:
        """The arguments of each call of these built-in tools, by their names."""
        for node in self.nodes:
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in tools:
                tool = TOOLS.get(node.func.id)
                yield _arguments(node, [each.name for each in tool.parameters] if tool else [])

    def entries(self) -> Iterator[tuple[ast.expr, ast.expr]]:
        """The selector and the value of each field that is filled, as far as the code shows them."""
        for arguments in self.calls("type_text"):
            if "selector" in arguments and "text" in arguments:
                yield arguments["selector"], arguments["text"]
        for arguments in self.calls("fill_form"):
            if "fields" in arguments and isinstance(fields := self.resolve(arguments["fields"]), ast.Dict):
                yield from ((key, value) for key, value in zip(fields.keys, fields.values, strict=True) if key)

    @cached_property
    def assignments(self) -> dict[str, list[ast.expr]]:
        """What each name is set to, in any scope. That includes the arguments of the script's own functions."""
        values: dict[str, list[ast.expr]] = defaultdict(list)
        functions = {node.name: node.args for node in self.nodes if isinstance(node, _FUNCTIONS)}
        for node in self.nodes:
            pairs: list[tuple[str, ast.expr]] = []
            if isinstance(node, ast.Assign):
                pairs = [pair for target in node.targets for pair in _unpacked(target, node.value)]
            elif isinstance(node, ast.AnnAssign | ast.AugAssign | ast.NamedExpr) and node.value:
                pairs = list(_unpacked(node.target, node.value))
            elif isinstance(node, ast.For | ast.comprehension):
                items = self._items(node.iter)
                pairs = [pair for item in items for pair in _unpacked(node.target, item)]
            elif isinstance(node, ast.arguments):
                pairs = list(zip((each.arg for each in node.args[::-1]), node.defaults[::-1], strict=False))
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in functions:
                pairs = list(_arguments(node, [each.arg for each in functions[node.func.id].args]).items())
            elif isinstance(node, _FUNCTIONS):
                pairs = [(node.name, n.value) for n in ast.walk(node) if isinstance(n, ast.Return) and n.value]
            for name, value in pairs:
                values[name].append(value)
        return dict(values)

    def _items(self, sequence: ast.expr) -> list[ast.expr]:
        """What a loop goes through: the items where they are written out, and else a part of the whole."""
        if isinstance(sequence, ast.List | ast.Tuple):
            return sequence.elts
        return [ast.Starred(sequence)]

    def resolve(self, node: ast.expr) -> ast.expr:
        """What a name stands for, if it is set only once."""
        seen = set()
        while isinstance(node, ast.Name) and node.id not in seen and len(self.assignments.get(node.id, ())) == 1:
            seen.add(node.id)
            node = self.assignments[node.id][0]
        return node

    def origins(self, node: ast.expr) -> list[ast.expr]:
        """The literals and names of which a value may be made."""
        found: list[ast.expr] = []
        queue = [node]
        seen: set[ast.expr] = set()
        while queue:
            if (node := queue.pop()) not in seen:
                seen.add(node)
                queue += self._parts(node)
                if isinstance(node, ast.Constant | ast.Name):
                    found.append(node)
        return found

    def _parts(self, node: ast.expr) -> list[ast.expr]:
        match node:
            case ast.Name():
                return self.assignments.get(node.id, [])
            case ast.Subscript() if isinstance(table := self.resolve(node.value), ast.Dict) and is_text(node.slice):
                pairs = zip(table.keys, table.values, strict=True)
                return [value for key, value in pairs if not is_text(key) or key.value == node.slice.value]
            case ast.Subscript() | ast.FormattedValue():
                return [node.value]
            case ast.Dict():
                return node.values
            case ast.IfExp():
                return [node.body, node.orelse]
            case ast.Call(func=ast.Name(id=name)) if name in TOOLS:
                return []
            case ast.Call(func=ast.Attribute(value=owner, attr=method)):
                return [owner, *node.args] if method in ("format", "join") else [owner]
        return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]

    def text_of(self, node: ast.expr) -> str:
        return self.code[slice(*self._span(node))]

    def replaced(self, texts: Mapping[ast.expr, str]) -> "ParsedScript":
        """The script with other expressions in place of these. Every line keeps its number."""
        edits = []
        for node, text in texts.items():
            start, end = self._span(node)
            if breaks := self.code.count("\n", start, end):
                text = "(" + text + "\n" * breaks + ")"
            # A quote may touch a keyword, and a name may not.
            before, after = (" " if each.isalnum() else "" for each in (self.code[:start][-1:], self.code[end:][:1]))
            edits.append((start, end, before + text + after))
        return ParsedScript(self._edited(edits)) if edits else self

    def with_statement_after_asserts(self, statement: str) -> str:
        ends = [self._span(node)[1] for node in self.nodes if isinstance(node, ast.Assert)]
        return self._edited([(end, end, f"; {statement}") for end in ends])

    def _edited(self, edits: list[tuple[int, int, str]]) -> str:
        code = self.code
        for start, end, text in sorted(edits, reverse=True):
            code = code[:start] + text + code[end:]
        return code

    @cached_property
    def _lines(self) -> list[tuple[int, bytes]]:
        """Where each line starts, and its text in UTF-8, in which `ast` counts columns."""
        lines = self.code.split("\n")
        starts = itertools.accumulate((len(line) + 1 for line in lines), initial=0)
        return [(start, line.encode()) for start, line in zip(starts, lines, strict=False)]

    def _span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        def offset(number: int, column: int) -> int:
            start, line = self._lines[number - 1]
            return start + len(line[:column].decode())

        assert node.end_lineno and node.end_col_offset is not None
        return offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)


def _parse(code: str) -> ast.Module:
    with warnings.catch_warnings():
        # Python warns of escapes such as "\d", which work all the same.
        warnings.simplefilter("ignore")
        try:
            return ast.parse(code)
        except SyntaxError:
            return ast.parse(with_plain_f_strings(code))


def _bound_in(scope: ast.AST) -> set[str]:
    """The names that a scope defines, without those of the scopes inside it."""
    names: set[str] = set()
    outer: set[str] = set()
    queue = list(ast.iter_child_nodes(scope))
    while queue:
        match node := queue.pop():
            case ast.Name(ctx=ast.Store()):
                names.add(node.id)
            case ast.arg():
                names.add(node.arg)
            case ast.alias():
                names.add(node.asname or node.name.partition(".")[0])
            case ast.Global():
                outer.update(node.names)
            case ast.AugAssign(target=ast.Name()):
                queue.append(node.value)
                continue
            case ast.MatchMapping(rest=str(name)):
                names.add(name)
            case _ if isinstance(own := getattr(node, "name", None), str):
                # A function, a class, `except ... as` or a pattern.
                names.add(own)
        if not isinstance(node, _SCOPES):
            queue += ast.iter_child_nodes(node)
    return names - outer


def _arguments(call: ast.Call, names: list[str]) -> dict[str, ast.expr]:
    return dict(zip(names, call.args, strict=False)) | {each.arg: each.value for each in call.keywords if each.arg}


def _unpacked(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(target, ast.Name):
        yield target.id, value
    elif isinstance(target, ast.Subscript):
        yield from _unpacked(target.value, ast.Starred(value))
    elif isinstance(target, ast.Tuple | ast.List):
        parts = value.elts if isinstance(value, ast.Tuple | ast.List) else []
        if len(parts) != len(target.elts):
            parts = [ast.Starred(value)] * len(target.elts)
        for inner, part in zip(target.elts, parts, strict=True):
            yield from _unpacked(inner, part)
