"""A formula as typed, made safe for formulaic, which evaluates it as Python.

Each column's name and each label is replaced by a token that spells it in hexadecimal, and the
only other names let through are those listed here. So no text from a formula or a table can run,
shadow a function, or upset formulaic's own quoting. `decoded` puts the words back.
"""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from bayestwin import limits
from bayestwin.errors import InputError
from bayestwin.layout import label_text

ELEMENTWISE = (
    *("log", "log2", "log10", "log1p", "exp", "sqrt", "square", "abs", "sin", "cos", "tan"),
    *("floor", "ceil", "minimum", "maximum"),
)
STATEFUL = ("center", "scale", "standardize", "poly", "bs", "cr", "cc")
TRANSFORMS = ("I", "C", *STATEFUL)
CONTRASTS = (
    *("Treatment", "Sum", "Helmert", "Diff", "Poly"),
    *("contr.treatment", "contr.sum", "contr.helmert", "contr.diff", "contr.poly"),
)
WORDED = ("extrapolation", "constraints")  # the splines' arguments that take a word
AS_NUMBER, AGAIN = "_number_", "_again"  # marks that `_Repair` puts in the code

_STRING = r"""(?:"[^"]*"|'[^']*')"""
_PIECE = re.compile(
    rf"""\s*(?:`(?P<quoted>(?:[^`]|``)+)` | Q\(\s*(?P<q>{_STRING})\s*\) | (?P<label>{_STRING})
    | (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?) | (?P<call>[^\W\d][\w.]*)\s*\(
    | (?P<keyword>[a-z][a-z_]*)\s*=(?!=) | (?P<name>[^\W\d][\w.]*)
    | (?P<mark>\*\*|[<>=!]=|[-+*/:^~()<>&|,\[\]{{}}%.]) | (?P<other>\S))""",
    re.VERBOSE,
)
_TICKS = "Put a column's name between backticks if it has spaces or signs in it."


def token(kind: Literal["column", "factor", "label"], text: str) -> str:
    """A factor is a column that stands alone inside C()."""
    return f"_{kind[0]}{text.encode(errors='surrogatepass').hex()}_"


def decoded(text: str) -> str:
    def word(found: re.Match[str]) -> str:
        return bytes.fromhex(found[1]).decode(errors="surrogatepass")

    unmarked = re.sub(rf"{AS_NUMBER}|{AGAIN}\d+", "", text)
    return re.sub(r"_[cfl]((?:[0-9a-f]{2})*)_", word, unmarked)


@dataclass(frozen=True)
class ParsedFormula:
    """`code` is for formulaic. `uses` maps each token in it to its column, in order of use."""

    text: str
    code: str
    uses: dict[str, str]
    response: tuple[str, ...]
    predictors: tuple[str, ...]
    labels: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.uses.values()))


def parse(text: str, others: Sequence[str] = ()) -> ParsedFormula:
    """`others` are the columns that a `.` stands for, less those of the response."""
    if not isinstance(text, str):
        raise InputError(f'A formula is text, such as "y ~ x", not {type(text).__name__}.')
    scan = _Scan(others)
    pieces = list(_pieces(text))
    try:
        for piece, following in zip(pieces, [*pieces[1:], ("end", "")], strict=False):
            scan.take(*piece, following[1] if following[0] == "mark" else "")
        if scan.inside:
            raise InputError("A bracket is never closed.")
        if len(scan.sides) != 2 or not scan.sides[0]:
            raise InputError('Write it as "response ~ predictors".')
        limits.require_at_most(_count(iter(scan.outline)), limits.MAX_FORMULA_TERMS, "terms")
    except InputError as error:
        raise InputError(f"In the formula {text!r}: {error}") from None
    response, predictors = (tuple(side) for side in scan.sides)
    return ParsedFormula(text, "".join(scan.code), scan.uses, response, predictors, (*scan.labels,))


def without_dot(text: str, others: Callable[[], Sequence[str]]) -> str:
    """The formula with each `.` written out as the columns that `others` gives."""

    def written(found: re.Match[str]) -> str:
        if found["mark"] != ".":
            return found[0]
        return f" ({' + '.join(f'`{name.replace("`", "``")}`' for name in others()) or 1})"

    return _PIECE.sub(written, text)


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    for found in _PIECE.finditer(text):
        kind = str(found.lastgroup)
        word = found[kind][1:-1] if kind in ("q", "label") else found[kind]
        if kind == "quoted":
            word = word.replace("``", "`")
        yield "quoted" if kind == "q" else kind, word


