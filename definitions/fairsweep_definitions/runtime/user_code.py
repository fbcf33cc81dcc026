"""Importing users' functions from a definition's folder, and identifying the code behind them."""

import ast
import hashlib
import importlib
import inspect
import marshal
import os
import sys
import threading
from collections.abc import Callable, Iterable
from functools import lru_cache, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted, suggest
from fairsweep_definitions.runtime.files_read import changes_seen, noting_reads

# `sys.modules` and `sys.path` belong to the process, so what is known about them does too.
_lock = threading.RLock()
_digests: dict[Path, tuple[str, int]] = {}
_imported: dict[str, Path] = {}
_added_to_path: set[str] = set()


def reference_to(function: Callable[..., Any]) -> str:
    """The `module:name` under which a function can be found again."""
    module, name = getattr(function, "__module__", ""), getattr(function, "__qualname__", "<>")
    # Its module can have been imported afresh since the caller took the function from it.
    at_home = getattr(function, "__globals__", {}).get(name)
    if "<" in name or function not in (_attribute(sys.modules.get(module), name), at_home):
        raise InputError(
            "a lambda, method or nested function has no name that a run can store",
            fix="Define the function at the top level of a module.",
        )
    return f"{module}:{name}"


def load_function(reference: str, folder: Path) -> Callable[..., Any]:
    """The function that `module:name` names, as its source reads now.

    Each call reads the source files, so callers keep the result.
    """
    module_name, name = _split(reference)
    module = sys.modules["__main__"]
    if module_name != "__main__":
        with _lock:
            module = _import(module_name, Path(folder).resolve())
    function: object = _attribute(module, name)
    if function is None:
        functions = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        fix = suggest(name, functions)
        if module_name == "__main__":
            fix = "Move it to a module of its own: other processes cannot see a script's functions."
        raise InputError(f"module {quoted(module_name)} has no {quoted(name)}", fix=fix)
    if not callable(function):
        raise InputError(f"{quoted(reference)} is not a function", fix="Name a function.")
    return function


def keep_importable(folders: Iterable[Path]) -> None:
    """Functions from several folders are to run here, and may import more when they are called."""
    with _lock:
        missing = dict.fromkeys(str(folder.resolve()) for folder in folders)
        missing = {folder: None for folder in missing if folder not in sys.path}
        sys.path.extend(missing)
        _added_to_path.update(missing)


def code_of(reference: str, folder: Path) -> dict[str, str]:
    """A digest for the function's file, and each under `folder` that it imports at any depth."""
    module_name, _ = _split(reference)
    folder = Path(folder).resolve()
    files = _local_modules(module_name, folder).values()
    code = {file.relative_to(folder).as_posix(): digest_file(file) for file in sorted(files)}
    if module_name == "__main__" and not code:
        # A notebook has no file, so the function itself stands for it.
        code[reference] = _digest_function(load_function(reference, folder))
    return code


def digest_file(path: Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:20]


def _digest_function(function: Callable[..., Any]) -> str:
    try:
        content = inspect.getsource(function).encode()
    except (OSError, TypeError):
        content = marshal.dumps(getattr(function, "__code__", None), 2)
    return hashlib.sha256(content).hexdigest()[:20]


def _split(reference: str) -> tuple[str, str]:
    module, _, name = reference.partition(":")
    module = module.removesuffix(".py").removeprefix("./").replace("/", ".")
    if not all(module.split(".")) or not all(part.isidentifier() for part in name.split(".")):
        raise InputError(
            f"{quoted(reference)} does not name a function",
            fix='Write "module:name", such as "agent:answer" for `answer` in agent.py.',
        )
    return module, name


def _attribute(module: ModuleType | None, name: str) -> Any:
    return reduce(lambda owner, part: getattr(owner, part, None), name.split("."), module)


