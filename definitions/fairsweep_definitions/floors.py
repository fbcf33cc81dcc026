"""Chance floors: what an arm that understood nothing would score."""

from pydantic import BaseModel, ConfigDict

from fairsweep_definitions.cases import Case


class Floor(BaseModel):
    model_config = ConfigDict(extra="allow")

    control: str | None = None
    not_derivable: str | None = None

    def chance(self, case: Case) -> float | None:
        """This case's floor, or None when it is not derived from the case."""
        raise NotImplementedError
