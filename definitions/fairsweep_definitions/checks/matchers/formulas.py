"""Reading an answer as LaTeX with nothing lost: its unit, its time of day, its second meaning."""

import re
import unicodedata
from dataclasses import dataclass
from string import ascii_lowercase

from fairsweep_definitions.checks.matchers.numbers import SCALES, with_plain_powers

FUNCTIONS = "sqrt|pi|sin|cos|tan|log|ln|exp|infty"
# A k is a variable here.
SCALE_WORDS = "|".join(word for word in SCALES if word != "k")

_TEXT = r"\\(?:text(?:rm|bf|it|normal)?|mathrm|mbox)\s*\{([^{}]*)\}"
_IN_SYMBOLS = (
    (r"(?i)(?<=\d) squared\b", "^2"),
    (r"(?i)(?<=\d) cubed\b", "^3"),
    (r"(?i)(?<=\d) factorial\b", "!"),
    (r"(?i)(?<=\d) and a half\b", " 1/2"),
    (r"(?i)(?<=\d) (?:halves|half)\b", "/2"),
    (r"(?i)(?<=\d) thirds?\b(?! [a-z])", "/3"),
    (r"(?i)(?<=[\d\ue001]) per ?cent\b", "%"),
    (r"(?i)\b(?:square )?root (?:of )?(\d+)(?![.\d]\d)", r"sqrt(\1)"),
    (r"(?i)(?<=\d) plus (?=\d)", " + "),
    (r"(?i)(?<=\d) minus (?=\d)", " - "),
    (r"(?i)(?<=\d) times (?=\d|pi\b|sqrt)", " * "),
    (r"(?i)(?<=\d) (?:over|divided by) (?=\d)", "/"),
    (r"(?i)(?<=\d) to the power of (?=-?\d)", "^"),
    (r"(?i)\b(?:negative|minus) (?=\d)", "-"),
)
_AS_LATEX = (
    (r"\*\*", "^"),
    ("[\u2212\u2013]", "-"),
    ("[\u00d7·]", r" \\times "),
    (r"√(\w+)", r"sqrt(\1)"),
    ("√", "sqrt"),
    ("π", " pi "),
    ("°", r"^\\circ "),
    (r"(?<=\\circ) +[CF]$|\^\{\\text\{(?:st|nd|rd|th)\}\}", ""),
    (r"sqrt ?\(((?:[^()]|\([^()]*\))*)\)", r"sqrt{\1}"),
    (r"\^\(([^()]*)\)|\^(-?\d+)(?![\d.])", r"^{\1\2}"),
    (rf"(?<![\\a-zA-Z])({FUNCTIONS})(?![a-zA-Z])", r"\\\1"),
    (r"(?<![\d.^_/])(\d+) (\d+)/(\d+)(?![\d.^])", r"\1\\frac{\2}{\3}"),
    (r"(?<=\d) (?=\d{3}(?!\d))", ""),
    (r"(?<![\d,(\[{])(\d{1,3}),(\d{3})(?= ?(?:\\?%|\\times))", r"\1\2"),
)
_SPACE = re.compile(r"(?<!\\)\\[,;: ]|\\q?quad|~")
_SCALE = re.compile(rf"(?i)(?<=[\d}}])[ -]*({SCALE_WORDS})s?\b")
_REPEATING = re.compile(
    r"(?<![\d.])(\d{0,40})\.(\d{0,40}) *\\(?:overline|bar|dot) *(?:\{ *(\d{1,40}) *\}|(\d))"
    r"(?:(\d{0,40})\\dot *(?:\{(\d)\}|(\d)))?"
)
_E_NOTATION = re.compile(r"(?<![\w.])(\d+\.?\d*|\.\d+)[eE]([-+]?\d+)(?![\d.])")
_MAYBE_EULER = re.compile(r"(?<![\w.])\d+e[-+][1-9](?!\d)")
_CLOCK = re.compile(r"(?i)([01]?\d|2[0-4])((?::[0-5]\d){0,2}) *(?:([ap])\.? ?m\.?)?")
_DATE = re.compile(r"\d{4}([-/])\d\d?\1\d\d?|\d\d?([-/])\d\d?\2\d{4}")
_LONG_RATIO = re.compile(r"[^:,]+(?::[^:,]+){2,}")
# A whole answer, or a whole item of a list, that is only letters.
_LETTERS = re.compile(r"(?:^|(?<=,)) *([A-Za-z][a-z]+(?: [A-Za-z][a-z]+)*|[A-Z]{3,}) *(?=,|$)")
_SHORT_WORDS = ("no", "on")

