"""The base of every part of the result document, and the list of cases that many hold."""

from pydantic import BaseModel, ConfigDict, Field


class Row(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, json_schema_serialization_defaults_required=True)


class BenchmarkPart(Row):
    benchmark: str | None = Field(
        default=None, description="A suite's member, or the run's own name. None spans a suite."
    )


class CaseList(Row):
    """How many cases there are, and the ids of the first few."""

    count: int = 0
    ids: list[str] = Field(default_factory=list)
