"""Telling a change of mind from a remark, among the answers that a text mentions."""

import re

_LOOK_BACK = 100

REVISION = re.compile(
    r"\b(?:wait|actually|oops|sorry|correction|instead|rather|on second thoughts?|I mean|mistake"
    r"|wrong|reconsider\w*|no(?=[,.!:]))\b",
    re.IGNORECASE,
)
_ASIDE = re.compile(
    r"(?:\b(?:wrong|incorrect|tempting|naive|mistaken|popular|common|trap|distractor"
    r"|(?:second|next)[- ]best)"
    r"(?: (?:answers?|options?|choices?)(?: (?:is|was|of|would be))?:?)? [$\\(]*"
    r"|\b(?:some|many|people|students|one|you) (?:\w+ )?(?:might|may|could|often|\w+enly|wrongly)"
    r" (?:(?:think|say|guess|believe|assume|expect|conclude) (?:\w+ ){0,3})?[$\\(]*"
    r"|\b(?:tempting|a mistake|wrong) to (?:\w+ ){0,4}[$\\(]*)\Z",
    re.IGNORECASE,
)


def is_aside(text: str, start: int) -> bool:
    """Whether what starts here is given as someone else's answer, or as a wrong one."""
    return bool(_ASIDE.search(text, max(start - _LOOK_BACK, 0), start))
