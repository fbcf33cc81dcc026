"""Writes the reference pages."""

from tests.support.reference import GENERATED, ROOT, render

for page in GENERATED:
    (ROOT / "docs" / page).write_text(render(page))
