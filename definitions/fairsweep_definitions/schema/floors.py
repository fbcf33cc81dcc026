"""Chance floors: what an arm that understood nothing would score."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.files.cells import structure_in
from fairsweep_definitions.files.paths import metadata_at

FROM_CASE = "$case.metadata."
LARGEST_INPUT = 10**9
LEAST_CONTROL_RATE = 0.1
CONTROL_PERCENTILE = 0.999

# A floor this small is 0 as a float, so a longer product would change nothing.
_LOG_OF_NOTHING = -750.0
_LONGEST_ORDERING = 200


def _whole_or_from_case(value: Any) -> Any:
    if type(value) is int and 0 <= value <= LARGEST_INPUT:
        return value
    if isinstance(value, str) and value.startswith(FROM_CASE) and value != FROM_CASE:
        return value
    raise ValueError(
        f"a floor's input is a whole number from 0 to {LARGEST_INPUT:,} or {FROM_CASE}KEY,"
        f" not {value!r}; nothing from an answer or a result can set its own bar"
    )


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("this cannot be blank")
    return text


Input = Annotated[int | str, BeforeValidator(_whole_or_from_case)]
Prose = Annotated[str, AfterValidator(_not_blank)]


class _NeedsCaseError(Exception):
    """An input comes from a case, and none is at hand."""


def _read(value: int | str, case: Case | None) -> int:
    if isinstance(value, int):
        return value
    if case is None:
        raise _NeedsCaseError
    key = value.removeprefix(FROM_CASE)
    found = metadata_at(case.metadata, key)
    if found is None:
        raise ValueError(f"it has no metadata {key!r}")
    # Tables hold numbers as text, and spreadsheets as floats.
    digits = str(found).strip().removesuffix(".0")
    if not digits.isdecimal() or int(digits) > LARGEST_INPUT:
        raise ValueError(f"its metadata {key!r} is {found!r}, which is not a whole number")
    return int(digits)


def _chance_among(options: int | str, case: Case | None) -> float:
    """The share of the options that are right. A case can list them, or give their count."""
    if case is None:
        raise _NeedsCaseError
    listed = isinstance(options, str) and metadata_at(
        case.metadata, options.removeprefix(FROM_CASE)
    )
    listed = structure_in(listed)
    if isinstance(listed, dict) and isinstance(listed.get("label"), list):
        listed = listed["label"]
    count = len(listed) if isinstance(listed, list | dict) else _read(options, case)
    if count < 2:
        raise ValueError(f"any_option needs 2 or more options, not {count}")
    return min(max(len(set(case.golds)), 1) / count, 1)


@lru_cache(maxsize=4096)
def _chance_of_no_hit(pool: int, marked: int, draws: int) -> float:
    """C(pool - marked, draws) / C(pool, draws), without the huge integers."""
    if pool < 1 or marked > pool or draws > pool:
        raise ValueError(f"a pool of {pool} cannot hold {marked} items and give {draws} draws")
    if marked + draws > pool:
        return 0.0
    fewer, more = sorted((marked, draws))
    log_chance = 0.0
    for taken in range(fewer):
        log_chance += math.log1p(-more / (pool - taken))
        if log_chance < _LOG_OF_NOTHING:
            break
    return math.exp(log_chance)


class _Derivation(BaseModel):
    model_config = ConfigDict(extra="forbid")


class AtLeastOne(_Derivation):
    """Blind draws find a favourable item. `source` says where `draws` comes from."""

    pool: Input
    favourable: Input
    draws: Input
    source: Prose

    def chance(self, case: Case | None) -> float:
        inputs = (_read(value, case) for value in (self.pool, self.favourable, self.draws))
        return 1 - _chance_of_no_hit(*inputs)

    def describe(self) -> str:
        return (
            f"{self.draws} blind draws from {self.pool} find one of {self.favourable}"
            f" ({self.source})"
        )


class AvoidsAll(_Derivation):
    """Blind draws miss every forbidden item. `source` says where `draws` comes from."""

    pool: Input
    forbidden: Input
    draws: Input
    source: Prose

    def chance(self, case: Case | None) -> float:
        inputs = (_read(value, case) for value in (self.pool, self.forbidden, self.draws))
        return _chance_of_no_hit(*inputs)

    def describe(self) -> str:
        return (
            f"{self.draws} blind draws from {self.pool} miss all of {self.forbidden}"
            f" ({self.source})"
        )


class PriorRate(_Derivation):
    """The share of positives that was known before the run."""

    positives: Input
    total: Input

    def chance(self, case: Case | None) -> float:
        positives, total = _read(self.positives, case), _read(self.total, case)
        if total < 1 or positives > total:
            raise ValueError(f"{positives} positives in a total of {total} is not a rate")
        return positives / total

    def describe(self) -> str:
        return f"a prior rate of {self.positives} in {self.total}"


class Floor(_Derivation):
    """One derivation of what chance would score, or the reason why there is none."""

    _EXAMPLES: ClassVar[str] = "{uniform_choice: 4} or {not_derivable: REASON}"

    uniform_choice: Input | None = Field(default=None, description="One guess among this many.")
    any_option: Input | None = Field(
        default=None, description="The same, when several options can be right."
    )
    at_least_one: AtLeastOne | None = Field(
        default=None,
        description="`{pool, favourable, draws, source}`: blind draws find a favourable item.",
    )
    avoids_all: AvoidsAll | None = Field(
        default=None,
        description="`{pool, forbidden, draws, source}`: they miss every forbidden item.",
    )
    prior_rate: PriorRate | None = Field(
        default=None, description="`{positives, total}`: a rate known beforehand."
    )
    ordering: Input | None = Field(
        default=None, description="A guess at the order of this many items."
    )
    all_of: list["Floor"] | None = Field(default=None, description="The product of these floors.")
    control: Prose | None = Field(default=None, description="What this control scores.")
    not_derivable: Prose | None = Field(
        default=None, description="The reason why there is no floor."
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_bare_values(cls, value: Any) -> Any:
        if isinstance(value, int | float | str):
            raise ValueError(f"a floor is a derivation, never a bare value: write {cls._EXAMPLES}")
        return value

    @model_validator(mode="after")
    def _check_derivation(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError(f"a floor has exactly one kind, such as {self._EXAMPLES}")
        if self.all_of is not None and not (self.all_of and all(f.derived for f in self.all_of)):
            raise ValueError("all_of needs one or more floors, and no control or not_derivable")
        if self.derived:
            with suppress(_NeedsCaseError):
                self._derive(None)
        return self

    @property
    def derived(self) -> bool:
        """Whether it follows from the cases alone."""
        return self.control is None and self.not_derivable is None

    def chance(self, case: Case) -> float | None:
        """This case's floor, or None when it is not derived from the case."""
        if not self.derived:
            return None
        try:
            return self._derive(case)
        except ValueError as error:
            raise ValueError(f"case {case.id!r} has no floor: {error}") from None

    def validate_for(self, cases: Iterable[Case]) -> None:
        """Raise ValueError, naming the case, unless each of these cases has a floor."""
        for case in cases:
            self.chance(case)

    def describe(self) -> str:
        if self.uniform_choice is not None:
            return f"a blind choice among {self.uniform_choice}"
        if self.any_option is not None:
            return f"a blind choice among the options ({self.any_option})"
        if self.ordering is not None:
            return f"a blind ordering of {self.ordering} items"
        if derivation := self.at_least_one or self.avoids_all or self.prior_rate:
            return derivation.describe()
        if self.all_of is not None:
            return " and ".join(floor.describe() for floor in self.all_of)
        if self.control is not None:
            return f"the upper end of the interval of the control {self.control}"
        return f"not derivable: {self.not_derivable}"

    def _derive(self, case: Case | None) -> float:
        if self.uniform_choice is not None:
            options = _read(self.uniform_choice, case)
            if options < 2:
                raise ValueError(f"uniform_choice needs 2 or more options, not {options}")
            return 1 / options
        if self.any_option is not None:
            return _chance_among(self.any_option, case)
        if self.ordering is not None:
            items = _read(self.ordering, case)
            if items < 1:
                raise ValueError("ordering needs 1 or more items")
            return 1 / math.factorial(min(items, _LONGEST_ORDERING))
        if derivation := self.at_least_one or self.avoids_all or self.prior_rate:
            return derivation.chance(case)
        return math.prod(floor._derive(case) for floor in self.all_of or ())