@dataclass
class _Scan:
    """One pass over a formula's pieces.

    Attributes:
        inside: the open brackets, each as its function or its own sign. "C," is C() past a comma.
        sides: the tokens of the response and then those of the predictors.
        outline: the formula's own operators and numbers, with "x" for each factor.
        factor_start: where in `code` the latest factor begins.
    """

    others: Sequence[str]
    code: list[str] = field(default_factory=list)
    inside: list[str] = field(default_factory=list)
    sides: list[dict[str, None]] = field(default_factory=lambda: [{}])
    uses: dict[str, str] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    outline: list[str] = field(default_factory=list)
    after_operand: bool = False
    factor_start: int = 0

    @property
    def in_python(self) -> bool:
        return any(bracket != "(" for bracket in self.inside)

    def take(self, kind: str, word: str, next_mark: str) -> None:
        if kind == "other" or (self.after_operand and (kind != "mark" or word in "([{.")):
            raise InputError(f"{word!r} is out of place. {_TICKS}")
        was_in_python = self.in_python
        if not was_in_python:
            self.factor_start = len(self.code)
            plain = kind == "number" or (kind == "mark" and word not in "{.")
            self.outline += [word] if plain else [] if word == "." else ["x"]
        self.code.append(self._mark(word) if kind == "mark" else self._word(kind, word, next_mark))
        if was_in_python and not self.in_python:
            self.code[self.factor_start :] = [_repaired("".join(self.code[self.factor_start :]))]
        self.after_operand = word in ")]}." if kind == "mark" else kind not in ("call", "keyword")

    def _word(self, kind: str, word: str, next_mark: str) -> str:
        contrast, previous = "C," in self.inside, "".join(self.code[-1:])
        if kind == "call":
            word = word.removeprefix("np.")
            if word not in (*ELEMENTWISE, *TRANSFORMS, *CONTRASTS):
                known = ", ".join((*TRANSFORMS, *ELEMENTWISE))
                raise InputError(f"{word!r} is not one of the functions: {known}. {_TICKS}")
            self._open(word)
            return f"{word}("
        if kind == "keyword":
            if not self.in_python:
                raise InputError('Write it as "response ~ predictors".')
            return f"{word}="
        if kind == "label" and not self.in_python:
            raise InputError(f"Quotes are for labels, inside a function. {_TICKS}")
        if kind == "label" and previous[:-1] in WORDED and word.isalpha():
            return f"'{word}'"
        if kind == "label" or (kind == "number" and contrast):
            self.labels.append(word if kind == "label" else label_text(float(word)))
            return f"'{token('label', self.labels[-1])}'"
        constants = ("True", "False") * self.in_python + CONTRASTS * contrast
        if kind == "number" or (kind == "name" and word in constants):
            return word
        return self._column(word, previous == "C(" and next_mark in (",", ")"))

    def _column(self, name: str, factor: bool = False) -> str:
        own = token("factor" if factor else "column", name)
        self.uses[own], self.sides[-1][own] = name, None
        return own

    def _mark(self, mark: str) -> str:
        if mark in ("^", "**") and self.outline[-2:] == ["x", mark] and not self.in_python:
            raise InputError("A power of one column goes inside I(), as in I(x**2).")
        if mark == "|" and not self.in_python:
            raise InputError("Varying effects, written with |, are not supported.")
        if mark == "." and not self.in_python:
            taken = {self.uses[each] for each in self.sides[0]}
            rest = [self._column(name) for name in self.others if name not in taken]
            self.outline += ["(", *["x", "+"] * len(rest), ")"]
            return f"({'+'.join(rest) or 1})"
        if mark == "." or (mark in "[,<>&%" or mark[-1] == "=") > self.in_python:
            raise InputError(f"{mark!r} is out of place. Arithmetic goes inside I(). {_TICKS}")
        if mark in "([{":
            self._open(mark)
        elif mark in ")]}":
            if not self.inside:
                raise InputError("A bracket is never opened.")
            self.inside.pop()
        elif mark == "," and self.inside[-1] == "C":
            self.inside[-1] = "C,"
        elif mark == "~" and not self.in_python:
            self.sides.append({})
        return "**" if mark == "^" else mark  # inside I(), Python would take it for xor

    def _open(self, bracket: str) -> None:
        self.inside.append(bracket)
        limits.require_at_most(len(self.inside), limits.MAX_FORMULA_DEPTH, "open brackets")


def _repaired(factor: str) -> str:
    try:
        return ast.unparse(_Repair().visit(ast.parse(factor, mode="eval")))
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError(f"{decoded(factor)} cannot be read as arithmetic.") from None


class _Repair(ast.NodeTransformer):
    """Mends two ways in which one factor's Python would not mean what the formula says.

    NumPy adds truth values by logical or, so in arithmetic they are first made 0 and 1. formulaic
    keeps a transform's fitted state under its text, and hands it to just one of two alike, while
    the other learns from new rows afresh. So each further use gets a name of its own.
    """

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and (name := node.func.id) in STATEFUL:
            node.func.id += f"{AGAIN}{self._uses[name]}" if self._uses[name] else ""
            self._uses[name] += 1
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        prepared = _as_truth if _is_logical(node) else _as_number
        node.left, node.right = prepared(node.left), prepared(node.right)
        return self.generic_visit(node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        node.operand = (_as_truth if _is_logical(node) else _as_number)(node.operand)
        return self.generic_visit(node)


def _is_logical(node: ast.expr) -> bool:
    match node:
        case ast.Compare() | ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
            return True
        case ast.Call(ast.Name("I"), [inner]):
            return _is_logical(inner)
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Invert)


def _as_truth(node: ast.expr) -> ast.expr:
    """Python reads `x > 0 & z > 0` as `x > (0 & z) > 0`, so a number here is best refused."""
    if not _is_logical(node):
        raise InputError(
            "&, | and ~ take comparisons, each in its own brackets, as in I((x > 0) & (z == 1))."
        )
    return node


def _as_number(node: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(AS_NUMBER), [node], []) if _is_logical(node) else node


def _count(outline: Iterator[str]) -> int:
    """At least the terms that formulaic would write out, up to the next closing bracket."""
    total, term, operator = 0, 0, "+"
    for piece in outline:
        if piece == ")":
            break
        if piece in ("+", "-", "~", "*", "/", ":", "^", "**"):
            operator = piece
            continue
        size = _count(outline) if piece == "(" else 1
        if operator in ("^", "**"):
            term = max(term, 2) ** (min(int(piece[:3]), 64) if piece.isdecimal() else 1)
        elif operator in "*/:":
            term = term * size + (operator != ":") * (term + size)
        else:
            total, term = total + term, size
        limits.require_at_most(min(term, 10**18), limits.MAX_FORMULA_TERMS, "terms")
    return total + term
