"""Turns a compressed file, an archive, a workbook or a Parquet file into text, for the file task.

For each text it writes a line of JSON with its name, format and size, and then its bytes. A fault
is a last line with the key "error".
"""

import bz2
import csv
import gzip
import io
import json
import lzma
import sys
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import IO, NamedTuple

DEEPEST = 4  # archives within archives


class Fault(Exception):
    pass


class Text(NamedTuple):
    name: str
    content: bytes
    format: str = "auto"


class Unpacker:
    def __init__(self, wanted: str, limit: int) -> None:
        """`wanted` is a path that may go on inside the file. `limit` is in bytes."""
        self.wanted, self.limit = PurePosixPath(wanted).parts, limit
        self.passed_over: list[str] = []

    def require_room(self, name: str, size: int) -> None:
        if size > self.limit:
            raise Fault(
                f"{name}: unpacked, it is larger than the limit of {self.limit >> 20} MiB; "
                "save a part of it"
            )

    def read(self, name: str, stream: IO[bytes] | io.BufferedIOBase) -> bytes:
        content = io.BytesIO()
        while block := stream.read(1 << 20):
            self.require_room(name, content.tell() + len(block))
            content.write(block)
        return content.getvalue()

    def is_wanted(self, name: str, outer: str) -> bool:
        """Its path and the wanted one agree as far as both go."""
        parts = PurePosixPath(name).parts
        own = len(PurePosixPath(outer).parts)
        if any(part.startswith((".", "__MACOSX")) for part in parts[own:]):
            return False
        pairs = zip(parts[own:], self.wanted[own:], strict=False)
        if all(part == glob or PurePosixPath(part).match(glob) for part, glob in pairs):
            return True
        self.passed_over.append(name)
        return False

    def texts(self, name: str, content: bytes, depth: int = 0) -> Iterator[Text]:
        if depth > DEEPEST:
            raise Fault(f"{name}: it is packed more than {DEEPEST} times over; unpack it")
        stream = io.BytesIO(content)
        parts: Iterable[tuple[str, bytes]] = ()
        if content.startswith(b"\x1f\x8b"):
            parts = [(name, self.read(name, gzip.GzipFile(fileobj=stream)))]
        elif content.startswith(b"BZh") and content[4:10] == b"1AY&SY":
            parts = [(name, self.read(name, bz2.BZ2File(stream)))]
        elif content.startswith(b"\xfd7zXZ"):
            with lzma.open(stream) as unpacked_stream:
                parts = [(name, self.read(name, unpacked_stream))]
        elif content.startswith(b"\x28\xb5\x2f\xfd"):
            import pyarrow

            parts = [(name, self.read(name, pyarrow.CompressedInputStream(stream, "zstd")))]
        elif content[257:262] == b"ustar" and content[262:263] in b"\0 " and b"\0" in content[:257]:
            parts = self.tar_members(name, stream)
        elif content.startswith((b"PK\3\4", b"PK\5\6")):
            archive = zipfile.ZipFile(stream)
            if "xl/workbook.xml" in archive.namelist():
                self.require_room(name, sum(member.file_size for member in archive.infolist()))
                yield from self.sheets(name, stream)
            else:
                parts = self.zip_members(name, archive)
        elif content.startswith((b"PAR1\x15", b"ARROW1\0", b"\xff\xff\xff\xff")):
            yield Text(name, self.table(name, content), "jsonl")
        elif content.startswith(b"\xd0\xcf\x11\xe0"):
            raise Fault(f"{name}: this is an old or a locked Excel file; save it as a plain .xlsx")
        else:
            yield Text(name, content)
        for inner, unpacked in parts:
            yield from self.texts(inner, unpacked, depth + 1)

    def zip_members(self, name: str, archive: zipfile.ZipFile) -> Iterator[tuple[str, bytes]]:
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            inner = str(PurePosixPath(f"{name}/{member.filename}"))
            if not member.is_dir() and self.is_wanted(inner, name):
                yield inner, self.read(inner, archive.open(member))

    def tar_members(self, name: str, stream: IO[bytes]) -> Iterator[tuple[str, bytes]]:
        with tarfile.open(fileobj=stream, mode="r:") as archive:
            for member in sorted(archive, key=lambda member: member.name):
                inner = str(PurePosixPath(f"{name}/{member.name}"))
                if member.isfile() and self.is_wanted(inner, name):
                    yield inner, self.read(inner, archive.extractfile(member) or io.BytesIO())

    def sheets(self, name: str, stream: IO[bytes]) -> Iterator[Text]:
        import openpyxl

        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        for sheet in book.worksheets:
            inner = f"{name}/{sheet.title}"
            is_named = len(self.wanted) > len(PurePosixPath(name).parts)
            if not self.is_wanted(inner, name) or not (is_named or sheet.sheet_state == "visible"):
                continue
            sheet.reset_dimensions()  # some programs write wrong ones
            rows, size = [], 0
            for row in sheet.iter_rows(values_only=True):
                rows.append([cell_text(value) for value in row])
                size += sum(len(cell) + 3 for cell in rows[-1]) + 1
                self.require_room(inner, size)
            width = max(map(len, rows), default=0)
            self.require_room(inner, 3 * width * len(rows))
            if any(map(any, rows)):
                text = io.StringIO()
                table = csv.writer(text, quoting=csv.QUOTE_ALL)
                table.writerows(row + [""] * (width - len(row)) for row in rows)
                yield Text(inner, text.getvalue().encode(), "csv")

    def table(self, name: str, content: bytes) -> bytes:
        import pyarrow.ipc
        import pyarrow.parquet

        if content.startswith(b"PAR1"):
            file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            self.require_room(name, sum(group.total_byte_size for group in groups))
            batches = file.iter_batches(batch_size=64)
        elif content.startswith(b"ARROW1"):
            file = pyarrow.ipc.open_file(content)
            batches = map(file.get_batch, range(file.num_record_batches))
        else:
            batches = pyarrow.ipc.open_stream(content)
        lines = io.BytesIO()
        for batch in batches:
            for first in range(0, batch.num_rows, 64):
                for record in batch.slice(first, 64).to_pylist(maps_as_pydicts="strict"):
                    lines.write(json.dumps(record, ensure_ascii=False, default=plain).encode())
                    lines.write(b"\n")
                    self.require_room(name, lines.tell())
        return lines.getvalue()


