"""Reading a case's images into data URLs, which are stored with the run."""

import base64
import binascii
import os
import re
from pathlib import Path
from typing import Any

from fairsweep_definitions.data.values import Binary
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import (
    MAX_ALL_IMAGE_BYTES,
    MAX_IMAGE_BYTES,
    MAX_IMAGES_IN_CASE,
    megabytes,
)
from fairsweep_definitions.errors.mistakes import describe, quoted
from fairsweep_definitions.files.cells import structure_in
from fairsweep_definitions.files.decoding import open_binary, require_file

# The formats that providers take. None can hold a script, so pages can show them.
_FORMAT = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)",
    re.DOTALL,
)
_BARE_BASE64 = ("iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR")
_LOOKS_LIKE_ONE = re.compile(
    r"data:image/|iVBORw0KGgo|/9j/|<[\d,]+ bytes>$"
    r"|[^\n]{0,2000}\.(png|jpe?g|gif|webp|bmp|tiff?)\W{0,2}$",
    re.IGNORECASE,
)


def looks_like_images(value: Any) -> bool:
    if isinstance(value, list | dict):
        return any(map(looks_like_images, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and _LOOKS_LIKE_ONE.match(value) is not None


class ImageReader:
    """A reader of the images of all of a definition's cases, which have one limit between them."""

    def __init__(self) -> None:
        self._bytes = 0

    def read(self, value: Any, folder: Path) -> list[str]:
        """One image or a list of them. Paths are relative to `folder`."""
        listed = structure_in(value)
        images = listed if isinstance(listed, list | tuple) else [listed]
        images = [image for image in images if image not in (None, "")]
        if len(images) > MAX_IMAGES_IN_CASE:
            problem = f"the case has more images than the limit of {MAX_IMAGES_IN_CASE}"
            raise InputError(problem, fix="Give it fewer.")
        return [self._data_url(_content(image, folder)) for image in images]

    def _data_url(self, content: bytes) -> str:
        found = _FORMAT.match(content)
        if found is None:
            problem = "this is not a PNG, JPEG, GIF or WebP image"
            raise InputError(problem, fix="Convert it to one of them.")
        if len(content) > MAX_IMAGE_BYTES:
            problem = f"the image is larger than the limit of {megabytes(MAX_IMAGE_BYTES)}"
            raise InputError(problem, fix="Scale it down.")
        self._bytes += len(content)
        if self._bytes > MAX_ALL_IMAGE_BYTES:
            problem = f"the cases' images pass the limit of {megabytes(MAX_ALL_IMAGE_BYTES)} in all"
            raise InputError(problem, fix="Scale them down, or split the cases between runs.")
        return f"data:image/{found.lastgroup};base64,{base64.b64encode(content).decode()}"


def _content(image: Any, folder: Path) -> bytes:
    if isinstance(image, dict):  # As Hugging Face's data sets and chat messages hold one.
        image = image.get("bytes") or image.get("path") or image.get("url")
    if isinstance(image, Binary):
        return image.data
    if not isinstance(image, str) or "\0" in image:
        problem = f"expected an image, found {describe(image)}"
        raise InputError(problem, fix="Give a path, a data URL or Parquet bytes.")
    image = image.strip()
    if re.match(r"https?://", image, re.IGNORECASE):
        problem = f"{quoted(image)} is an address, and a run fetches nothing"
        raise InputError(problem, fix="Download the image, and give its path.")
    is_bare = image.startswith(_BARE_BASE64) and not os.path.lexists(folder / image)
    if is_bare or image[:5].lower() == "data:":
        try:
            return base64.b64decode("".join(image.rpartition(",")[2].split()), validate=True)
        except (binascii.Error, ValueError):
            fix = "Write it as data:image/png;base64,..."
            raise InputError("the image is not valid base64", fix=fix) from None
    if not os.path.lexists(folder / image):
        image = image.replace("\\", "/")  # A table that was made on Windows.
    require_file(folder, image, "")
    with open_binary(folder / image) as file:
        return file.read(MAX_IMAGE_BYTES + 1)