def _import(name: str, folder: Path) -> ModuleType:
    local = _local_modules(name, folder)
    _enter(folder)
    _forget_if_stale(local)
    fresh = {module: folder for module in _with_packages(local) if module not in sys.modules}
    _imported.update(fresh)
    importlib.invalidate_caches()
    # Cached bytecode is trusted by size and whole seconds, so it can hide a quick edit.
    previous, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with noting_reads():
            return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise _import_error(name, folder, error) from error
    finally:
        sys.dont_write_bytecode = previous


def _import_error(name: str, folder: Path, error: BaseException) -> InputError:
    if isinstance(error, ModuleNotFoundError) and error.name in _with_packages([name]):
        return InputError(
            f"there is no module {quoted(name)} in {folder}",
            fix=f"Put {name.replace('.', '/')}.py there, or install the package that holds it.",
        )
    return InputError(
        f"importing {quoted(name)} raised {type(error).__name__}: {error}",
        fix=f'Run `python -c "import {name}"` in {folder} to see where.',
    )


def _enter(folder: Path) -> None:
    """Put the folder first on the path, and take away what was loaded from any other."""
    for name in [name for name, source in _imported.items() if source != folder]:
        del _imported[name]
        sys.modules.pop(name, None)
    sys.path[:] = [entry for entry in sys.path if entry not in _added_to_path]
    _added_to_path.clear()
    if str(folder) not in sys.path:
        _added_to_path.add(str(folder))
    if sys.path[:1] != [str(folder)]:
        sys.path.insert(0, str(folder))


def _forget_if_stale(local: dict[str, Path]) -> None:
    """Drop all of these modules if any has changed, since they hold each other's names.

    A change to a file that users' code has read counts too, as any of them can hold its content.
    """
    stale, changes = False, changes_seen()
    for name, file in local.items():
        digest = (digest_file(file), changes)
        module = sys.modules.get(name)
        elsewhere = module is not None and _file_of(module) != file.resolve()
        if elsewhere and name.partition(".")[0] in sys.stdlib_module_names:
            raise InputError(
                f"{file.name} has the name of a module in Python's standard library",
                fix="Rename the file.",
            )
        stale = stale or elsewhere or _digests.get(file, digest) != digest
        _digests[file] = digest
    if stale:
        for name in _with_packages(local):
            sys.modules.pop(name, None)


def _file_of(module: ModuleType) -> Path | None:
    file = getattr(module, "__file__", None)
    return Path(file).resolve() if file else None


def _with_packages(names: Iterable[str]) -> set[str]:
    """The module names, and those of the packages above them."""
    split = [name.split(".") for name in names]
    return {".".join(parts[: end + 1]) for parts in split for end in range(len(parts))}


def _local_modules(start: str, folder: Path) -> dict[str, Path]:
    """The file of each module under `folder` that `start` imports, in a function's body too."""
    found: dict[str, Path] = {}
    seen: set[str] = set()
    waiting = _with_packages([start])
    while waiting:
        name = waiting.pop()
        seen.add(name)
        file = _find(name, folder)
        if file is None:
            continue
        found[name] = file
        package = name if file.name == "__init__.py" else name.rpartition(".")[0]
        waiting |= _with_packages(_imports(file.read_bytes(), package)) - seen
    return found


def _find(name: str, folder: Path) -> Path | None:
    if name == "__main__":
        script = _file_of(sys.modules[name])
        return script if script and script.is_file() and script.is_relative_to(folder) else None
    base = folder.joinpath(*name.split("."))
    candidates = (base / "__init__.py", base.with_name(f"{base.name}.py"))
    # Path.is_file raises for a name that is too long.
    return next(filter(os.path.isfile, candidates), None)


@lru_cache(maxsize=512)
def _imports(source: bytes, package: str) -> frozenset[str]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return frozenset()  # Importing it reports the mistake.
    names: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.split(".")
            above = above[: len(above) + 1 - node.level] if node.level else []
            for alias in node.names:
                names.add(".".join(filter(None, [*above, node.module, alias.name])))
    return frozenset(names - {"__main__"})
