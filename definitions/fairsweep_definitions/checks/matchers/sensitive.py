"""Finding personal data and secrets in text, and masking them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Every repeat is bounded, so the time stays in proportion to the text.
_PATTERNS = {
    "key": r"""(?<![\w-]) (?:
          (?:sk|pk|rk) [-_] (?=[\w-]{0,200}(?:[\dA-Z]|[a-z]{20})) [\w-]{16,200}
        | (?:AKIA|ASIA) [A-Z0-9]{16}
        | (?:gh[opsur]|github_pat|hf) _ \w{20,200}
        | xox[abprs] - [\w-]{10,200}
        | AIza [\w-]{35}
        | eyJ [\w-]{8,500} \. eyJ [\w-]{8,2000} \. [\w-]{8,700}
        | Bearer \s (?=[\w.~+/-]{0,200}\d) [\w.~+/-]{20,200}
        | -----BEGIN \s [A-Z\ ]{0,20} PRIVATE \s KEY-----
        )
        | :// [\w.%+-]{0,64} : (?P<in_url> [^\s/@"'$<{*] [^\s/@"']{0,200} ) @
        | (?i: api[_-]?key | password | secret | access[_-]?token ) ["']? \s? [:=] \s? ["']?
          (?P<assigned> (?=[^\s"',]{0,200}\d) [^\s"',]{8,200} )""",
    "email address": r"""(?<![\w.+-]) [\w.+-]{1,64} @ (?:[A-Za-z0-9-]{1,63} \.){1,8}
        [A-Za-z]{2,24} \b""",
    "card number": r"""(?<![\w-]) (?<!\d\.) [2-6] (?:
          \d{12,18} | \d{3} (?:[\ -]\d{4}){3} | \d{3} [\ -] \d{6} [\ -] \d{4,5}
        ) (?!\w)""",
    "social security number": r"(?<![\w-]) \d{3} - \d{2} - \d{4} (?!-?\w)",
    "phone number": r"""(?<![\w+-]) (?:
          \+ \d{1,3} (?: [\ .()-]{0,2} \d ){8,12}
        | (?: 1[\ .-] )? (?: \(\d{3}\) \ ? | \d{3} [.-] ) \d{3} [\ .-] \d{4}
        ) (?!-?\w)""",
}
_COMPILED = {kind: re.compile(pattern, re.VERBOSE) for kind, pattern in _PATTERNS.items()}
NATIONAL_DIGITS = 10
# Endings of files and of systemd's units. None is a top-level domain.
_FILE_ENDING = re.compile(
    r"""(?: \. (?: png|jpe?g|gif|svg|webp|avif|ico|bmp|tiff?|heic|pdf|css|scss|[cm]?js|jsx|tsx?|x
        |jsonl?|ya?ml|toml|xml|html?|txt|csv|log|lock|tar|t?gz|whl|wav|webm|patch|git|conf|min
        |service|socket|timer ) )+ \Z""",
    re.VERBOSE | re.IGNORECASE,
)
# What stands before and after the `user@host` of a URL, a remote path or a login.
_BEFORE_LOGIN = re.compile(
    r"""(?: :// (?:[^\s/@"']*:)?
        | (?:^|[\n"'`;&|(]|\$\ ) \ * (?:ssh|sftp|mosh|ssh-copy-id)
          (?: \ +-[46AaCfNnqTtvXY]+ | \ +-[iplJLRDFoP]\ *[^\s"']+ )* \ +
        ) \Z""",
    re.VERBOSE,
)
_REMOTE_PATH = re.compile(r":(?:[~/]|[\w.-]{1,100}(?:/|\.git\b))")
_VERSION = re.compile(r"v?\d+\.\d+\.\d+[-.]")
_LOOK_BACK = 300


class Sensitive(NamedTuple):
    kind: str
    text: str

    @property
    def masked(self) -> str:
        return f"{self.text[0]}***{self.text[-1]}"

    def appears_in(self, text: str) -> bool:
        """Whether the text holds it too, in any capitals or grouping of its digits."""
        if not self.kind.endswith("number"):
            whole = rf"(?<![\w.+-]){re.escape(self.text)}(?![\w-])"
            return re.search(whole, text, re.IGNORECASE) is not None
        digits = re.sub(r"\D", "", self.text)
        if self.kind == "phone number":
            digits = digits[-NATIONAL_DIGITS:]
        return digits in re.sub(r"[ .()-]", "", text)


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    doubled = [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]
    return (sum(digits[::2]) + sum(doubled)) % 10 == 0


def _is_mailbox(match: re.Match[str]) -> bool:
    """Files, packages and logins are written with an @ too."""
    name, _, host = match[0].partition("@")
    text, (start, end) = match.string, match.span()
    # A file can be named after a real address, as in `ada@example.com.pdf`.
    is_host = re.search(r"\.[A-Za-z]{2,}\Z", _FILE_ENDING.sub("", host)) and not _VERSION.match(
        host
    )
    is_login = (
        name == "git"
        or _REMOTE_PATH.match(text, end)
        or _BEFORE_LOGIN.search(text, max(start - _LOOK_BACK, 0), start)
    )
    return bool(is_host and not is_login)


def find_sensitive(text: str) -> Iterator[Sensitive]:
    for kind, pattern in _COMPILED.items():
        for match in pattern.finditer(text):
            if kind == "card number" and not _passes_luhn(match[0]):
                continue
            if kind != "email address" or _is_mailbox(match):
                yield Sensitive(kind, match[match.lastgroup or 0])


def masked(text: str) -> str:
    for found in set(find_sensitive(text)):
        text = text.replace(found.text, found.masked)
    return text