def cell_text(value: object) -> str:
    """As Excel shows it, which keeps 15 digits of a number."""
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, bool):
        return json.dumps(value)
    return "" if value is None else str(value).removesuffix(" 00:00:00")


def plain(value: object) -> str | None:
    """For json.dumps. Bytes that are no text, such as a picture's, are null."""
    try:
        return value.decode() if isinstance(value, bytes) else str(value)
    except UnicodeDecodeError:
        return None


def unpack(file: str, wanted: str, limit: int) -> None:
    unpacker = Unpacker(wanted, limit)
    total = found = 0
    with open(file, "rb") as stream:
        content = unpacker.read(file, stream)
    for name, text, kind in unpacker.texts(file, content):
        if len(PurePosixPath(name).parts) < len(unpacker.wanted):
            continue
        found += 1
        total += len(text)
        unpacker.require_room(file, total)
        print(json.dumps({"name": name, "format": kind, "size": len(text)}), flush=True)
        sys.stdout.buffer.write(text)
    if not found and wanted != file:
        others = ", ".join(unpacker.passed_over) or "no other file"
        raise Fault(f"{wanted}: {file} has nothing of that name; it has {others:.600}")


def main() -> None:
    file, wanted, limit = sys.argv[1:]
    try:
        unpack(file, wanted, int(limit))
        return
    except Fault as fault:
        message = str(fault)
    except ModuleNotFoundError as missing:
        message = (
            f"{file}: reading it needs {missing.name}, and {sys.executable} has none. Run "
            "\"pip install 'tomnn[data]'\", or name another Python with TOMNN_PYTHON"
        )
    except Exception as error:  # each library has errors of its own
        message = f"{file}: it is damaged, cut short or locked ({error!s:.200}); get it again"
    print(json.dumps({"error": message}))


if __name__ == "__main__":
    main()
