"""The base of everything that a user sets: checked, frozen, and the same as its JSON."""

import hashlib
import json
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from mfwm import labels
from mfwm.errors import InputError

DEFAULT_SEED = 1
MAX_SEED = 2**31 - 1000  # Stan's seeds are 32-bit, and retries count on from the one given


# What a value must be, for each of pydantic's kinds of error.
RULES = {
    "greater_than": "it must be more than {gt:,.10g}",
    "greater_than_equal": "it must be at least {ge:,.10g}",
    "less_than": "it must be less than {lt:,.10g}",
    "less_than_equal": "it must be at most {le:,.10g}",
    "too_short": "it needs at least {min_length}",
    "too_long": "it takes at most {max_length}",
    "string_too_long": "it takes at most {max_length} characters",
    "literal_error": "choose {expected}",
    "finite_number": "it must be a number",
    "float_parsing": "it must be a number",
    "float_type": "it must be a number",
    "int_from_float": "it must be a whole number",
    "int_parsing": "it must be a whole number",
    "int_type": "it must be a whole number",
    "bool_parsing": "it must be true or false",
    "string_type": "it must be text",
}


def explained(error: ValidationError) -> str:
    """The first thing that is wrong, as a sentence for users."""
    first = error.errors()[0]
    kind, given, context = first["type"], first["input"], first.get("ctx", {})
    if kind == "value_error":  # one of our own checks, which are already worded
        return str(context["error"])
    fields = [part for part in first["loc"] if isinstance(part, str) and part.isidentifier()]
    name = labels.setting(fields[-1]) if fields else "That value"
    if kind == "missing":
        return f"{name} is missing."
    if kind == "extra_forbidden":
        return f"There is no setting called {first['loc'][-1]!r}."
    rule = RULES[kind].format(**context) if kind in RULES else "it isn't of the right kind"
    shown = "empty" if given in (None, "", [], ()) else repr(given)[:80]
    return f"{name} can't be {shown}: {rule}."


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, **values: Any) -> Self:
        """As the constructor, with a message for users if a value is wrong."""
        try:
            return cls(**values)
        except ValidationError as error:
            raise InputError(explained(error)) from None

    def in_brief(self) -> dict[str, Any]:
        """As JSON, without what is at its default. A `kind` stays, since it says which class this is."""
        brief = self.model_dump(mode="json", exclude_defaults=True)
        for name, value in self:
            if name == "kind":
                brief[name] = value
            elif name in brief and isinstance(value, Settings):
                brief[name] = value.in_brief()
            elif name in brief and isinstance(value, tuple) and value and isinstance(value[0], Settings):
                brief[name] = [each.in_brief() for each in value]
        return brief

    def but(self, **changes: Any) -> Self:
        return self.checked(**{**dict(self), **changes})


def seed_choice(seed: int) -> list[str]:
    """In words, unless it is the default."""
    return [] if seed == DEFAULT_SEED else [f"seed {seed}"]


def digest_of(*parts: object) -> str:
    """A name for JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
