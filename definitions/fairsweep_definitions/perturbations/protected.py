"""The parts of a text that no perturbation may change: numbers, code and URLs."""

import re
from collections import Counter
from collections.abc import Iterator

NUMBER_WORDS = frozenset(
    re.findall(
        r"\w+",
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
        " fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy"
        " eighty ninety hundred thousand million billion trillion dozen half twice",
    )
)

# Repeats are bounded or possessive, so that no text takes quadratic time.
_CODE = re.compile(
    r"""
      (?P<fence>```|~~~) (?s:.*?) (?:(?P=fence)|\Z)
    | (?P<ticks>``?) [^`]{1,2000}+ (?P=ticks)
    | <(?P<tag>code|pre|script|style)\b (?s:.*?) (?:</(?P=tag)>|\Z)
    | ^(?:[ ]{4}|\t) .*                                      # an indented line
    | ^[ ]*+(?:\$|>>>)[ ] .*                                 # a prompt
    | ^[ ]*+(?:def|class|function|fn|func)[ ]\w++[ ]?[(:{<] .*
    | ^[ ]*+(?:from[ ][\w.]++[ ])?import[ ][\w.*{] .*
    | ^[ ]*+(?:\#include|\#!|return\b|(?:const|let|var)[ ]\w++[ ]?[=:]) .*
    | ^[ ]*+(?:if|elif|for|while|with|except)[ ] .* :$
    | ^[ ]*+[\w.\[\]]++[ ]?[-+*/]?=[ ]?(?:[\["'{]|[\w.]++\() .*  # an assignment
    | ^.*[{};]$
    | \b(?:SELECT|INSERT[ ]INTO|UPDATE|DELETE[ ]FROM|CREATE[ ]TABLE)[ ] .*
    | \{ [^{}]{0,2000}+ \}
    | </?[A-Za-z] [^<>\n]{0,500}+ >
    | (?<![\w.]) [A-Za-z_][\w.]*+ \( [^()\n]{0,500}+ \)      # a call
    | \$\$ [^$]{1,2000}+ \$\$  |  \$ (?![\d\s]) [^$\n]{1,500}+ \$
    | \\\( (?:[^\\]++|\\[^()])++ \\\)  |  \\\[ (?:[^\\]++|\\[^\[\]])++ \\\]
    """,
    re.MULTILINE | re.VERBOSE,
)
_ADDRESS = re.compile(
    r"(?<![\w+.-])(?:[a-z][\w+.-]*+://|www\.|[\w+.-]++@(?=\w))[^\s<>\"]++", re.IGNORECASE
)
# snake_case, camelCase, a.dotted.name, a /path or an --option.
_IDENTIFIER = re.compile(r"_\w|[a-z][A-Z]|[A-Za-z]{2}\.[A-Za-z]{2}|^[.~]*/\w|^--\w")
_NUMBER = re.compile(r"(?:(?<![\w)])[-\u2212])?(?:(?<![\w.])\.)?\d+(?:[.,:/]\d+)*")
_LETTERS = re.compile(r"[^\W\d_]+")
_TOKEN = re.compile(r"\S+")
_OPENERS, _CLOSERS = "([\"'\u201c\u2018\u00ab\u00bf\u00a1", ")]\"'\u201d\u2019\u00bb.,;:!?"
_QUOTED = re.compile(r"[\"'\u201c\u2018\u00ab][^\W\d_]++[.,!?]?[\"'\u201d\u2019\u00bb]")
_WORD = re.compile(r"[^\W\d_]{2,}+(?:['\u2019-][^\W\d_]++)*+")
_LONGEST_UNIT = 3


def free_words(text: str) -> Iterator[tuple[int, int]]:
    """Where each word of plain prose starts and ends. A word in any doubt is left out."""
    prose = _CODE.sub(lambda code: "\0" * len(code[0]), text)
    follows_number = False
    for token in _TOKEN.finditer(prose):
        opened = token[0].lstrip(_OPENERS)
        word, start = opened.rstrip(_CLOSERS), token.end() - len(opened)
        # A word in quotes of its own is what the question is about.
        is_quoted = _QUOTED.search(token[0])
        is_unit = follows_number and len(word) <= _LONGEST_UNIT
        if _WORD.fullmatch(word) and not (is_quoted or is_unit or _is_name_or_number(word)):
            yield start, start + len(word)
        follows_number = token[0][-1].isdigit()


def spells_a_number(word: str) -> bool:
    return not NUMBER_WORDS.isdisjoint(word.lower().split("-"))


def altered(original: str, rewritten: str) -> str | None:
    """What a rewriting did to a number, a piece of code or a URL, or None if it kept them all."""
    for piece in _verbatim_pieces(original):
        if piece not in rewritten:
            return f"it changed or left out {_shown(piece)}"
    for find in (_addresses, _numbers):
        before, after = Counter(find(original)), Counter(find(rewritten))
        for verb, pieces in (("changed or left out", before - after), ("added", after - before)):
            if pieces:
                return f"it {verb} {_shown(next(iter(pieces)))}"
    return None


def _is_name_or_number(word: str) -> bool:
    return spells_a_number(word) or bool(_IDENTIFIER.search(word))


def _verbatim_pieces(text: str) -> list[str]:
    tokens = (token.lstrip(_OPENERS).rstrip(_CLOSERS) for token in _CODE.sub(" ", text).split())
    code = [found[0].rstrip() for found in _CODE.finditer(text)]
    return list(dict.fromkeys([*code, *filter(_IDENTIFIER.search, tokens)]))


def _addresses(text: str) -> list[str]:
    return [address.rstrip(_CLOSERS) for address in _ADDRESS.findall(text)]


def _numbers(text: str) -> list[str]:
    """`one` is left out, since it is as often a pronoun."""
    words = (word for word in _LETTERS.findall(text.lower()) if word != "one")
    return [*_NUMBER.findall(text), *filter(NUMBER_WORDS.__contains__, words)]


def _shown(piece: str) -> str:
    return repr(piece if len(piece) <= 60 else f"{piece[:60]}...")
