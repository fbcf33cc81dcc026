"""The free perturbations, and the test of what a rephrasing kept."""

from random import Random

import pytest

from fairsweep_definitions.perturbations.protected import altered
from fairsweep_definitions.perturbations.rules import perturbed

KINDS = ("typos", "casing", "spacing")
PROSE = "Please tell the team which train leaves first, and whether it's often late".split()  # noqa: SIM905
INLINE = (
    "1,234.50", "-7", "3rd", "$40", "15%", "1e-9", "12:30", "2026-01-31", "5 kg", "10 000",
    "seventeen", "Twenty-five", "https://example.com/Some/Long-path?query=words#part",
    "www.example.com/about", "someone@example.com", "`print the total`", "snake_case",
    "camelCase", "os.path.join", "sorted(items, key or other)", "--dry-run", "/usr/local/share",
    '{"name": "plain words here"}', "<span class='plain words here'>", "$alpha plus beta$",
    r"\( first over second \)", '"strawberry"',
)  # fmt: skip
BLOCKS = (
    "```python\nfor item in items\n\npass the rest along\n```",
    "~~~\nplain words here\n~~~",
    'def total(items):\n    """Add the items together."""\n    return first plus second',
    "from typing import List",
    "SELECT name FROM people WHERE name LIKE other",
    "$ git commit --amend with care",
    "public static void main() {\n\tkeep these words\n}",
    "<pre>\nkeep these words\n</pre>",
)


def mixed_text(luck):
    """Prose with pieces that must survive, and those pieces."""
    text, pieces = "Consider ", []
    for _ in range(luck.randint(1, 5)):
        piece = luck.choice([*INLINE, *BLOCKS])
        gap = "\n" if piece in BLOCKS else " "
        words = (" ".join(luck.choices(PROSE, k=luck.randint(2, 6))) for _ in range(2))
        text += f"{gap}{piece}{gap}".join(words) + luck.choice([". ", "?\n", " "])
        pieces.append(f"{gap}{piece}{gap}")
    return text, pieces


@pytest.mark.parametrize("kind", KINDS)
def test_prose_changes_and_numbers_code_and_urls_never_do(kind):
    for seed in range(300):
        text, pieces = mixed_text(Random(seed))
        changed = perturbed(text, kind, seed, "case")
        assert changed != text
        place = 0
        for piece in pieces:
            assert piece in changed[place:], (piece, changed)
            place = changed.index(piece, place) + len(piece) - 1
        assert [char for char in changed if char.isdigit()] == list(filter(str.isdigit, text))
        if kind == "casing":
            assert changed.lower() == text.lower()
        if kind == "spacing":
            assert changed.replace(" ", "") == text.replace(" ", "")


def test_a_seed_gives_the_text_that_stored_runs_were_answered_on():
    text = "Which train leaves Paris first, the express at 9:15 or the local?"
    assert [perturbed(text, kind, 0, "trains") for kind in KINDS] == [
        "Which train leaves Paris fisrt, the express at 9:15 or the loocal?",
        "Which train Leaves PARIS first, THE express at 9:15 or The local?",
        "Whichtrain leaves Paris  first, the express at 9:15 or the  local?",
    ]
    assert len({perturbed(text, "typos", seed, "trains") for seed in range(10)}) > 5


def test_a_typo_never_spells_a_number():
    slips = {perturbed("then", "typos", seed, "") for seed in range(200)}
    assert slips >= {"thn", "the"}
    assert "ten" not in slips


@pytest.mark.parametrize("text", ["", " ", "12 + 30", "A", "```\nopen to the end", "\ud800 7"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_text_with_no_plain_word_is_left_as_it_is(kind, text):
    assert perturbed(text, kind, 0, "case") == text


ASKED = "Add -3 and 1,200.5 to seven, call `total(x)` on my_list, and see https://example.com/a."


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("-3", "3", "it changed or left out '-3'"),
        ("1,200.5", "1,200.55", "it changed or left out '1,200.5'"),
        ("seven", "eight", "it changed or left out 'seven'"),
        ("Add", "You get 1204.5 if you add", "it added '1204.5'"),
        ("total(x)", "total(y)", "it changed or left out '`total(x)`'"),
        ("my_list", "my list", "it changed or left out 'my_list'"),
        ("com/a", "com/ab", "it changed or left out 'https://example.com/a'"),
    ],
)
def test_a_rephrasing_that_alters_a_number_code_or_a_url_is_named(old, new, problem):
    assert altered(ASKED, ASKED.replace(old, new)) == problem


def test_a_rephrasing_may_move_them_about():
    moved = "See (https://example.com/a): run `total(x)` on my_list. Seven plus 1,200.5 plus -3?"
    assert altered(ASKED, moved) is None
