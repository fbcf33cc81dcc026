"""The shipped examples, one in each folder here, and copying one out for `fairsweep init`."""

from pathlib import Path

from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_definitions.errors.mistakes import unknown
from fairsweep_definitions.runtime.folders import entries

EXAMPLES = ("help-centre", "judged", "support", "coding", "terminal")
DEFINITION_FILE = "benchmark.yaml"


def copy_example(name: str, folder: Path) -> list[Path]:
    """Write the example's files into the folder, or none of them if any is already there."""
    if name not in EXAMPLES:
        raise unknown("example", name, EXAMPLES, "--example")
    example = Path(__file__).parent / name
    names = [each.path for each in entries(example, ["__pycache__"]) if each.kind == "file"]
    sources, targets = ([place / name for name in names] for place in (example, folder))
    try:
        for target in targets:
            if target.exists() or target.is_symlink():
                problem = "this file exists, and nothing was written"
                raise InputError(
                    problem, file=target, fix="Name a new folder: `fairsweep init DIR`."
                )
        for source, target in zip(sources, targets, strict=True):
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("xb") as file:
                file.write(source.read_bytes())
    except (FileExistsError, NotADirectoryError):
        raise InputError("this is not a folder", file=folder, fix="Name a folder.") from None
    except OSError as error:
        problem = f"cannot write to {folder}: {error.strerror}"
        raise SetupError(problem, fix="Name a folder that you can write to.") from None
    return targets
