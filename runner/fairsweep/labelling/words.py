"""Labels and labellers' names, as people and spreadsheets write them."""

import getpass
import re
import unicodedata

from fairsweep.ledger.labels import FAIL, PASS
from fairsweep.terminal import printable
from fairsweep_definitions.errors import InputError

MEANINGS = {
    **dict.fromkeys(("pass", "passed", "true", "yes", "y", "1"), PASS),
    **dict.fromkeys(("fail", "failed", "false", "no", "n", "0"), FAIL),
}
LONGEST_NAME = 100

_ZERO_DECIMALS = re.compile(r"(?<=[0-9])[.,]0++(?:e[-+]?0++)?$|(?<=^[0-9])e[-+]?0++$")


def plain_word(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).casefold()
    return _ZERO_DECIMALS.sub("", plain).removesuffix(".")


def labeller(name: str | None) -> str:
    """With no name, that of the user who is logged in."""
    try:
        name = printable(" ".join((name or "").split()) or getpass.getuser())
    except (KeyError, OSError):
        raise InputError("the labeller has no name", fix="Give one with --by.") from None
    if len(name) > LONGEST_NAME:
        problem = f"the labeller's name is longer than {LONGEST_NAME} characters"
        raise InputError(problem, fix="Shorten it.")
    return name
