"""Named datasets: fetched once, verified, and kept in the cache both as they came and as tensors."""

import hashlib
import os
import shutil
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from pickle import UnpicklingError

from scipy.io.matlab import MatReadError

from lp_bench.errors import LPBenchError, require
from lp_bench.storage.cache import cache_folder, cached
from lp_bench.storage.tensors import Tensors, digest

Counts = dict[str, int]
#: Turns a file into tensors, and counts what it found in it, such as nodes and edges.
Reader = Callable[[Path], tuple[Tensors, Counts]]
#: What the libraries that we read with raise for a cut or foreign file.
UNREADABLE = (
    OSError,
    EOFError,
    ValueError,
    KeyError,
    IndexError,
    TypeError,
    RuntimeError,
    OverflowError,
    zipfile.BadZipFile,
    zlib.error,
    UnpicklingError,
    MatReadError,
    LPBenchError,
)


def obtain(
    url: str, read: Reader, counts: Counts, sha256: str | None = None, name: str | None = None
) -> Tensors:
    """The tensors that `read` makes of the file at `url`, provided that it finds these `counts`.

    If `LP_BENCH_MIRROR` is set, the file comes from there instead. It is called `name` in the
    mirror, which is by default the last part of `url`.
    """
    name = name or url.rpartition("/")[2]
    mirror = os.environ.get("LP_BENCH_MIRROR")
    source = f"{mirror.rstrip('/')}/{name}" if mirror else url
    key = f"{Path(name).stem}-{digest(url, counts, sha256)}"

    def read_checked(path: Path) -> tuple[Tensors, Counts]:
        tensors, found = read(path)
        require(found == counts, f"it has {_spelled(found)} where {_spelled(counts)} are expected")
        return tensors, found

    def make() -> tuple[Tensors, Counts]:
        folder = cache_folder() / "downloads" / key
        try:
            kept = _kept_file(folder, key)
            if kept is not None:
                return read_checked(kept)
            return _fetch_and_keep(source, folder, key, sha256, read_checked)
        except UNREADABLE as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise LPBenchError(
                f"Cannot use {source}: {short_reason(error)}.\nTry again, or fetch {url} yourself, "
                f"call it {name}, and set LP_BENCH_MIRROR to the folder or URL that holds it."
            ) from error

    tensors, _ = cached("datasets", key, make)
    return tensors


def short_reason(error: Exception) -> str:
    """The first line of an error's message, to stand inside a sentence."""
    first_line = str(error).partition("\n")[0]
    return first_line[:200].rstrip(".") or type(error).__name__


def _spelled(counts: Counts) -> str:
    return ", ".join(f"{value:,} {name}" for name, value in counts.items())


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _kept_file(folder: Path, key: str) -> Path | None:
    """The verified download, if it is still as it came.

    Its name is a hash of the key and of its content, so a swapped or changed file does not count.
    """
    for path in folder.glob("*"):
        if path.is_file() and path.name == digest(key, _checksum(path)):
            return path
    return None


def _fetch_and_keep(
    source: str, folder: Path, key: str, sha256: str | None, read: Reader
) -> tuple[Tensors, Counts]:
    """Fetch `source` as the only file in `folder`. It gets its final name once it has been read."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    path = folder / "unverified"
    _fetch(source, path)
    checksum = _checksum(path)
    if sha256:
        require(checksum == sha256, "its checksum is wrong")
    contents = read(path)
    path.rename(folder / digest(key, checksum))
    return contents


def _fetch(source: str, path: Path) -> None:
    if not source.startswith(("http://", "https://")):
        original = Path(source.removeprefix("file://")).expanduser()
        require(original.is_file(), "there is no such file")
        shutil.copyfile(original, path)
        return
    # These take a while to import, and most jobs download nothing.
    import pooch
    import requests

    from lp_bench.progress import progress_bar

    name = source.rpartition("/")[2]
    with progress_bar(name, total=1, unit="B", unit_scale=True) as bar:
        download = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**18, timeout=60)
        try:
            download(source, path, None)
        except requests.ConnectionError as error:
            raise LPBenchError("the connection failed") from error
