"""Named datasets: fetched once, verified, and kept in a compact cache."""

import os
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError

from scipy.io.matlab import MatReadError

from lp_bench.errors import LPBenchError, require
from lp_bench.storage.cache import cache_folder, cached
from lp_bench.storage.tensors import Tensors, digest

Reader = Callable[[Path], tuple[Tensors, dict[str, int]]]
_UNREADABLE = (
    *(OSError, EOFError, ValueError, KeyError, IndexError, TypeError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, UnpicklingError, MatReadError, LPBenchError),
)


def obtain(url: str, read: Reader, counts: dict[str, int], sha256: str | None = None) -> Tensors:
    """The tensors that `read` makes of the file at `url`, provided that it finds these `counts`."""
    name, mirror = url.rpartition("/")[2], os.environ.get("LP_BENCH_MIRROR", "")
    source = f"{mirror.rstrip('/')}/{name}" if mirror else url

    def make() -> tuple[Tensors, dict[str, int]]:
        try:
            with _local(source, name) as path:
                if sha256:
                    from pooch import file_hash

                    require(file_hash(str(path)) == sha256, "its checksum is wrong")
                tensors, found = read(path)
            require(
                found == counts, f"it has {_spelled(found)} where {_spelled(counts)} are expected"
            )
        except _UNREADABLE as error:
            reason = str(error).partition("\n")[0][:200].rstrip(".") or type(error).__name__
            raise LPBenchError(
                f"Cannot use {source}: {reason}.\nTry again, or fetch {url} yourself and set "
                "LP_BENCH_MIRROR to the folder or URL that holds it."
            ) from error
        return tensors, found

    return cached("datasets", f"{Path(name).stem}-{digest(url, counts, sha256)}", make)[0]


def _spelled(counts: dict[str, int]) -> str:
    return ", ".join(f"{value:,} {name}" for name, value in counts.items())


@contextmanager
def _local(source: str, name: str) -> Iterator[Path]:
    if not source.startswith(("http://", "https://")):
        path = Path(source.removeprefix("file://")).expanduser()
        require(path.is_file(), "there is no such file")
        yield path
        return
    import pooch
    import requests
    from tqdm import tqdm

    bar = tqdm(desc=name, total=1, unit="B", unit_scale=True, leave=False, disable=None)
    with bar, tempfile.TemporaryDirectory(prefix=".download-", dir=cache_folder()) as folder:
        path = Path(folder) / name
        try:
            pooch.HTTPDownloader(progressbar=bar, chunk_size=2**18, timeout=60)(source, path, None)
        except requests.ConnectionError as error:
            raise LPBenchError("the connection failed") from error
        yield path
