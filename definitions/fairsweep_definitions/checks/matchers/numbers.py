"""Reading the last number in a text whole, however it is signed, grouped or written."""

import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

import regex

# How much text around its last digit a number is looked for in.
_BEFORE, _AFTER = 2000, 40

_DASH = r"[\p{Pd}\u2212]"
_CURRENCY = r"(?:[A-Z]{0,3}\p{Sc}[ ]?|[A-Z]{3}[ ]|Rs\.?[ ]?)"
_VULGAR = r"[¼-¾⅐-⅞]"
_GROUPERS = "'\u2019_\u00a0\u2009\u202f\u066c"
_DIGITS = rf"(?:\d+(?:[.,{_GROUPERS}]\d+)*|(?<![\w.])\.\d+)"
_SPACED = r"(?<![\d.,])[1-9]\d{0,2}(?:[ ]\d{3})+(?!\d)(?:[.,]\d+)?"
_SIGNED = rf"{_DASH}?{_DIGITS}"

_NUMBER = regex.compile(
    rf"""
    (?: (?<![\w)%°]|{_DASH}) (?: (?P<minus>{_DASH}|(?<!\d[ ])(?i:minus|negative)[ ]) | \+ )
        {_CURRENCY}? )?
    (?: (?: (?P<whole>\d+) [ ]? )? \\[dtc]?frac [ ]?
            (?: \{{ [ ]* (?P<above>{_SIGNED}) [ ]* \}} | (?P<above>\d) ) [ ]?
            (?: \{{ [ ]* (?P<below>{_SIGNED}) [ ]* \}} | (?P<below>\d) )
      | (?: (?P<whole>\d+) [ ]? )? (?P<vulgar>{_VULGAR})
      | (?: (?P<whole>\d+) [ ] (?=\d+/) )? (?P<above>{_DIGITS}) [ ]? [/\u2044] [ ]?
            (?P<below>{_SIGNED})
      | (?P<digits> {_SPACED} | {_DIGITS} )
        (?: [eE] (?P<power>(?:{_DASH}|\+)?\d{{1,3}}) (?!\d)
          | [ ]? (?:[\u00d7x*·]|\\times|\\cdot) [ ]? 10 \^ [({{]?
            (?P<power>(?:{_DASH}|\+)?\d{{1,3}}) (?!\d) [)}}]?
        )?
    )""",
    regex.VERBOSE,
)
_LAST_DIGIT = regex.compile(rf"(?r)\d|{_VULGAR}")
# No number spans this, so those before it need not be read.
_BETWEEN_WORDS = regex.compile(r"(?r)[a-z] [a-z]")
# LaTeX's ways to write what plain text has a character for, and units whose power is no number.
_RESPELLED = (
    (regex.compile(r"\{([,.])\}"), r"\1"),
    (regex.compile(r"\\!|\^\{?\\circ\}?|(?<=\b(?:[ck]?m|mm|ft|in|s|units?)\}?)\^\{?[23]\}?"), ""),
    (regex.compile(r"\\,"), "\u2009"),
    (regex.compile(r"\\([$%])"), r"\1"),
)
_OPERAND = r"(?:[\d)}!π]|\bpi|(?<![^\W\d]|['\u2019])[a-zA-Z])"
_FUNCTION = r"(?:sqrt|log|ln|sin|cos|tan|exp)"
_JOINED_BEFORE = regex.compile(
    rf"""(?r) (?:
        (?: [√∛^±≤≥≠] | \w_(?=[{{]|$) | \b{_FUNCTION} | \}}(?=\{{)
          | \\(?:[dtc]?frac|binom|overline|pm|times|cdot|div|[lgn]eq?)
          | {_OPERAND} (?: [ ]?[+\u00d7÷/·] | [ ]?\*(?!\*) | [ ][<>]=?[ ] ) | \d\*\*(?=$)
          | {_OPERAND} [ ]{_DASH}[ ] | (?:(?<!\w)[a-zA-Z]|\d[a-z]|[)}}π]|\\pi) {_DASH}
          | \d[ ]?x(?![a-z]) | \d[ ](?:plus|minus|times|over|divided[ ]by)
          | (?:(?:square|cube)[ ]root|the[ ]power)[ ]of
        ) [ ]? [({{\[]? [ ]?
      | \d: | \d{_DASH}\d+{_DASH} | \de{_DASH}? | [(\[] [ ]? {_SIGNED} (?:,[ ]?{_SIGNED})* ,[ ]?
    ) \Z""",
    regex.VERBOSE,
)
_JOINED_AFTER = regex.compile(
    rf"""[)}}]? (?: \^ | [⁰¹²³⁴-⁹⁻] | \.?\\(?:overline|bar|dot)
        | (?: [a-fijnp-rt-zBM] | ab | x[yz] | \p{{Greek}} ) (?!\w) | /[abnxyz](?!\w)
        | [ ]? \\(?:alpha|beta|gamma|theta|lambda|omega|phi|sigma)\b
        | [ ] (?: squared | cubed | factorial | and[ ]a[ ]half | halves | thirds ) \b
        | [ ]? /? (?: [π√] | \\?(?:pi|{_FUNCTION})\b )
        | [ ]? (?: [+*\u00d7÷] | {_DASH} | \\times | \\cdot ) [ ]?
          (?: [b-z](?![\w'-]) | π | \\pi\b )
        | ,[ ]?\\infty
    )""",
    regex.VERBOSE,
)
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "k": 10**3, "lakh": 10**5}
SCALES |= {"million": 10**6, "crore": 10**7, "billion": 10**9, "bn": 10**9, "trillion": 10**12}
_SCALE = regex.compile(rf"(?i)[ $\u2009-]*(?:\\text\{{[ ]*)?({'|'.join(SCALES)})s?\b")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
# In threes, or in India's twos before the last three.
_GROUPED = regex.compile(r"(?!0)\d{1,3}(?:(?:_\d{3})+|(?:_\d{2})+_\d{3})")


