"""Parses JSON without holding all of a long list, which as Python's objects takes ten times its size."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mfwm.reading.limits import UnreadableError

LONG = 2_000_000  # bytes; a shorter value is parsed whole
NEXT = re.compile(r"[^\s,:]")  # the start of a value, or the end of a list or object
SKIPPING = json.JSONDecoder(object_pairs_hook=lambda _: None)  # finds a value's end, and keeps little


@dataclass(frozen=True)
class LongList:
    """A list whose items are parsed as they are asked for."""

    content: bytes
    items: list[Any]  # a slice of `content`, or a long value

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, place: int) -> Any:
        item = self.items[place]
        return json.loads(self.content[item]) if isinstance(item, slice) else item

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))


def json_values(content: bytes) -> LongList:
    """The values of a UTF-8 file, which may have several, one after another."""
    text = content.decode("latin-1")  # a letter for each byte, so that places are the same in both
    start = len(codecs.BOM_UTF8) if content.startswith(codecs.BOM_UTF8) else 0
    try:
        return _items(content, text, start, len(text))
    except json.JSONDecodeError as error:
        raise UnreadableError(
            f"line {error.lineno:,}, character {error.colno:,}: the JSON is broken there or cut short"
        ) from None


def _items(content: bytes, text: str, position: int, stop: int) -> LongList:
    """The values between two places. An object's keys count as values."""
    items: list[Any] = []
    while found := NEXT.search(text, position, stop):
        start = found.start()
        position = SKIPPING.raw_decode(text, start)[1]
        if position - start < LONG or text[start] not in "[{":
            items.append(slice(start, position))
        elif text[start] == "[":
            items.append(_items(content, text, start + 1, position - 1))
        else:
            keys_and_values = iter(_items(content, text, start + 1, position - 1))
            items.append(dict(zip(keys_and_values, keys_and_values, strict=True)))
    return LongList(content, items)
