"""The shipped examples, one in each folder here, and copying one out for `fairsweep init`."""

from pathlib import Path

from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_definitions.mistakes import unknown

EXAMPLES = ("help-centre", "judged")
DEFINITION_FILE = "benchmark.yaml"


def copy_example(name: str, folder: Path) -> list[Path]:
    """Write the example's files into the folder, or none of them if any is already there."""
    if name not in EXAMPLES:
        raise unknown("example", name, EXAMPLES, "--example")
    sources = sorted(file for file in (Path(__file__).parent / name).iterdir() if file.is_file())
    targets = [folder / source.name for source in sources]
    try:
        for target in targets:
            if target.exists() or target.is_symlink():
                problem = "this file exists, and nothing was written"
                raise InputError(
                    problem, file=target, fix="Name a new folder: `fairsweep init DIR`."
                )
        folder.mkdir(parents=True, exist_ok=True)
        for source, target in zip(sources, targets, strict=True):
            with target.open("xb") as file:
                file.write(source.read_bytes())
    except (FileExistsError, NotADirectoryError):
        raise InputError("this is not a folder", file=folder, fix="Name a folder.") from None
    except OSError as error:
        problem = f"cannot write to {folder}: {error.strerror}"
        raise SetupError(problem, fix="Name a folder that you can write to.") from None
    return targets
