"""XLSForm's expressions, as conditions. They are parsed and inspected, and never run."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from client.options import as_number
from collector.importing.form import Answered, Condition, Unknown, all_of, any_of, negation

REFERENCE = re.compile(r"\$\{([^{}]*)\}")

_TOKEN = re.compile(
    r"""\$\{(?P<answer>[^{}]*)\}|(?P<text>'[^']*'|"[^"]*")|(?P<number>\d+\.?\d*|\.\d+)"""
    r"|(?P<word>(?:and|or)\b|[!<>]=)|(?P<function>[a-z][\w:-]*+)(?=\s*\()|(?P<other>\S)"
)
_SIGNS = {"=": "==", ".": "answer('.')", **{sign: sign for sign in "<>(),-"}}
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_MOST_STEPS = 5_000

Test = Callable[[str], bool]


def parse(text: str) -> ast.expr:
    """XPath's operators bind as Python's do, so Python's parser gives the tree.

    What it cannot read, such as arithmetic, becomes a name that means nothing.
    """
    quoted = text.translate(str.maketrans("‘’“”", "''\"\""))
    try:
        return ast.parse(" ".join(map(_as_python, _TOKEN.finditer(quoted))), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError, ValueError):
        return ast.Name("unreadable")


def _as_python(token: re.Match[str]) -> str:
    text = token[0]
    spellings = {
        "answer": f"answer({text[2:-1].strip()!r})",
        "text": repr(text[1:-1]),
        "number": repr(as_number(text)),
        "word": text,
        "function": "x_" + re.sub(r"\W", "_", text),
    }
    return spellings.get(str(token.lastgroup)) or _SIGNS.get(text, "+ unreadable +")


def numbers_in(tree: ast.expr) -> set[float]:
    """Every constant, and its negative."""
    found = {as_number(node.value) for node in ast.walk(tree) if isinstance(node, ast.Constant)}
    return {sign * each for each in found for sign in (1, -1) if not math.isnan(each)}


@dataclass
class Evaluator:
    """`this` is the answer that "." stands for.

    `calculations` are put in place of their names. Each is blank unless its condition holds.
    """

    calculations: Mapping[str, tuple[Condition, ast.expr]] = field(default_factory=dict)
    this: str | None = None
    _steps: int = 0

    def condition(self, tree: ast.expr) -> Condition:
        try:
            return self._holds(tree)
        except RecursionError:
            return Unknown()

    def _holds(self, node: ast.expr) -> Condition:
        match node, _call(node):
            case ast.BoolOp(op, parts), _:
                return (all_of if isinstance(op, ast.And) else any_of)(map(self._holds, parts))
            case ast.Compare(left, [op], [right]), _ if type(op) in _COMPARISONS:
                return self._compared(left, _COMPARISONS[type(op)], right)
            case _, ("x_not", [part]):
                return negation(self._holds(part))
            case _, ("x_true" | "x_false" as name, []):
                return name == "x_true"
            case _, ("x_if", [test, then, otherwise]):
                return _either(*map(self._holds, (test, then, otherwise)))
            case _, ("x_selected", [answer, box]) if (value := _constant(box)) is not None:
                return self._passes(answer, lambda text: _text(value) in text.split(), value)
        return _unknown(node)

    def _compared(self, left: ast.expr, compare: Any, right: ast.expr) -> Condition:
        """Text is compared as text only for equality, as XPath has it."""
        flipped = _constant(right) is None
        value = _constant(left if flipped else right)
        if value is None:
            return _unknown(left, right)
        read = (
            str if isinstance(value, str) and compare in (operator.eq, operator.ne) else as_number
        )

        def test(text: str) -> bool:
            pair = read(text), read(value)
            return bool(compare(*(pair[::-1] if flipped else pair)))

        return self._passes(right if flipped else left, test, value)

    def _passes(self, node: ast.expr, test: Test, constant: str | float = "") -> Condition:
        """Whether this expression's value, as text, passes a test against the constant."""
        self._steps += 1
        if (value := _constant(node)) is not None:
            return test(_text(value))
        match _call(node) if self._steps < _MOST_STEPS else None:
            case "answer", [ast.Constant(".")] if self.this is not None:
                return test(self.this)
            case "answer", [ast.Constant(str(name))] if name in self.calculations:
                shown, calculation = self.calculations[name]
                return _either(shown, self._passes(calculation, test, constant), test(""))
            case "answer", [ast.Constant(str(name))]:
                return Answered(name, test, as_number(constant))
            case "x_if", [condition, *branches] if len(branches) == 2:
                passing = (self._passes(each, test, constant) for each in branches)
                return _either(self._holds(condition), *passing)
            case "x_count_selected", [answer]:
                return self._passes(answer, lambda text: test(str(len(text.split()))))
            case "x_string_length", [answer]:
                return self._passes(answer, lambda text: test(str(len(text))))
        return _unknown(node)


def _either(holds: Condition, then: Condition, otherwise: Condition) -> Condition:
    return any_of([all_of([holds, then]), all_of([negation(holds), otherwise])])


def _unknown(*nodes: ast.expr) -> Unknown:
    calls = filter(None, (_call(each) for node in nodes for each in ast.walk(node)))
    return Unknown(frozenset(str(_constant(args[0])) for name, args in calls if name == "answer"))


def _call(node: ast.AST) -> tuple[str, list[ast.expr]] | None:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return node.func.id, node.args
    return None


def _constant(node: ast.expr) -> str | float | None:
    match node:
        case ast.Constant(str(value) | float(value)):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(float(value))):
            return -value
    return None


def _text(value: str | float) -> str:
    return value.strip() if isinstance(value, str) else f"{value:.15g}"
