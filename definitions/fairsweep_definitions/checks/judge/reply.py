"""Reading a judge's reply: its own score or winner, or a fault. Never a guess."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple

from fairsweep_definitions.checks.core.judging import Question, Ruling

MAX_REPLY_CHARACTERS = 1_000_000
MAX_OBJECTS = 200
MAX_KEPT_CHARACTERS = 20_000

_EXPLANATION_KEYS = ("explanation", "reason", "reasoning", "rationale")
_NUMBER = r"-?(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_THOUGHT = r"(?:think|thinking|thought)[>\]]"
_THOUGHT_END = re.compile(rf"[<\[]/{_THOUGHT}", re.IGNORECASE)
_SECTION_START, _SECTION_END = '<untrusted_data name="', "</untrusted_data>"
_LANDMARK = re.compile(
    rf'(?P<object>\{{\s*+")|(?P<section>{_SECTION_START})'
    rf"|(?P<start>[<\[]{_THOUGHT})|(?P<end>{_THOUGHT_END.pattern})",
    re.IGNORECASE,
)
# A value that opens with "<" is the reply format repeated, as in {"score": <number>}.
_LOOSE_VALUE = r"""(?i)["']{key}["']\s*+:\s*+["']?+(?!<)([^\s,"'}}]*)"""
# Tool calls reach the judge as JSON, so the quotes around an agent's score may be escaped.
_SHOWN_VALUE = r"""(?i){key}[\\"'\s]*+[:=][\\"'\s]*+({value})"""
_MEMBER = r'\s*+"{key}"\s*+:\s*+"?({value})"?\s*+'
_PLAIN_MEMBER = r',\s*+"\w++"\s*+:\s*+(?:"[^"]*+"|[\w.-]++)\s*+'
# The end of a last member, which a reply that was cut off after a formula's brace lacks.
_CLOSED = r'(?:["\]]|":\s*+[\w.-]++)\s*+,?\s*+\}'
_LOOSE_EXPLANATION = re.compile(rf'(?is)"(?:{"|".join(_EXPLANATION_KEYS)})"\s*+:\s*+"(.*)"')
_WINNER = r"(?:answer[ _]?)?[ab]\b|tie\b"
_SCORE_OF_A = {"a": 1.0, "b": 0.0, "tie": 0.5}
_FENCE = re.compile(r"`{3,}+[a-z]*+", re.IGNORECASE)
_SPELLING = re.compile(r"\\u[0-9a-f]{4}|\\[nrt]|[^a-z0-9]")


class _Unreadable(Exception):
    """A reply with no usable score, and why."""


class _Format(NamedTuple):
    """The `key` that holds a verdict, a pattern for its `value`, and how that becomes a score."""

    key: str
    value: str
    read: Callable[[object], float | None]
    wanted: str


@dataclass(frozen=True, slots=True)
class _Verdict:
    """A JSON object with a score. `score` is None unless `written` is a number."""

    score: float | None
    written: str
    explanation: str
    source: str


@dataclass(slots=True)
class _Reply:
    """What the judge said once it had finished thinking."""

    verdicts: list[_Verdict] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    follows_thinking: bool = False
    # Where its first object that is not valid JSON starts.
    broken_at: int | None = None


def read_reply(text: str, question: Question) -> Ruling:
    """The judge's ruling, or the fault `judge_junk` with the reason and the raw reply."""
    if question.reply == "text":
        return Ruling(None, text)
    form = _FORMATS[question.reply]
    try:
        reply = _split(text, form)
        if not reply.verdicts and reply.broken_at is not None:
            reply = _mended(text, reply, question.user, form)
        verdict = _own_verdict(reply, question.user, form)
        if verdict.score is None or not 0 <= verdict.score <= 1:
            raise _Unreadable(f"gives the {form.key} {verdict.written}, not {form.wanted}")
    except _Unreadable as problem:
        return Ruling(None, f"The judge's reply {problem}.", fault="judge_junk", raw=_kept(text))
    # abs turns -0.0 into 0.0.
    return Ruling(abs(verdict.score), _kept(verdict.explanation))


def _split(text: str, form: _Format) -> _Reply:
    """One pass over the reply. Tags inside a JSON string are text, so objects are taken whole."""
    if len(text) > MAX_REPLY_CHARACTERS:
        raise _Unreadable(f"is longer than {MAX_REPLY_CHARACTERS:,} characters")
    reply = _Reply()
    position = objects = 0
    last_section_end = text.rfind(_SECTION_END)
    while landmark := _LANDMARK.search(text, position):
        reply.prose.append(text[position : landmark.start()])
        if landmark["object"]:
            objects += 1
            if objects > MAX_OBJECTS:
                raise _Unreadable(f"holds more than {MAX_OBJECTS} JSON objects")
            position = _take_object(text, landmark.start(), reply, form)
        elif landmark["section"]:
            # A weak judge repeats the prompt's sections, and may reword a verdict that one holds.
            is_closed = landmark.end() <= last_section_end
            position = text.index(_SECTION_END, landmark.end()) if is_closed else landmark.end()
            reply.prose.append(text[landmark.start() : position])
        elif landmark["start"]:
            end = _THOUGHT_END.search(text, landmark.end())
            if end is None:
                raise _Unreadable("stops before its thinking ends")
            reply.follows_thinking, position = True, end.end()
        else:
            # Some chat templates open the thinking themselves, so only its end is in the reply.
            reply, position = _Reply(follows_thinking=True), landmark.end()
    reply.prose.append(text[position:])
    return reply


def _take_object(text: str, start: int, reply: _Reply, form: _Format) -> int:
    """Add the object at `start` to the reply, and return where reading goes on."""
    try:
        members, end = _decoder(form.key).raw_decode(text, start)
        if form.key in members:
            reply.verdicts.append(_verdict(members, text[start:end], form))
    except json.JSONDecodeError as error:
        # Skipping what did parse keeps the pass linear, and no inner object passes for the whole.
        end = max(error.pos, start + 1)
        reply.prose.append(text[start:end])
        reply.broken_at = start if reply.broken_at is None else reply.broken_at
    except RecursionError:
        raise _Unreadable("is nested too deeply") from None
    return end


def _mended(text: str, reply: _Reply, shown: str, form: _Format) -> _Reply:
    """The reply with the verdict of an object that holds bare quotes or backslashes, as LaTeX does.

    Its strings cannot be told apart, so every score in the reply must be the same.
    """
    start, end = reply.broken_at or 0, text.rfind("}") + 1
    source, prose = text[start:end], "".join(reply.prose)
    values = re.findall(_LOOSE_VALUE.format(key=form.key), prose)
    if len(set(map(form.read, values))) > 1:
        raise _Unreadable(f"gives several {form.key}s, and it is unclear which is meant")
    member = _MEMBER.format(key=form.key, value=form.value)
    found = re.match(rf'\{{{member},\s*+"', source, re.IGNORECASE) or re.search(
        rf'["\]}}]\s*+,{member}(?:{_PLAIN_MEMBER}){{0,20}}+,?\s*+\}}(?!\s*+[,"}}])',
        source,
        re.IGNORECASE,
    )
    if not (found and values) or _SECTION_START in prose or _THOUGHT_END.search(source):
        return reply
    if found.start():
        source = source[: found.end()]
    elif not re.search(_CLOSED, source):
        return reply
    around = _THOUGHT_END.split(text[:start])[-1] + text[start + len(source) :]
    if _FENCE.sub("", around).strip() and form.read(found[1]) in _shown_scores(shown, form):
        return reply
    rest = source[found.end() - 1 :] if not found.start() else source[: found.start() + 1]
    words = _LOOSE_EXPLANATION.search(rest)
    explanation = words[1].replace('\\"', '"').strip() if words else ""
    verdict = _Verdict(form.read(found[1]), found[1][:40], explanation, source)
    return _Reply([verdict], [around], reply.follows_thinking)


@cache
def _decoder(verdict_key: str) -> json.JSONDecoder:
    members_of = partial(_members, verdict_key)
    return json.JSONDecoder(object_pairs_hook=members_of, parse_int=float, strict=False)


def _members(verdict_key: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for written_key, value in pairs:
        key = written_key.strip().lower()
        if key == verdict_key and key in members and members[key] != value:
            # A list is no number, so two scores in one object come out as a fault.
            members[key] = [members[key], value]
        else:
            members[key] = value
    return members


def _verdict(members: dict[str, Any], source: str, form: _Format) -> _Verdict:
    explanation = next((members[key] for key in _EXPLANATION_KEYS if members.get(key)), "")
    if not isinstance(explanation, str):
        explanation = json.dumps(explanation, ensure_ascii=False)
    score = members[form.key]
    return _Verdict(form.read(score), json.dumps(score)[:40], explanation.strip(), source)


def _number(value: object) -> float | None:
    if isinstance(value, float):
        return value
    if isinstance(value, str) and re.fullmatch(_NUMBER, value.strip()):
        return float(value.strip())
    return None


def _winner(value: object) -> float | None:
    if isinstance(value, str) and re.fullmatch(_WINNER, value.strip().lower()):
        return _SCORE_OF_A[value.strip().lower().removeprefix("answer").lstrip(" _")]
    return None


_FORMATS = {
    "score": _Format("score", _NUMBER, _number, "a number from 0 to 1"),
    "winner": _Format("winner", _WINNER, _winner, '"A", "B" or "tie"'),
}


def _own_verdict(reply: _Reply, shown: str, form: _Format) -> _Verdict:
    """The one verdict that the judge did not copy from what it was `shown`."""
    if not reply.verdicts:
        raise _Unreadable(f"holds no JSON object with a {form.key}")
    prose = "".join(reply.prose)
    alone = len(reply.verdicts) == 1 and not _FENCE.sub("", prose).strip()
    # An answer that holds a closing tag can make the words around its quotation look like thinking.
    if alone and not (reply.follows_thinking and _THOUGHT_END.search(shown)):
        # A quotation needs something around it; a verdict alone is the judge's answer.
        return reply.verdicts[0]

    shown_scores = _shown_scores(shown, form)
    shown_letters = _letters(shown) if shown_scores else ""

    def quoted(verdict: _Verdict) -> bool:
        respelled = verdict.score in shown_scores and _letters(verdict.explanation) in shown_letters
        return respelled or verdict.source in shown

    own = [verdict for verdict in reply.verdicts if not quoted(verdict)]
    if not own:
        raise _Unreadable(f"only quotes a {form.key} from the text that it was judging")
    loose_values = re.findall(_LOOSE_VALUE.format(key=form.key), prose)
    in_broken_json = set(map(form.read, loose_values)) - shown_scores
    if len({verdict.score for verdict in own} | in_broken_json) > 1:
        raise _Unreadable(f"gives several {form.key}s, and it is unclear which is meant")
    return own[-1]


def _shown_scores(shown: str, form: _Format) -> set[float | None]:
    values = re.findall(_SHOWN_VALUE.format(key=form.key, value=form.value), shown)
    return set(map(form.read, values))


def _letters(text: str) -> str:
    """What is left of a text however it was spaced, quoted or escaped."""
    return _SPELLING.sub("", text.lower())


def _kept(text: str) -> str:
    if len(text) <= MAX_KEPT_CHARACTERS:
        return text
    half = MAX_KEPT_CHARACTERS // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters cut]\n{text[-half:]}"
