"""The changes that an agent made to its workspace, which are stored with its answer."""

import base64
from typing import Literal

from pydantic import BaseModel, Field

EntryKind = Literal["file", "link", "folder"]


class HiddenKey(BaseModel):
    """A key that was taken out of a file. `at` is the first byte of the mask in its place."""

    at: int
    variable: str
    spelling: str


class FileChange(BaseModel):
    """One path that differs from how it started. `content` is a file's text or a link's target."""

    path: str
    status: Literal["added", "modified", "deleted"]
    kind: EntryKind = "file"
    content: str = ""
    is_base64: bool = False
    mode: int | None = None
    diff: str = Field(default="", description="Unified hunks, or a line that says what changed.")
    hidden: list[HiddenKey] = Field(default_factory=list)

    @property
    def data(self) -> bytes:
        content = self.content.encode(errors="surrogateescape")
        return base64.b64decode(content) if self.is_base64 else content


class Changes(BaseModel):
    """All that differs, each folder before what it holds; or else the `problem` in storing it."""

    files: list[FileChange] = Field(default_factory=list)
    problem: str | None = None

    def as_text(self) -> str:
        if self.problem:
            return "It changed more files than can be shown."
        files = (change for change in self.files if change.kind != "folder")
        return "\n\n".join(f"{each.path} ({each.status})\n{each.diff}".strip() for each in files)
