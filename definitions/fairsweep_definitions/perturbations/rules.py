"""The free perturbations: typos, casing and spacing.

Stored runs pair old answers with new ones, so what a seed gives must stay the same. Only
`random()` is drawn on, which is all that Python keeps the same between versions.
"""

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.perturbations.protected import free_words, spells_a_number

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEIGHBOURS = {
    key: row[max(place - 1, 0) : place] + row[place + 1 : place + 2]
    for row in _KEYBOARD
    for place, key in enumerate(row)
}
_SHORTEST_MISTYPED = 3
_LONGEST_WORD = 40


class _Word(NamedTuple):
    """A word that may change, with the space after it if there is one."""

    start: int
    text: str
    space: str
    precedes_word: bool
    precedes_mark: bool


def _typos(word: _Word) -> list[str]:
    """A letter left out, doubled, swapped with the next or missed for the key beside it."""
    text, slips = word.text, []
    for place in range(1, len(text)) if len(text) >= _SHORTEST_MISTYPED else ():
        before, letter, after = text[:place], text[place], text[place + 1 :]
        if letter.isalpha():
            slips += [before + after, before + letter * 2 + after]
            slips.append(before + after[:1] + letter + after[1:])
            slips += [before + key + after for key in _NEIGHBOURS.get(letter, "")[-1:]]
    return [slip + word.space for slip in slips if slip != text and not spells_a_number(slip)]


def _casings(word: _Word) -> list[str]:
    forms = (word.text.upper(), word.text.lower(), word.text.capitalize())
    # Some letters do not come back: the capital of the German sharp s is SS.
    same = (form for form in forms if form.lower() == word.text.lower())
    return [form + word.space for form in same if form != word.text]


def _spacings(word: _Word) -> list[str]:
    if not word.space:
        return [f"{word.text} "] if word.precedes_mark else []
    return [word.text + " " * count for count in ((2, 3, 0, 0) if word.precedes_word else (2, 3))]


class _Rule(NamedTuple):
    forms: Callable[[_Word], list[str]]
    share: float


_RULES = {
    "typos": _Rule(_typos, 0.15),
    "casing": _Rule(_casings, 0.4),
    "spacing": _Rule(_spacings, 0.3),
}


def perturbed(text: str, kind: str, seed: int, case_id: str) -> str:
    """The text with a share of its plain words changed, and at least one if any can be."""
    rule, luck = _RULES[kind], Random(digest(kind, seed, case_id, text))
    words = sorted(_words(text), key=lambda _: luck.random())
    wanted = max(1, round(rule.share * len(words)))
    changes: list[tuple[_Word, str]] = []
    for word in words:
        if len(changes) == wanted:
            break
        if forms := rule.forms(word):
            changes.append((word, pick(forms, luck)))
    pieces, end = [], 0
    for word, form in sorted(changes):
        pieces += [text[end : word.start], form]
        end = word.start + len(word.text + word.space)
    return "".join(pieces) + text[end:]


def pick(choices: Sequence[str], luck: Random) -> str:
    return choices[int(luck.random() * len(choices))]


def _words(text: str) -> list[_Word]:
    spans = {start: end for start, end in free_words(text) if end - start <= _LONGEST_WORD}
    return [
        _Word(
            start,
            text[start:end],
            space=" " * text.startswith(" ", end),
            precedes_word=end + 1 in spans,
            precedes_mark=text.startswith(tuple(",.;:!?"), end),
        )
        for start, end in spans.items()
    ]