_SYMBOLS = (
    "[kcmn]m|[km]g|m[lLs]|ft|in|yd|mi|lbs?|oz|hrs?|min|sec|mph|[kM]?Hz|k[JWN]|Pa|eV|mol|sq|cu"
)
_LETTER_UNIT = "[mgshlLNJWVACKF]"
_POWER = r"(?:\^\{?-?\d\}?)?"
_NAMED = rf"(?:{_SYMBOLS}|(?=[a-z]*[aeiou])(?!abc)[a-z]{{3,}})"
_ONE_UNIT = rf"(?:{_NAMED}|{_LETTER_UNIT})(?![a-zA-Z]){_POWER}"
_TEXT_UNIT = re.compile(
    rf"(?<=[\w}})!]) *(?:(?!\\\w+ *\{{ *(?:[eij]|or|and) *\}})\\(?:text\w*|mathrm|mbox) *"
    rf"\{{(?:[^{{}}\d]|\^\{{?-?\d\}}?)*\}}{_POWER}[ /]*)+(?=,|$)"
)
_PLAIN_UNIT = re.compile(
    rf"(?<=[\d}}])(?: +|(?={_SYMBOLS}|(?:st|nd|rd|th)$))"
    rf"(?:{_ONE_UNIT}(?:[ /]{_ONE_UNIT})*|st|nd|rd|th)$"
)
_ATTACHED_LETTER = re.compile(rf"(-?[\d.]+){_LETTER_UNIT}")


@dataclass(frozen=True)
class Formula:
    """`latex` is what it most likely means, and `otherwise` what else it could."""

    latex: str
    otherwise: tuple[str, ...] = ()
    # The unit's symbol, if it is a common one.
    unit: str | None = None
    # The base of a numeral such as 52_8.
    base: str | None = None
    # Each time of day that it could be.
    times: frozenset[str] = frozenset()


def in_symbols(text: str) -> str:
    """With arithmetic that is spelt out, as in "5 squared", written in signs."""
    for pattern, symbols in _IN_SYMBOLS:
        text = re.sub(pattern, symbols, text)
    return text


def formula_of(answer: str) -> Formula:
    text = _SPACE.sub(" ", re.sub(r"\\?\$|[€£¥₹]|\\!", "", answer))
    text = " ".join(text.split()).strip("*").rstrip(".").strip("* ")
    bare = " ".join(re.sub(_TEXT, r" \1", text).split())
    if _DATE.fullmatch(bare):
        return Formula(_as_name("date " + " ".join(re.findall("[1-9][0-9]*", bare))))
    if (clock := _CLOCK.fullmatch(bare)) and (clock[2] or clock[3]):
        times = _times(int(clock[1]), clock[2], (clock[3] or "").lower())
        if not clock[2]:
            return Formula(clock[1], times=times)
        return Formula(_as_name(f"time {bare}"), () if clock[3] else (bare,), times=times)
    if not re.search(r"[\\{}]", bare) and re.fullmatch(_TEXT, text) and re.search(r"\d", bare):
        text = bare
    text, unit = _without_unit(_as_latex(text))
    otherwise = []
    if _SCALE.search(text):
        # "5 million" is 5 to a question that asks for millions.
        otherwise.append(_SCALE.sub("", text))
        text = _SCALE.sub(_multiplied, re.sub(r"(?<=\d),(?=\d{3})", "", text))
    if _MAYBE_EULER.search(text):
        otherwise.append(re.sub(r"(?<=\d)e(?=[-+])", " e ", text))
    if attached := _ATTACHED_LETTER.fullmatch(text):
        otherwise.append(attached[1])
    if unit and re.fullmatch(_LETTER_UNIT + _POWER, unit):
        otherwise.append(f"{text} {unit}")
    text = _E_NOTATION.sub(lambda number: rf"{number[1]} \times 10^{{{int(number[2])}}}", text)
    if _LONG_RATIO.fullmatch(text):
        first, *others = text.split(":")
        text = f"(1, {', '.join(f'({other})/({first})' for other in others)})"
    symbol = unit if unit and re.fullmatch(f"(?:[kcmn]?m|[km]?g|m?s|ft|in){_POWER}", unit) else None
    base = re.fullmatch(r"[\dA-F]*\d_\{?(\d+)\}?", text)
    return Formula(
        _LETTERS.sub(_as_word, text), tuple(otherwise), symbol, base[1] if base else None
    )


