"""Whether files can join a stored data set."""

from mfwm.errors import listed
from mfwm.reading.assemble import Reading
from mfwm.reading.files import File
from mfwm.store.datasets import Entry


def cannot_join(target: Entry, reading: Reading) -> str:
    before = target.stored()
    if lost := set(before.participants) - set(reading.data.participants):
        return (
            f"Read this way, {target.label} would lose {listed(sorted(lost))}. Save these files as a new "
            "data set."
        )
    if len(reading.data.trials) <= len(before.trials):
        return f"Read by its layout, these files add no trials to {target.label}."
    return ""


def files_together(old: list[File], new: list[File]) -> list[File]:
    have = {file.content for file in old}  # a lab may well drop in its whole folder again
    return [*old, *(file for file in new if file.content not in have)]
