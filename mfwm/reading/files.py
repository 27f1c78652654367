"""Collects files from paths, uploads and archives, within the size limits."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from mfwm.errors import InputError

MAX_BYTES = 1_000_000_000  # unpacked, all files together
MAX_FILES = 30_000
MAX_NESTING = 3
TEXT = {"", ".csv", ".tsv", ".txt", ".dat", ".tab", ".psv"}
WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
JSON = {".json", ".jsonl"}
MATLAB, R, SPSS = {".mat"}, {".rds", ".rdata", ".rda"}, {".sav", ".zsav"}
PROGRAMS = MATLAB | R | SPSS
TABLES = TEXT | WORKBOOKS | JSON | PROGRAMS
ARCHIVES = {".zip", ".gz"}


@dataclass(frozen=True)
class File:
    name: str  # with its folders, for messages and layouts; never used as a path on disk
    content: bytes

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()


def natural_order(text: str) -> list[tuple[int, str]]:
    """A sort key that puts 2 before 10."""
    return [
        (len(part.lstrip("0")), part) if part.isdecimal() else (0, part) for part in re.split(r"(\d+)", text)
    ]


def is_clutter(name: str) -> bool:
    """Hidden files, macOS resource forks and Office lock files."""
    return any(part.startswith((".", "~$")) or part == "__MACOSX" for part in PurePosixPath(name).parts)


class Allowance:
    """Counts files and bytes before they are read, so that too much is refused quickly."""

    def __init__(self) -> None:
        self.files, self.size = 0, 0

    def spend(self, name: str, size: int, files: int = 1) -> None:
        self.files, self.size = self.files + files, self.size + size
        if self.size > MAX_BYTES or self.files > MAX_FILES:
            raise InputError(
                f"{name}: this passes the limit of {MAX_FILES:,} files and {MAX_BYTES / 1e9:g} GB unpacked "
                "for one data set. Leave out what holds no trials, or split the study."
            )

    def read_whole(self, name: str, stream: IO[bytes] | gzip.GzipFile) -> bytes:
        """Decompresses. It is measured first, because the size that a file states can't be trusted."""
        while chunk := stream.read(1 << 24):
            self.spend(name, len(chunk), files=0)
        stream.seek(0)
        return stream.read()


def _may_hold_a_table(path: Path) -> bool:
    """By its extension, or else by starting like text. Scans, pictures and videos are never loaded."""
    zipped = path.suffix.lower() == ".gz"
    if Path(path.stem if zipped else path.name).suffix.lower() in TABLES | ARCHIVES:
        return True
    try:
        with gzip.open(path) if zipped else path.open("rb") as stream:
            start = stream.read(1024)
    except (OSError, EOFError, zlib.error):
        return False
    return b"\0" not in start or start.startswith((b"\xff\xfe", b"\xfe\xff"))


def from_paths(paths: Iterable[Path]) -> list[File]:
    """Files and the contents of folders. Those of a kind that holds no table are named but not read."""
    allowance, found = Allowance(), []
    try:
        for path in paths:
            root = path.absolute()
            if not root.exists():
                raise InputError(f"{path}: there is no such file or folder.")
            folder = (root if root.is_dir() else root.parent).resolve().name.lstrip(".")
            for file in root.rglob("*") if root.is_dir() else [root]:
                name = PurePosixPath(
                    folder, (file.relative_to(root) if root.is_dir() else Path(file.name)).as_posix()
                )
                if not file.is_dir() and not is_clutter(str(name.parent)):
                    wanted = _may_hold_a_table(file)
                    allowance.spend(str(name), file.stat().st_size if wanted else 0)
                    found.append((str(name), file if wanted else None))
        return [File(name, file.read_bytes() if file else b"") for name, file in found]
    except OSError as error:
        raise InputError(f"{error.filename}: it can't be read ({error.strerror}).") from None


def unpack(files: Iterable[File], allowance: Allowance) -> list[File]:
    """With zips and gzips opened, in an order that doesn't depend on how the files arrived."""
    unpacked = [inner for file in files for inner in _unpack(file, allowance, 0)]
    return sorted(unpacked, key=lambda file: natural_order(file.name))


def _unpack(file: File, allowance: Allowance, depth: int) -> Iterator[File]:
    if depth == 0:
        allowance.spend(file.name, len(file.content))
    if is_clutter(file.name):
        yield file
        return
    if file.suffix in ARCHIVES and depth == MAX_NESTING:
        raise InputError(f"{file.name}: archives are nested more than {MAX_NESTING} deep. Unpack them first.")
    stem = file.name[: -len(file.suffix)]
    try:
        if file.suffix == ".gz":
            content = allowance.read_whole(file.name, gzip.GzipFile(fileobj=io.BytesIO(file.content)))
            yield from _unpack(File(stem, content), allowance, depth + 1)
        elif file.suffix in {".zip", *WORKBOOKS} - {".xls"}:
            archive = zipfile.ZipFile(io.BytesIO(file.content))
            members = [member for member in archive.infolist() if not member.is_dir()]
            size = sum(member.file_size for member in members)
            allowance.spend(file.name, size, files=len(members) if file.suffix == ".zip" else 0)
            if file.suffix != ".zip":
                yield file
                return
            for member in members:
                parts = [part for part in re.split(r"[/\\]", member.filename) if part not in ("", ".", "..")]
                yield from _unpack(File("/".join([stem, *parts]), archive.read(member)), allowance, depth + 1)
        else:
            yield file
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise InputError(
            f"{file.name}: it can't be unpacked, so it is damaged, encrypted or not a {file.suffix} "
            "file. Save it again without a password, or leave it out."
        ) from None
