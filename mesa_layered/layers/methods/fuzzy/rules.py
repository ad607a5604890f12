"""Parsing fuzzy rules from sentences and tables."""

import ast
import itertools
import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from mesa_layered._core import checks

_MAX_RULE_LENGTH = 2000
_SENTENCE = re.compile(r"if\b(.+)\bthen\b(.+?)(?:\bwith\s+(-?\d*\.?\d+(?:e-?\d+)?))?")
_FORM = "if speed is high and gap is not wide then brake is hard"

Vocabulary: TypeAlias = Mapping[str, Collection[str]]
"""The terms of each variable."""


class Clause(NamedTuple):
    """A statement of the form "variable is term"."""

    variable: str
    term: str


class Compound(NamedTuple):
    """Conditions joined by ``and`` or ``or``, or one condition negated by ``not``."""

    word: str
    parts: tuple["Clause | Compound", ...]


class Rule(NamedTuple):
    """A parsed rule, with its original text."""

    text: str
    condition: Clause | Compound
    conclusions: tuple[Clause, ...]
    weight: float


def read_rules(text: str, inputs: Vocabulary, outputs: Vocabulary) -> list[Rule]:
    """Parse a rule from each line and from each cell of a table. Letter case is ignored."""
    for vocabulary in (inputs, outputs):
        for names in (vocabulary, *vocabulary.values()):
            if len({name.lower() for name in names}) < len(names):
                raise ValueError(f"These names differ only in letter case: {', '.join(names)}.")
    rules = []
    for number, sentence in _sentences(text, outputs):
        try:
            rules.append(_read_rule(sentence, inputs, outputs))
        except ValueError as error:
            raise ValueError(f"Line {number} of the rules, {sentence[:200]!r}: {error}") from None
    for output in outputs:
        if not any(output == clause.variable for rule in rules for clause in rule.conclusions):
            raise ValueError(f"No rule ends in 'then {output} is ...'. Add one.")
    return rules


def _sentences(text: str, outputs: Vocabulary) -> Iterator[tuple[int, str]]:
    numbered = enumerate(text.removeprefix("\ufeff").splitlines(), 1)
    lines = [(number, " ".join(line.partition("#")[0].split())) for number, line in numbered]
    filled = [(number, line) for number, line in lines if line.strip("|-: ")]
    for is_table, group in itertools.groupby(filled, lambda item: "|" in item[1]):
        block = list(group)
        yield from _table_sentences(block, outputs) if is_table else block


def _table_sentences(
    lines: list[tuple[int, str]], outputs: Vocabulary
) -> Iterator[tuple[int, str]]:
    """Yield a sentence for each cell of a rule table.

    The corner of a table names an output, the headings are conditions, and the cells are terms.
    """
    headings: list[str] = []
    corners = {name.lower() for name in outputs}
    for number, line in lines:
        first, *cells = (cell.strip() for cell in line.strip("|").split("|"))
        if first.lower().strip("'\"") in corners:
            output, headings = first, cells
        elif not headings:
            raise ValueError(
                f"Line {number} of the rules starts a table, so its first cell must be an output "
                f"({', '.join(outputs)}), got {first!r}."
            )
        elif len(cells) != len(headings):
            raise ValueError(
                f"Line {number} of the rules has {len(cells)} cells under {len(headings)} "
                "headings. Write - where there is no rule."
            )
        else:
            for heading, term in zip(headings, cells, strict=True):
                if term.strip("-"):
                    yield (
                        number,
                        f"if {_bracketed(first)} and {_bracketed(heading)} then {output} is {term}",
                    )


def _bracketed(condition: str) -> str:
    return f"({condition})" if re.search(r"\bor\b", condition, re.IGNORECASE) else condition


def _read_rule(sentence: str, inputs: Vocabulary, outputs: Vocabulary) -> Rule:
    checks.whole_number("Its length", len(sentence), 0, _MAX_RULE_LENGTH)
    if not (match := _SENTENCE.fullmatch(sentence.lower())):
        raise _syntax_error()
    condition, ending = _read(match[1], inputs, "input"), _read(match[2], outputs, "output")
    joined = ending.parts if isinstance(ending, Compound) and ending.word == "and" else (ending,)
    conclusions = tuple(part for part in joined if isinstance(part, Clause))
    if conclusions != joined:
        raise ValueError("After 'then', only 'and' may join the outputs.")
    return Rule(
        sentence, condition, conclusions, checks.number("Its weight", float(match[3] or 1), 0, 1)
    )


def _read(text: str, vocabulary: Vocabulary, role: str) -> Clause | Compound:
    """Parse a condition with `ast`, since its grammar is part of Python's. Nothing is run."""

    def condition(node: ast.expr) -> Clause | Compound:
        match node:
            case ast.BoolOp(word, parts):
                return Compound(type(word).__name__.lower(), tuple(map(condition, parts)))
            case ast.UnaryOp(ast.Not(), part):
                return Compound("not", (condition(part),))
            case ast.Compare(subject, [ast.Is() | ast.IsNot() as verb], [complement]):
                variable = _name(subject, vocabulary, role)
                term = _name(complement, vocabulary[variable], f"term of {variable}")
                clause = Clause(variable, term)
                return clause if isinstance(verb, ast.Is) else Compound("not", (clause,))
        raise _syntax_error()

    try:
        return condition(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):  # the last two: nested too deeply
        raise _syntax_error() from None


def _name(node: ast.expr, names: Collection[str], noun: str) -> str:
    match node:
        case ast.Name(word) | ast.Constant(str(word)):
            return checks.one_of(
                noun, {name.lower(): name for name in names}.get(word, word), names
            )
    raise _syntax_error()


def _syntax_error() -> ValueError:
    return ValueError(f"Word it like {_FORM!r}, with quotes around a name that is not one word.")
