"""The base of everything that a user sets: checked, frozen, and the same as its JSON."""

import hashlib
import json
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from mfwm.errors import InputError

DEFAULT_SEED = 1
MAX_SEED = 2**31 - 1000  # Stan's seeds are 32-bit, and retries count on from the one given


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, **values: Any) -> Self:
        """As the constructor, with a message for users if a value is wrong."""
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            name = ".".join(map(str, first["loc"]))
            raise InputError(f"{name} can't be {first['input']!r}: {first['msg']}.") from None

    def but(self, **changes: Any) -> Self:
        return self.checked(**{**dict(self), **changes})


def digest_of(*parts: object) -> str:
    """A name for JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
