import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]


def imported_names(folder):
    for file in folder.rglob("*.py"):
        if "examples" in file.parts:
            continue
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_library_that_the_product_imports_is_declared():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project = settings["project"]
    extras = [each for name, each in project["optional-dependencies"].items() if name != "dev"]
    declared = {
        canonicalize_name(Requirement(line).name)
        for lines in (project["dependencies"], *extras)
        for line in lines
    }
    packages = [
        ROOT / path for path in settings["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    ]
    imported = {name for package in packages for name in imported_names(package)}
    imported -= {*sys.stdlib_module_names, *(package.name for package in packages)}
    offered_by = packages_distributions()
    assert {
        name
        for name in imported
        if declared.isdisjoint(map(canonicalize_name, offered_by.get(name, [name])))
    } == set()
