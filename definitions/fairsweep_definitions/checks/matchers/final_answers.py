"""Finding the final answer in a worked solution, whole."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fairsweep_definitions.checks.matchers.formulas import FUNCTIONS, SCALE_WORDS, in_symbols
from fairsweep_definitions.checks.matchers.statements import REVISION, is_aside

_LONGEST_GAP = 70
_MOST_WORDS = 3

_BOX = re.compile(r"\\(?:boxed|fbox)(?:\s*(\{)| ([^\s$]+))")
_BRACE = re.compile(r"\\.|[{}]")
_BLANK = re.compile(r"(?:\\(?:text|[lc]?dots|q?quad|[,;: ])|[\s{}.?…_])*")
_DECORATION = re.compile(r"\\(?:text\w*|q?quad|[\\()\[\],;: ])|[${}*&]")
# Between the boxes of a list: at most a mark, and a name for the next value.
_BARE_GAP = re.compile(r"[\s,;-]*(?:\(?\w[.)]\s*)?(?:[\w\\()]+\s*=\s*)?")
_ONE_MORE = re.compile(r"^[^.!?]*\b(?:and|or)\b|\b(?:another|the other|also)\b", re.IGNORECASE)
_DERIVED = re.compile(r"\b(?:so|thus|hence|therefore|then|finally|which|final)\b", re.IGNORECASE)

_STATED = re.compile(r"\b(final |correct )?answers?(?: (?:is|are)\b|\**:)[:\s*]*", re.IGNORECASE)
# The dollars of "$5 and $6" are money.
_DELIMITED = re.compile(
    r"\$\$(.+?)\$\$|\\\[(.+?)\\\]|\\\((.+?)\\\)"
    r"|(?<![\\\d])\$(?!\d[^$\n]* \$\S)((?:\\\$|[^$\n])+)\$(?!\d)",
    re.DOTALL,
)
# Stands for a delimited formula, so that it is not cut where prose would be.
_HELD = re.compile("\ue000(\\d+)\ue001")
_OR = re.compile(r"(?<=[\d\ue001]),? (?:and|or) (?=[-\d\ue000]|\w ?=)")
# A word of a sentence, and not a product such as the xy of "xy + 1".
_PROSE = re.compile(
    rf"(?<!\S)(?<![-+*/^=] )(?!(?i:{FUNCTIONS}|(?:{SCALE_WORDS})s?|[ap]\.?m)\b)"
    r"[^\W\d_][^\W\d_']*[\w']*?[^\W\d_][.,:;!?*]*(?!\S)(?! [+*/^] )|\n|(?<![ap]\.m)[.;] "
    r"| \((?=[^\W\d_]{3,} [^-+*/^=])"
)
# Headings, tags, JSON, and scripts that put no space between a word and a number.
_WRAPPING = re.compile(
    r'#+ |</?[a-z_]{2,}>|[{,]\s*"\w+":|"\}?|[\u3000-\u9fff\uac00-\ud7af\uff0c\uff1a]+'
)
_MATHEMATICAL = re.compile(r"[\d\\π¼-¾⅐-⅞]|\bpi\b|\w ?[+^/] ?\w")


class _Box(NamedTuple):
    start: int
    end: int
    content: str


def is_marked_up(text: str) -> bool:
    return bool(_BOX.search(text) or _DELIMITED.search(text))


def final_answer(text: str) -> str | None:
    """What is boxed last, or else what is stated as the answer, or else what comes last."""
    boxes = list(_boxes(text))
    if not boxes:
        return _unboxed(text)
    after = text[boxes[-1].end :]
    for stated in reversed(_statements(after)):
        if stated[1] or REVISION.search(after, 0, stated.start()):
            tail = after[stated.end() :]
            if re.match(r"[-\d$\\]", tail) and (pieces := _pieces(tail)):
                return pieces[0]
    listed = [boxes.pop()]
    while boxes and _is_listed(text[boxes[-1].end : listed[0].start]):
        listed.insert(0, boxes.pop())
    return ", ".join(dict.fromkeys(box.content for box in listed)) or None


def _boxes(text: str) -> Iterator[_Box]:
    at = 0
    while box := _BOX.search(text, at):
        content, at = (box[2] or "").rstrip("."), box.end()
        if box[1]:
            depth = 1
            for brace in _BRACE.finditer(text, at):
                depth += {"{": 1, "}": -1}.get(brace[0], 0)
                if not depth:
                    content, at = text[at : brace.start()], brace.end()
                    break
            else:
                # It was cut off, and what came before is not final either.
                yield _Box(box.start(), len(text), "")
                return
        if _BOX.search(content):
            at = box.end()
        elif not _BLANK.fullmatch(content) and not is_aside(text, box.start()):
            percent = re.match(r"(?:\$|\\\))? ?(?:\\?%|percent\b)", text[at : at + 12])
            yield _Box(box.start(), at, content.strip() + (r"\%" if percent else ""))


def _is_listed(gap: str) -> bool:
    """Whether this text between two boxes makes them a list, and not a second try."""
    gap = _DECORATION.sub(" ", gap)
    if len(gap) > _LONGEST_GAP or REVISION.search(gap) or _DERIVED.search(gap):
        return False
    return bool(_BARE_GAP.fullmatch(gap) or _ONE_MORE.search(gap))


def _statements(text: str) -> list[re.Match[str]]:
    return [stated for stated in _STATED.finditer(text) if not is_aside(text, stated.start())]


def _unboxed(text: str) -> str | None:
    statements = _statements(text)
    tail = text[statements[-1].end() :] if statements else text
    if pieces := _pieces(tail):
        return pieces[0 if statements else -1]
    words = re.split(r"[.,\n]", tail.strip())[0]
    if words and len(words.split()) <= _MOST_WORDS and (statements or not _PROSE.search(tail, 1)):
        return words
    return next(reversed(_pieces(text)), None)


def _pieces(text: str) -> list[str]:
    """The runs of mathematics between the words of a text."""
    held: list[str] = []

    def hold(formula: re.Match[str]) -> str:
        held.append(formula[formula.lastindex or 0].strip())
        mark = f"\ue000{len(held) - 1}\ue001"
        return f"\n{mark}\n" if formula[1] or formula[2] else mark

    text = _DELIMITED.sub(hold, text.replace("\ue000", "")).strip()
    if "\\text" in text and not held and "\n" not in text and not _PROSE.match(text):
        return [text]
    if text.startswith('{"'):
        text = text.removesuffix("}")
    text = _WRAPPING.sub("\n", text)
    text = _OR.sub(", ", in_symbols(text))
    pieces = [piece.strip(" .,:*") for piece in _PROSE.split(text)]
    if len(pieces) > 1:
        pieces = [piece for piece in pieces if _MATHEMATICAL.search(piece)]
    # The "a" of "$5 a day" is a word too.
    pieces = [re.sub(r"^[aI] (?=[\d$\ue000])|(?<=[\d\ue001]),? [aI]$", "", each) for each in pieces]
    return [_HELD.sub(lambda mark: held[int(mark[1])], piece) for piece in pieces if piece]
