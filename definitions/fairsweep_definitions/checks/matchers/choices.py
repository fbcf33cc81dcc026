"""Finding which of a question's options an answer chose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from fairsweep_definitions.checks.matchers.words import canonical, find_whole

# A longer answer is read at its two ends, where a choice is stated.
_END_LENGTH = 10_000

_MARKUP = re.compile(r"\\(?:text|math)\w*\{([^{}]*)\}|\*\*|__|`|\\[()\[\]]|\$(?!\d)")
_STATEMENT = re.compile(
    r"(?:\banswers?|\b(?:correct|right|best|final|my) (?:option|choice)s?)[\"']?"
    r"(?:(?: to (?:the|this) question)? (?:is|are|would be|must be|should be)\b:?|\s*[:=])"
    r"|\\boxed\{|<answer>|\bI(?: would|'d| will|'ll)? (?:choose|pick|select|go with)\b"
    r"|答案[是为]?[:\uff1a]?",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"(?:[\s\"'*:]|(?:either|both|therefore|clearly|probably|(?:most )?likely)\b,?"
    r"|(?:option|choice|letter)s? )*",
    re.IGNORECASE,
)
_BETWEEN = re.compile(r"\.?[ ]*(?:,? ?(?:or|and)\b(?: maybe| perhaps| possibly)?|[,/&;])[ ]*")
_AFTER_LABEL = re.compile(r"[.:,]? *(?:[-\u2013\u2014] )?\(?")
# What shows that "A" is an article, or "I" a pronoun.
_GOES_ON = re.compile(r"'| (?!(?:or|and|is|because|since|as)\b)[a-z]")
_DENIED_BEFORE = re.compile(r"(?:\bnot|n't|\bnor|\bneither|\bthan)(?: be)? (?:\w+ )?\Z", re.I)
_DENIED_AFTER = re.compile(r"\)?,? (?:is|are)(?: not|n't| wrong| incorrect| false)\b")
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
        answer = _unmarked(answer)
        for statement in reversed(list(_STATEMENT.finditer(answer))):
            if stated := self._leading(answer[statement.end() :])[0]:
                return stated
        lines = [line.strip() for line in answer.splitlines() if line.strip()]
        alone = [self._all_of(line) for line in lines]
        # A line that is only a choice counts, unless the answer recites the options.
        named = {frozenset(found) for found in alone if found}
        if len(named) == 1 and (alone[0] or alone[-1]):
            return set(named.pop())
        return self._labels_in(answer, lines) or set(self._texts_in(answer))

    @cached_property
    def _label(self) -> str:
        return f"(?:{'|'.join(map(re.escape, self.labels))})"

    @cached_property
    def _phrases(self) -> list[tuple[str, int]]:
        """Longest first, so that "iron oxide" is not also "iron"."""
        phrases = [(_tidy(_unmarked(text), False), i) for i, text in enumerate(self.texts)]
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
            rf"[(\[]((?i:{self._label}))[)\]]|({self._label})(?![^\W_]|[-'.]\w)\)?"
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
        found: set[int] = set()
        for line in lines:
            for mark in re.finditer(rf"{marks}|{_BEFORE_A_LETTER}(?P<bare>{label})\b", line):
                start = mark.start("bare") if mark["bare"] else mark.start()
                if not _DENIED_BEFORE.search(line[max(start - 30, 0) : start]):
                    found |= self._leading(line[start:])[0]
        return found

    def _texts_in(self, answer: str) -> Iterator[int]:
        answer = answer.lower()
        for phrase, index in self._phrases:
            phrase, at = phrase.lower(), -1
            while (at := find_whole(phrase, answer, at + 1)) >= 0:
                end = at + len(phrase)
                denied = _DENIED_BEFORE.search(answer[max(at - 30, 0) : at])
                if not (denied or _DENIED_AFTER.match(answer, end)):
                    yield index
                answer = answer[:at] + "\0" * len(phrase) + answer[end:]


def _unmarked(text: str) -> str:
    return _MARKUP.sub(lambda match: match[1] or "", text)


def _tidy(text: str, ignore_case: bool) -> str:
    return " ".join(canonical(text, ignore_case).split()).removesuffix(".")
