"""The program that compares mathematical answers: a line of JSON in, and a line out.

SymPy can compute for ever with no way to stop it from another thread, so it gets a process. The
limit is on processor time, which a busy machine does not use up, and the kernel ends the process.
"""

import json
import logging
import re
import resource
import signal
import sys
from contextlib import suppress
from typing import Any

MOST_BYTES = 4 * 1024**3

_DELIMITED = re.compile(r"\\boxed|\\fbox|(?<!\\)\$.*(?<!\\)\$|\\\(|\\\[", re.DOTALL)
_STATED = re.compile(r"answer(?: is\b|:)", re.IGNORECASE)
_NAMES = "sqrt|pi|sin|cos|tan|log|ln|exp|infty"
# A word of a sentence, and not a product such as the xy of "xy + 1".
_PROSE = re.compile(
    rf"(?<!\S)(?<![-+*/^=] )(?!(?:{_NAMES})\b)[^\W\d_][^\W\d_']*[\w']*?[^\W\d_][.,:;!?]*"
    r"(?!\S)(?! [+*/^] )|\n|[.;] "
)
_PLAIN_NUMBER = re.compile(r"[-\\$]*[\d.,]+%?(?: [a-zA-Z])?")


def _as_latex(plain: str) -> str:
    """A whole expression between dollars. Without them, math-verify reads only a piece of it."""
    plain = plain.strip().rstrip(".").strip("*").replace("**", "^").replace("\u2212", "-")
    plain = re.sub(r"√(\w+)", r"sqrt(\1)", plain).replace("√", "sqrt").replace("π", " pi ")
    plain = re.sub(r"(?<!\\)sqrt\(((?:[^()]|\([^()]*\))*)\)", r"sqrt{\1}", plain)
    plain = re.sub(r"\^\(([^()]*)\)|\^(-?\d+)", lambda power: f"^{{{power[1] or power[2]}}}", plain)
    plain = re.sub(rf"(?<![\\a-zA-Z])({_NAMES})(?![a-zA-Z])", r"\\\1", plain)
    plain = re.sub(r"\\?\$", "", plain)
    return f"${' '.join(plain.split())}$"


def _final(answer: str) -> str:
    """The text in which math-verify will find the final answer."""
    if _DELIMITED.search(answer):
        return answer
    stated = _STATED.split(answer)
    tail = stated[-1].lstrip(": \n*")
    if "\\" in tail and "\n" not in tail.strip() and not _PROSE.match(tail):
        return _as_latex(tail)
    pieces = [piece.strip() for piece in _PROSE.split(tail) if piece.strip(" .*")]
    if len(pieces) > 1 or _PROSE.search(tail.strip()):
        pieces = [piece for piece in pieces if re.search(r"\d|π|\bpi\b|\w ?[+^/] ?\w", piece)]
    if not pieces:
        return answer
    piece = pieces[0 if len(stated) > 1 else -1].rstrip(",")
    return piece if _PLAIN_NUMBER.fullmatch(piece) else _as_latex(piece)


def compare(golds: list[str], answer: str) -> dict[str, Any]:
    from math_verify import parse, verify

    def read(text: str) -> list[Any]:
        return list(parse(text, parsing_timeout=None))

    given = read(_final(answer))
    wanted = [read(gold if _DELIMITED.search(gold) else _as_latex(gold)) for gold in golds]
    same = answer.strip() in golds
    return {
        "equal": same or any(verify(each, given, timeout_seconds=None) for each in wanted),
        # After an expression, the parser gives the text that it was read from.
        "given": str(given[-1]) if given else None,
        "wanted": [
            str(each[-1]) if each else gold for each, gold in zip(wanted, golds, strict=True)
        ],
        "gold_parsed": all(each and not isinstance(each[0], str) for each in wanted),
    }


def main() -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    logging.disable()
    with suppress(ValueError, OSError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    compare(["1/2"], "$0.5$")  # The import and the parser's first use are no answer's time.
    for line in sys.stdin:
        golds, answer, seconds = json.loads(line)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        reply = json.dumps(compare(golds, answer))
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(reply, file=replies, flush=True)


if __name__ == "__main__":
    main()