@dataclass(frozen=True, slots=True)
class Numeral:
    """A number as it was written, with each value that it could mean.

    It has none when it is malformed, or is a piece of a larger expression.
    """

    text: str
    values: tuple[Fraction, ...]


def with_plain_powers(text: str, base: str = "") -> str:
    """With each raised power after `base` written as LaTeX would have it."""
    raised = rf"(?<={base})[⁻⁺]?[⁰¹²³⁴-⁹]+"
    return regex.sub(raised, lambda power: f"^{{{power[0].translate(_SUPERSCRIPTS)}}}", text)


def last_number(text: str) -> Numeral | None:
    if not (last := _LAST_DIGIT.search(text)):
        return None
    start = max(last.end() - _BEFORE, 0)
    near = with_plain_powers(text[start : last.end() + _AFTER], base=r"[\u00d7x*·] ?10")
    for pattern, plain in _RESPELLED:
        near = pattern.sub(plain, near)
    digit = _LAST_DIGIT.search(near)
    words = _BETWEEN_WORDS.search(near, 0, digit.start() if digit else 0)
    if not (matches := list(_NUMBER.finditer(near, words.start() if words else 0))):
        return None
    match = matches[-1]
    before, after = near[max(match.start() - _AFTER, 0) : match.start()], near[match.end() :]
    left, right = _JOINED_BEFORE.search(before), _JOINED_AFTER.match(after)
    if left or right or (start and not before):
        return Numeral(f"{left[0] if left else ''}{match[0]}{right[0] if right else ''}", ())
    values = _values(match, alone=not any(map(str.isalnum, before + after)))
    if match["minus"]:
        values = [-value for value in values]
    if scale := _SCALE.match(after):
        # "5 million" is 5 to a question that asks for millions.
        values += [value * SCALES[scale[1].lower()] for value in values]
    return Numeral(match[0] + (scale[0] if scale else ""), tuple(dict.fromkeys(values)))


def _values(match: regex.Match[str], *, alone: bool) -> list[Fraction]:
    if digits := match["digits"]:
        power = Fraction(10) ** int(regex.sub(_DASH, "-", match["power"] or "0"))
        return [value * power for value in _readings(digits, alone=alone)]
    if match["vulgar"]:
        above, below = unicodedata.normalize("NFKC", match["vulgar"]).split("\u2044")
    else:
        above, below = match["above"], match["below"]
    shares = [a / b for a in _readings(above) for b in _readings(below) if b]
    if match["whole"] is None:
        return shares
    return [int(match["whole"]) + share for share in shares if 0 < share < 1]


def _readings(digits: str, *, alone: bool = False) -> list[Fraction]:
    """A comma before three digits groups them, and a lone point is a decimal point."""
    if regex.match(_DASH, digits):
        return [-value for value in _readings(digits[1:])]
    found = _read(digits, ".", ",")
    if found is None:
        found = _read(digits, ",", ".")
        if found is not None and regex.fullmatch(r"[1-9]\d*,\d+", digits):
            # "3,14" is a decimal, or the end of a list.
            return [found, _exact(digits.partition(",")[2])]
    if found is None:
        return []
    if " " in digits and not alone:
        # "rooms 1 234" is one number, or two.
        return [found, *_readings(digits.rpartition(" ")[2])]
    return [found]


def _read(digits: str, point: str, grouper: str) -> Fraction | None:
    whole, _, decimals = regex.sub(f"[{grouper} {_GROUPERS}]", "_", digits).partition(point)
    if ("_" in whole and not _GROUPED.fullmatch(whole)) or (decimals and not decimals.isdecimal()):
        return None
    return _exact(f"{whole.replace('_', '') or 0}.{decimals or 0}")


def _exact(digits: str) -> Fraction:
    return Fraction(Decimal(digits))
