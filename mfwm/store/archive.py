"""The one stored form: a zip of a JSON manifest, Parquet tables and plain files.

It appears whole or not at all, its checksums show damage, and nothing in it is executed or unpacked to disk.
"""

import io
import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from mfwm import paths
from mfwm.errors import InputError, MfwmError

FORMAT = 3  # of all that is stored; formats/ opens the earlier ones
MANIFEST = "manifest.json"
PARTIAL = ".partial"


class DamagedError(InputError):
    """A stored file that isn't what it should be."""


def to_bytes(kind: str, manifest: Mapping[str, Any], members: Mapping[str, pd.DataFrame | bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(MANIFEST, json.dumps({"format": FORMAT, "kind": kind, **manifest}, indent=1))
        for name, member in members.items():
            if isinstance(member, pd.DataFrame):
                archive.writestr(f"{name}.parquet", member.to_parquet(), zipfile.ZIP_STORED)
            else:
                archive.writestr(name, member)
    return buffer.getvalue()


@contextmanager
def disk_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MfwmError(
            f"Nothing could be saved in {path.parent} ({error.strerror}). What was stored before is "
            "unchanged. Free some disk, for instance on the Storage page, and try again."
        ) from error


def write_whole(path: Path, content: bytes) -> None:
    partial = path.with_name(f"{uuid.uuid4().hex}{PARTIAL}")
    with disk_errors(path):
        paths.make_private(path.parent)
        try:
            partial.touch(0o600)
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


class Archive:
    def __init__(self, zipped: zipfile.ZipFile) -> None:
        self.zip = zipped
        self.manifest: dict[str, Any] = json.loads(zipped.read(MANIFEST))

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(io.BytesIO(self.zip.read(f"{name}.parquet")))

    def files(self, folder: str) -> dict[str, bytes]:
        return {
            name.removeprefix(folder): self.zip.read(name)
            for name in self.zip.namelist()
            if name.startswith(folder)
        }


@contextmanager
def opened(
    source: Path | IO[bytes], kind: str, name: str, most_bytes: float = float("inf")
) -> Iterator[Archive]:
    """Whatever is missing or malformed, here or in the caller's block, is a DamagedError."""
    try:
        with zipfile.ZipFile(source) as zipped:
            if sum(member.file_size for member in zipped.infolist()) > most_bytes:
                raise InputError(f"{name} unpacks to more than the limit of {most_bytes / 1e9:g} GB.")
            archive = Archive(zipped)
            if is_newer(archive.manifest["format"]):
                raise InputError(
                    f"{name} was written by a newer mfwm (format {archive.manifest['format']}). "
                    "Upgrade to open it."
                )
            if archive.manifest["kind"] != kind:
                raise ValueError(f"it holds a {archive.manifest['kind']}")
            yield archive
    except FileNotFoundError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        pa.ArrowException,
        OSError,
        EOFError,
        RuntimeError,
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
    ) as error:
        raise DamagedError(f"{name} is damaged, or is not an mfwm {kind} ({str(error)[:200]}).") from error


def is_newer(written_as: int) -> bool:
    return written_as > FORMAT
