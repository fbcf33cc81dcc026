"""Keeping users' text as text in each format."""

import re

from fairsweep.terminal import printable

# XML forbids these two non-characters, which a terminal ignores.
_NOT_XML = re.compile("[\ufffe\uffff]")

_MARKDOWN_SYNTAX = re.compile(
    r"""
      [\\`*\[\]|~]
    | (?<![^\W_])_ | _(?![^\W_])    # an underscore inside a word is inert
    | \$(?!\d)                      # mathematics; a price cannot close it
    | :(?=//) | (?<=www)\.          # addresses that would become links
    | ^[-+](?!\d) | ^[#=] | \#$     # lists, rules and headings
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# A zero-width space keeps `@name`, `a@b.org` and `#12` from notifying or linking anything.
_REFERENCE = re.compile(r"((?<!\w)@(?=\w)|@(?=[\w-]+\.\w)|#(?=\d))", re.ASCII)


def many_lines(text: object) -> str:
    """Text that keeps its line breaks, with every other control character spelled out."""
    visible = printable(str(text).replace("\r\n", "\n"))
    return _NOT_XML.sub(lambda match: ascii(match[0])[1:-1], visible)


def one_line(text: object) -> str:
    """Text that cannot start a line of its own."""
    return re.sub(r"[ \t]*[\n\t][ \t\n]*", " ", many_lines(text))


def markdown(text: str) -> str:
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line(text).strip())
    escaped = _LIST_NUMBER.sub(r"\1\\\2", escaped)
    escaped = escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _REFERENCE.sub(r"\1&#8203;", escaped)
