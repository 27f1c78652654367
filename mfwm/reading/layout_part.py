"""What the sections of a layout have in common."""

from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict

from mfwm.settings import Settings


def _as_texts(value: Any) -> Any:
    """One value may stand for a list of one, and -1 for "-1"."""
    return [str(item) for item in (value if isinstance(value, list | tuple) else [value])]


Texts = Annotated[list[str], BeforeValidator(_as_texts)]


class Part(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)
