"""Where a definition's cases and recorded answers come from."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    Discriminator,
    Field,
    Tag,
)

from fairsweep_definitions.data.values import Text
from fairsweep_definitions.schema.fields import (
    Names,
    PathText,
    ReadPath,
    Settings,
    Values,
    about,
)


class RowFile(Settings):
    """A file of rows, or several, whose columns have names of their own."""

    path: Annotated[str | list[PathText], ReadPath] = Field(
        description="A file, a glob pattern or a list of them. Files are read by name, 2 before 10."
    )
    fields: dict[str, Text] = about("For a field, its column or a dotted path into one.", dict)
    sheet: Text | None = about("The sheet of an xlsx file. Default: the one with such rows.")
    where: dict[Text, Values] = about(
        "Keeps rows whose column has, or lists, one of these values. `null` matches a missing one.",
        dict,
    )
    columns: Names = about("The names of the columns, for a table that has no header.", list)
    rows: Text | None = about(
        "A dotted path to nested rows, which also get the keys of the records around them."
    )
    quoted: bool | None = about("Whether quotes enclose a table's cells. Default: from the file.")


class Join(Settings):
    """A second file, with more columns for each case."""

    path: Annotated[str | list[PathText], ReadPath] = Field(description="As the cases' `path`.")
    key: Text = about("The column, or dotted path, that has the same value in both files.", "id")


class CaseFile(RowFile):
    """The file or files that hold the cases."""

    distractors: Names = about(
        "Columns of wrong answers. They are mixed with the right one into `metadata.options`, and"
        " `expected` becomes its letter.",
        list,
    )
    join: Join | None = about(
        "`{path, key}` adds the columns of the one row in that file with the same `key` (default"
        " `id`)."
    )
    expected_lists: Literal["any", "whole"] | None = about(
        "Whether `any` item of a list under `expected` is right, or only the `whole` list."
    )


class HarborTasks(Settings):
    """Tasks in Harbor's format, each of which is a case."""

    harbor: PathText = Field(description="A folder of task folders, or one task's folder.")
    where: dict[Text, Values] = about("Keeps tasks with one of these values under each key.", dict)


def _form_of_cases(value: Any) -> str:
    has_tasks = isinstance(value, HarborTasks) or (isinstance(value, Mapping) and "harbor" in value)
    return "of tasks" if has_tasks else "of rows"


# Told apart first, so that a mistake in one form is not explained as a mistake in the other.
Cases = Annotated[
    Annotated[str | CaseFile | list[Any], Tag("of rows")] | Annotated[HarborTasks, Tag("of tasks")],
    Discriminator(_form_of_cases),
]