def _as_latex(text: str) -> str:
    # These are part of the value, and must not leave with a unit.
    valued = rf"(?i)\\(?:text\w*|mathrm|mbox) *\{{ *((?:{SCALE_WORDS})s?|percent)\b *"
    text = re.sub(valued, r" \1 \\text{", text).replace(r" \text{}", "")
    text = re.sub("[¼-¾⅐-⅞]", _as_fraction, with_plain_powers(in_symbols(" ".join(text.split()))))
    text = re.sub(r"\\(?:mathrm|text) *\{([ei])\}", r" \1 ", text)
    text = _REPEATING.sub(_as_ratio, text)
    for pattern, latex in _AS_LATEX:
        text = re.sub(pattern, latex, text)
    return " ".join(text.split())


def _as_fraction(sign: re.Match[str]) -> str:
    above, below = unicodedata.normalize("NFKC", sign[0]).split("\u2044")
    return rf"\frac{{{above}}}{{{below}}}"


def _as_ratio(decimal: re.Match[str]) -> str:
    whole, fixed, *repeating = decimal.groups("")
    period = "".join(repeating)
    above = int(whole + fixed + period) - int(f"0{whole}{fixed}")
    return rf"\frac{{{above}}}{{{'9' * len(period)}{'0' * len(fixed)}}}"


def _multiplied(scale: re.Match[str]) -> str:
    return rf" \times {SCALES[scale[1].lower()]}"


def _without_unit(text: str) -> tuple[str, str | None]:
    if unit := _TEXT_UNIT.search(text):
        return _TEXT_UNIT.sub("", text), re.sub(r"\\[a-z]+|[{} ]", "", unit[0])
    scale = _SCALE.search(text)
    if scale and text[scale.end() :].replace(" ", "").isalpha():
        return text[: scale.end()], None
    if not scale and (unit := _PLAIN_UNIT.search(text)):
        value = text[: unit.start()]
        # Beside other variables, a letter is one more.
        letters = re.sub(r"^\w+ ?=|\\[a-z]+|(?<=\d)[eE](?=[-+]?\d)", "", value)
        if not re.search("[a-zA-Z]", letters) or len(unit[0].strip()) > 3:
            return value, re.sub("[{} ]", "", unit[0])
    return text, None


def _times(hour: int, rest: str, half: str) -> frozenset[str]:
    if half:
        hours = {hour % 12 + (12 if half == "p" else 0)}
    else:
        hours = {hour % 12, hour % 12 + 12} if 1 <= hour <= 12 else {hour % 24}
    return frozenset(f"{each}{(rest + ':00:00')[:6]}" for each in hours)


def _as_name(text: str) -> str:
    return rf"\text{{{re.sub('[^a-zA-Z0-9]', '-', text)}}}"


def _as_word(match: re.Match[str]) -> str:
    """A word keeps the order of its letters. "xy", "mgh" and "abc" are products."""
    word = match[1].lower()
    in_a_row = "".join(sorted(word)) in ascii_lowercase
    is_word = len(word) > 2 and re.search("[aeiou]", word) and not in_a_row
    if word in ("inf", "infinity") or not (is_word or word in _SHORT_WORDS):
        return match[0]
    return rf"\text{{{match[1]}}}"
