"""Comparing texts: their canonical form, their tokens, whole words, and the data they spell."""

import json
import string
import unicodedata
from itertools import islice
from typing import Annotated, Any, Literal

import regex
from pydantic import Field

from fairsweep_definitions.checks.matchers.tool_calls import same_json

Normalize = Annotated[
    Literal["squad"] | None,
    Field(description="`squad` ignores capitals, ASCII punctuation, articles and spacing."),
]

# Scripts that are written with no spaces between words.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]"
# One such character with its marks, or from a word's first letter or digit to its last.
_TOKEN = regex.compile(
    rf"(?V1)[{_UNSPACED}&&[\p{{L}}\p{{N}}]]\p{{M}}*"
    rf"|(?!\p{{M}}){_LETTER}(?:[^\s{_UNSPACED}]*{_LETTER})?"
)
# A place inside a word or a number: "k|no|w", "4|.5", "1,|400", "-|4" and "can|'t".
_INSIDE = regex.compile(
    rf"(?V1)(?<={_LETTER}){_LETTER}|(?<=\d)[.,/]\d|(?<=\d[.,/]|(?<!\w)[-\u2212.])\d"
    r"|(?<=n)['\u2019]t\b"
)
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_MOST_DATA_STARTS = 1000
_ARTICLE = regex.compile(r"\b(?:a|an|the)\b")


def canonical(text: str, ignore_case: bool = False) -> str:
    """One spelling for what Unicode holds to be the same text."""
    text = unicodedata.normalize("NFC", text)
    return unicodedata.normalize("NFC", text.casefold()) if ignore_case else text


def squad(output: str, gold: str) -> tuple[str, str]:
    """Both as SQuAD's scorer compares them. A gold that would vanish, such as "A", is kept."""
    output, gold = output.lower(), gold.lower()
    bare = [text.translate(_NO_PUNCTUATION) for text in (output, gold)]
    for given, wanted in ([_ARTICLE.sub(" ", text) for text in bare], bare):
        if wanted.strip():
            return " ".join(given.split()), " ".join(wanted.split())
    return output, gold


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text)


def find_whole(phrase: str, text: str, start: int = 0) -> int:
    """Where the phrase first stands with neither end inside a word or a number, or -1."""
    at = text.find(phrase, start)
    while at >= 0 and (_INSIDE.match(text, at) or _INSIDE.match(text, at + len(phrase))):
        at = text.find(phrase, at + 1)
    return at


def _data_at(text: str, start: int, ignore_case: bool) -> tuple[Any, int]:
    """The JSON value that starts here, with its texts canonical, and its end; else None."""
    try:
        value, end = json.JSONDecoder().raw_decode(text, start)
        return _canonical_data(value, ignore_case), end
    except (ValueError, RecursionError):
        return None, start


def _canonical_data(value: Any, ignore_case: bool) -> Any:
    if isinstance(value, dict):
        return {
            canonical(k, ignore_case): _canonical_data(v, ignore_case) for k, v in value.items()
        }
    if isinstance(value, list):
        return [_canonical_data(item, ignore_case) for item in value]
    return canonical(value, ignore_case) if isinstance(value, str) else value


def is_same_data(output: str, gold: str, ignore_case: bool) -> bool:
    """Whether both are JSON, and differ at most in spacing, escapes and the order of keys."""
    (given, given_end), (wanted, end) = (_data_at(t, 0, ignore_case) for t in (output, gold))
    return (given_end, end) == (len(output), len(gold)) and same_json(given, wanted)


def holds_data(output: str, gold: str, ignore_case: bool) -> bool:
    wanted, end = _data_at(gold, 0, ignore_case)
    starts = islice(regex.finditer(regex.escape(gold[0]), output), _MOST_DATA_STARTS)
    found = (_data_at(output, start.start(), ignore_case)[0] for start in starts)
    return end == len(gold) and any(same_json(given, wanted) for given in found)
