"""The limits on input. Each is far above real use; past one, the input is refused by name."""

MEGABYTE = 1024 * 1024

MAX_CASE_BYTES = 16 * MEGABYTE
MAX_ANSWER_BYTES = 16 * MEGABYTE
MAX_REPLY_BYTES = 32 * MEGABYTE

# JSON, YAML, TOML and xlsx files are held whole. JSON Lines and CSV stream, and may be any size.
MAX_DOCUMENT_BYTES = 128 * MEGABYTE

# What an agent changed in its workspace.
MAX_CHANGED_BYTES = 8 * MEGABYTE
MAX_CHANGED_FILES = 2_000

MAX_NESTING = 64

# What the aliases of one YAML file may add to it, once they are written out.
MAX_ALIAS_VALUES = 2_000_000
MAX_ALIAS_BYTES = 128 * MEGABYTE

MAX_REGEX_SECONDS = 2.0
MAX_MATH_SECONDS = 5.0

MAX_TEMPLATE_SECONDS = 2.0

# A run holds all of its images in memory as it starts.
MAX_IMAGE_BYTES = 5 * MEGABYTE
MAX_IMAGES_IN_CASE = 20
MAX_ALL_IMAGE_BYTES = 1024 * MEGABYTE

MAX_ARMS = 1_000
MAX_SOURCE_FILES = 10_000
MAX_REPS = 10_000


def megabytes(size: int) -> str:
    return f"{size // MEGABYTE} MB"