def gold_of(case: Case) -> str | None:
    """The case's gold, in a form that is equal wherever one answer would serve for both."""
    if case.expected is not None:
        return "\n".join(sorted({gold.strip().casefold() for gold in case.golds}))
    return None if case.expected_tools is None else repr(case.expected_tools)


def luckiest_rate(count: int, chance: float, golds: Iterable[str | None] = ()) -> float:
    """The 99.9th percentile of a guesser's pass rate on `count` cases, and at least 0.1.

    Where floors vary, `chance` is their mean: the binomial's tail is the heavier one.
    A shuffle gives its `golds`, since it can do as well as always giving the commonest one.
    """
    repeats = Counter(gold for gold in golds if gold is not None)
    if repeats:
        chance = max(chance, max(repeats.values()) / count)
    if count == 0 or chance <= 0:
        return LEAST_CONTROL_RATE
    if chance >= 1:
        return 1.0
    tail = 0.0
    for passes in range(count, 0, -1):
        misses = count - passes
        ways = math.lgamma(count + 1) - math.lgamma(passes + 1) - math.lgamma(misses + 1)
        tail += math.exp(ways + passes * math.log(chance) + misses * math.log1p(-chance))
        # The margin keeps rounding from deciding a tail of exactly one in a thousand.
        if tail > 1 - CONTROL_PERCENTILE + 1e-12:
            return max(passes / count, LEAST_CONTROL_RATE)
    return LEAST_CONTROL_RATE


def default_control_rate(
    floor: Floor | None,
    cases: Sequence[Case],
    shuffle: bool,
    gold: Callable[[Case], str | None] = gold_of,
) -> float:
    """The most that a `must: fail` control with no `rate` may pass of these cases."""
    chances = [floor.chance(case) or 0.0 for case in cases] if floor else []
    chance = math.fsum(chances) / len(chances) if chances else 0.0
    return luckiest_rate(len(cases), chance, map(gold, cases) if shuffle else ())
