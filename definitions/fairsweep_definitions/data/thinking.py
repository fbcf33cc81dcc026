"""Telling a model's thinking, between tags at the start of its text, from its answer."""

import re

_OPENING = re.compile(r"\s*<(think|thinking)>", re.IGNORECASE)
# Some chat templates put the opening tag in the prompt, so the reply holds only the closing one.
_LONE_CLOSING = re.compile(r"""(?<![ `'"(])</think>(?! [a-z])""")
_ANY_TAG = re.compile(r"</?think(?:ing)?>", re.IGNORECASE)
# What follows a tag that is the subject of a sentence: "<think> is a tag", "<think> and </think>".
_SPOKEN_OF = re.compile(r" [a-z]")
_BOTH_SPOKEN_OF = re.compile(r" ?(?:and|or|\.\.\.|…) ?</\w+> [a-z]")
# What parts the thinking from the answer. The first line keeps its indent, which code needs.
_GAP = re.compile(r"\A(?:\s*\Z|\s*\n| (?=\S))")


def split_thinking(text: str) -> tuple[str | None, str]:
    """The thinking, if any, and the answer. Thinking that was cut off leaves no answer."""
    thoughts, start = [], 0
    while found := _next_thought(text, start):
        thought, start = found
        thoughts.append(thought.strip())
    if not thoughts:
        return None, text
    return "\n\n".join(filter(None, thoughts)), _GAP.sub("", text[start:])


def names_a_tag(text: str) -> bool:
    """Whether a pattern or a value looks for thinking tags."""
    return re.search(r"think(?:ing)?\\?>", text, re.IGNORECASE) is not None


def _next_thought(text: str, start: int) -> tuple[str, int] | None:
    """The thought that begins at `start`, and where it ends."""
    if opening := _OPENING.match(text, start):
        inside = opening.end()
        if _BOTH_SPOKEN_OF.match(text, inside):
            return None
        if closing := re.compile(f"</{opening[1]}>", re.IGNORECASE).search(text, inside):
            return text[inside : closing.start()], closing.end()
        return None if _SPOKEN_OF.match(text, inside) else (text[inside:], len(text))
    first = _ANY_TAG.search(text, start)
    if first and _LONE_CLOSING.match(text, first.start()):
        before = text[start : first.start()]
        if before.count("```") % 2 == 0:
            return before, first.end()
    return None
