"""Finding which of a question's options an answer chose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from fairsweep_definitions.checks.matchers.choice_wording import (
    APPROVED,
    CONCLUDED,
    CUT_OFF,
    NATIVE_LABELS,
    REJECTION,
    STATEMENT,
    SUPPOSED,
    unmarked,
)
from fairsweep_definitions.checks.matchers.statements import REVISION, is_aside
from fairsweep_definitions.checks.matchers.words import canonical, find_whole

# A longer answer is read at its two ends, where a choice is stated.
_END_LENGTH = 10_000

_FILLER = re.compile(
    r"(?:[\s\"'*:>#]|- |(?:either|both|therefore|clearly|probably|(?:most )?likely)\b,?"
    r"|(?:option|choice|letter|opción|opção|opzione|letra)s? |选项)*",
    re.IGNORECASE,
)
_OR = r"or|and|oder|und|ou|et|o|y|e|atau|dan|au|na|tàbí|أو|या|বা|또는"
_BETWEEN = re.compile(
    rf"[\"'*]?\.?[ ]*(?:,? ?(?:{_OR})(?= )(?: maybe| perhaps| possibly)?|[,/&;、或和と]|または)[ ]*"
)
_AFTER_LABEL = re.compile(r"[.:,]? *(?:[-\u2013\u2014] )?\(?")
# What shows that "A" is an article, or "I" a pronoun.
_GOES_ON = re.compile(
    rf"'\w| (?!(?:{_OR}|is|because|since|as|weil|porque|perché|parce|car|karena)\b)[a-z]"
)
_DENIED_BEFORE = re.compile(
    r"(?:(?:\bnot|n't|\bnor|\bneither|\bthan)(?: be)? (?:\w+ )?|\bbetween (?:[^,;\n]+ and )?)\Z",
    re.IGNORECASE,
)
_DENIED_AFTER = re.compile(r"\)?,? (?:is|are)(?: not|n't| wrong| incorrect| false)\b")
_SENTENCE_END = re.compile(r"[)\"'*]*[ ]*(?:[.!](?!\w)|\n|\Z)")
# Chinese, Japanese and Korean go on after a letter with no space.
_IN_A_WORD = r"[^\W_\u3040-\u9fff\uac00-\ud7af]"
_BEFORE_A_LETTER = r"(?i:\b(?:options?|choice|letter|is|be|think|say|with|it's|so|or|not)\b,? )"


@dataclass(frozen=True)
class Choices:
    """A question's options: their labels, and their texts where those are known."""

    labels: tuple[str, ...]
    texts: tuple[str, ...] = ()

    def with_label(self, text: str) -> set[int]:
        """The option whose label is all of this text, as in "B", "(b)" or "B."."""
        label = text.strip().rstrip(".").strip("()[]").upper()
        return {self.labels.index(label)} if label in self.labels else set()

    def with_text(self, text: str) -> set[int]:
        """The options whose text is all of this. Capitals count only if they tell two apart."""
        for fold in (False, True):
            wanted = _tidy(text, fold)
            if found := {i for i, own in enumerate(self.texts) if _tidy(own, fold) == wanted}:
                return found
        return set()

    def chosen(self, answer: str) -> set[int]:
        """Each option that the answer gives as its choice. Of options with one text, the first."""
        if len(answer) > 2 * _END_LENGTH:
            answer = f"{answer[:_END_LENGTH]}\n{answer[-_END_LENGTH:]}"
        return {self.first_like(index) for index in self._chosen(canonical(answer))}

    def first_like(self, index: int) -> int:
        return self.texts.index(self.texts[index]) if self.texts else index

    def _chosen(self, answer: str) -> set[int]:
        if whole := self.with_label(answer) or self.with_text(answer):
            return whole
        answer = unmarked(answer)
        stated, end = self._stated(answer, supposed=False)
        if stated:
            revision = REVISION.search(answer, end)
            return (revision and self._concluded(answer[revision.start() :], True)) or stated
        lines = [line.strip() for line in answer.splitlines() if line.strip()]
        alone = [self._all_of(line) for line in lines]
        # A line that is only a choice counts, unless the answer recites the options.
        named = {frozenset(found) for found in alone if found}
        if len(named) == 1 and (alone[0] or alone[-1]):
            return set(named.pop())
        if found := self._concluded(answer) or self._stated(answer, supposed=True)[0]:
            return found
        # What is left is only mentioned, which is no choice if the answer declines or breaks off.
        if rejection := REJECTION.search(answer):
            own = self._text_at(answer[rejection.start() :])[0]
            if own or not self._opening(answer):
                return own
        if CUT_OFF.search(answer[-20:]):
            return self._opening(answer)
        return self._labels_in(answer, lines) or set(self._texts_in(answer))

    def _opening(self, answer: str) -> set[int]:
        """A choice that is the first sentence, and does not begin a review of the options."""
        found, rest = self._leading(answer)
        is_sentence = _SENTENCE_END.match(rest) or rest.startswith((" because", ", "))
        is_sentence = is_sentence or bool(re.match(rf"\(?{self._label}[.)] ", answer))
        return found if is_sentence and not self._recites(answer) else set()

    def _recites(self, text: str) -> bool:
        first, second = map(re.escape, self.labels[:2])
        return bool(re.match(rf"[\s*-]*\(?{first}[.):].*\n[\s*-]*\(?{second}[.):]", text))

    def _stated(self, answer: str, supposed: bool) -> tuple[set[int], int]:
        """The last choice given as the answer, and where. "If ..., it would be" is supposed."""
        for statement in reversed(list(STATEMENT.finditer(answer))):
            start, end = statement.span()
            tail = answer[end:]
            if is_aside(answer, start) or (tail.lstrip(" ")[:1] == "\n" and self._recites(tail)):
                continue
            is_supposed = "would be" in statement[0] and SUPPOSED.search(answer[:start][-200:])
            if (supposed or not is_supposed) and (found := self._leading(tail)[0]):
                return found, end
            if native := self._native(tail):
                return native, end
        return set(), 0

    def _native(self, text: str) -> set[int]:
        letter = re.match(r"[ (]*(\w)(?:\)|\.? *(?:\n|\Z))", text)
        index = NATIVE_LABELS.get(letter[1]) if letter else None
        return {index} if index is not None and index < len(self.labels) else set()

    def _concluded(self, answer: str, is_revision: bool = False) -> set[int]:
        """The options that it calls right, unless it ends by drawing one as its conclusion."""
        found: set[int] = set()
        at = 0
        for mark in re.finditer(rf"(?<![\w(])\(?{self._label}\b", answer):
            start = mark.start()
            if start < at:
                continue
            before = answer[max(start - 40, 0) : start]
            named, rest = self._leading(answer[start:])
            at = len(answer) - len(rest)
            approved = APPROVED.match(rest)
            if not named or is_aside(answer, start) or _DENIED_BEFORE.search(before):
                continue
            if CONCLUDED.search(before) and (approved or _SENTENCE_END.match(rest)):
                found = named
            elif approved and not is_revision and not SUPPOSED.search(before):
                found |= named
        return found

    @cached_property
    def _label(self) -> str:
        return f"(?:{'|'.join(map(re.escape, self.labels))})"

    @cached_property
    def _phrases(self) -> list[tuple[str, int]]:
        """Longest first, so that "iron oxide" is not also "iron"."""
        phrases = [(_tidy(unmarked(text), False), i) for i, text in enumerate(self.texts)]
        return sorted((each for each in phrases if each[0]), key=lambda each: -len(each[0]))

    def _all_of(self, line: str) -> set[int]:
        found, rest = self._leading(line)
        return set() if any(map(str.isalnum, rest)) else found

    def _leading(self, text: str) -> tuple[set[int], str]:
        """The options that the text opens with, as in "B. iron" or "A or C", and what follows."""
        found: set[int] = set()
        rest = text
        for _ in range(2 * len(self.labels)):
            filler = _FILLER.match(text)
            named, text = self._one(text[filler.end() if filler else 0 :])
            if not named or _DENIED_AFTER.match(text):
                return found, rest
            found, rest = found | named, text
            if not (between := _BETWEEN.match(text)):
                return found, rest
            text = text[between.end() :]
            # After a comma a sentence can go on about another option, as in "B, wood floats".
            if between[0].strip() in ",;" and re.match(r" (?!and|or)[a-z]", self._one(text)[1]):
                break
        return found, rest

    def _one(self, text: str) -> tuple[set[int], str]:
        """A label with another option's text names both."""
        label = re.match(
            rf"[(\[]((?i:{self._label}))[)\]]|({self._label})(?!{_IN_A_WORD}|[-'.]\w)\)?"
            rf"|((?i:{self._label}))(?:\)|(?=[.}}\"]?[ ]*(?:\n|\Z)))",
            text,
        )
        by_text, after_text = self._text_at(text)
        if by_text and (not label or len(text) - len(after_text) > label.end()):
            return by_text, after_text
        if not label:
            return set(), text
        index, rest = self.labels.index(label[label.lastindex or 0].upper()), text[label.end() :]
        gap = _AFTER_LABEL.match(rest)
        by_text, after_text = self._text_at(rest[gap.end() if gap else 0 :])
        if index in by_text:
            return {index}, after_text.removeprefix(")")
        if label[0] in ("A", "I") and _GOES_ON.match(rest):
            return by_text, after_text
        if by_text and not re.match(r" *\w", after_text):
            return {index} | by_text, after_text
        return {index}, rest

    def _text_at(self, text: str) -> tuple[set[int], str]:
        for phrase, _ in self._phrases:
            head = text[: len(phrase) + 2]
            if find_whole(phrase.lower(), head.lower()) == 0:
                written = text[: len(phrase)]
                alike = {i for own, i in self._phrases if own.lower() == written.lower()}
                same = {i for own, i in self._phrases if own == written}
                return same or alike, text[len(phrase) :]
        return set(), text

    def _labels_in(self, answer: str, lines: list[str]) -> set[int]:
        label = self._label
        marks = (
            rf"(?<!\w)\({label}\)|^{label}(?=[.):,]| is\b| because\b| [-\u2013\u2014] |$)"
            rf"|(?<=[.;,] ){label}(?=\)| is\b|\.? *$)|(?<= ){label}(?=\)| or {label}\b)"
        )
        variables = re.findall(rf"\b({label})(?: ?[=+^_<>\u2248\u00d7·]| \\|\()", answer)
        found: set[int] = set()
        for line in lines:
            for mark in re.finditer(rf"{marks}|{_BEFORE_A_LETTER}(?P<bare>{label})\b", line):
                start = mark.start("bare") if mark["bare"] else mark.start()
                before = line[max(start - 30, 0) : start]
                is_variable = line[start] in variables and not before.lower().endswith("option ")
                if not (is_variable or _DENIED_BEFORE.search(before) or is_aside(line, start)):
                    found |= self._leading(line[start:])[0]
        return found

    def _texts_in(self, answer: str) -> Iterator[int]:
        answer = answer.lower()
        for phrase, index in self._phrases:
            phrase, at = phrase.lower(), -1
            while (at := find_whole(phrase, answer, at + 1)) >= 0:
                end = at + len(phrase)
                denied = _DENIED_BEFORE.search(answer[max(at - 30, 0) : at])
                if not (denied or _DENIED_AFTER.match(answer, end) or is_aside(answer, at)):
                    yield index
                answer = answer[:at] + "\0" * len(phrase) + answer[end:]


def _tidy(text: str, ignore_case: bool) -> str:
    return " ".join(canonical(text, ignore_case).split()).removesuffix(".")
