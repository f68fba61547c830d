"""The base of every record of settings, and its one-line error messages."""

from collections.abc import Mapping
from types import UnionType
from typing import Any, Self, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from ecogym.errors import InputError, suggest

OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)
"""Annotates a tuple, so that a lone value may stand for a list of one."""


def setting(default: Any, description: str, **limits: Any) -> Any:
    """Declare a setting, in a subclass of `Settings`.

    Args:
        default: Its value where none is given.
        description: One line, with its unit.
        **limits: Pydantic's `ge`, `gt`, `le` and `lt`.

    Returns:
        A field, to assign to an annotated name.
    """
    return Field(default, description=description, **limits)


class Settings(BaseModel):
    """Named, documented and checked values. Subclass it, and declare each value with `setting`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _numbers_are_unambiguous(cls, value: Any, info: Any) -> Any:
        declared = cls.model_fields[info.field_name].annotation
        wanted = get_args(declared) if get_origin(declared) in (Union, UnionType) else [declared]
        if isinstance(value, bool) and bool not in wanted and (int in wanted or float in wanted):
            raise ValueError("must be a number")
        is_whole = int in wanted and float not in wanted and str not in wanted
        if is_whole and isinstance(value, float | str) and "." in str(value):  # 1.000 is a thousand to many
            raise ValueError("must be a whole number, written with no point")
        return value

    def __hash__(self) -> int:
        return hash(repr(vars(self)))  # pydantic's own fails on a list

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        """Check `values`, or raise an `InputError` that names the first bad one as `prefix` + its key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
        if not problem["loc"]:
            raise InputError(prefix + reason)
        key = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            raise InputError(f"unknown setting {prefix + key!r}; {suggest(key, cls.model_fields)}")
        raise InputError(f"{prefix}{key} = {values.get(key)!r}: {reason}")


def refuse_if_lost(name: str, value: float, beside: float, what: str) -> None:
    """For a validator. Added to or compared with float32s as large as `beside`, a tiny value is rounded away."""
    if 0 < abs(value) < (least := beside * 2**-19):  # at least 16 steps of float32, so it is right to 3%
        raise ValueError(f"{name} = {value:g}: float32 cannot honour less than {least:.2g} beside {what}")
