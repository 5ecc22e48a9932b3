"""Hydra's composition, outside `hydra.main`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.singleton import Singleton
from hydra.core.utils import JobRuntime
from hydra.version import VersionBase
from omegaconf import DictConfig, OmegaConf
from omegaconf.basecontainer import BaseContainer

from lp_bench.runs.settings.overrides import explained, quoted


def _find_conf() -> Path:
    """A wheel holds conf/ inside the package. A checkout has it alongside."""
    package = Path(__file__).parents[2]
    beside_package = package.parent / "conf"
    return beside_package if (beside_package / "model/sgcn.yaml").exists() else package / "conf"


CONF = _find_conf()


@contextmanager
def own_hydra() -> Iterator[None]:
    """Set aside the Hydra of the calling program, which keeps its state in globals.

    Hydra's public `Singleton.get_state` would do, but it copies every stored config at each call.
    """
    kinds = (GlobalHydra, JobRuntime, VersionBase)
    hosts = {kind: Singleton._instances.pop(kind, None) for kind in kinds}
    resolvers = dict(BaseContainer._resolvers)
    try:
        with explained(), hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            yield
    finally:
        for kind, instance in hosts.items():
            Singleton._instances.pop(kind, None)
            if instance is not None:
                Singleton._instances[kind] = instance
        BaseContainer._resolvers = resolvers


@contextmanager
def composed(overrides: Sequence[str], config_dirs: Sequence[str] = ()) -> Iterator[DictConfig]:
    """Yield the config with its `hydra` node. Hydra's resolvers work only within the block."""
    search_path = ",".join(quoted(f"file://{Path(folder).resolve()}") for folder in config_dirs)
    words = [*overrides, f"hydra.searchpath=[{search_path}]"]
    with own_hydra():
        yield hydra.compose("config", words, return_hydra_config=True)


def without_hydra(config: DictConfig) -> DictConfig:
    """The config without Hydra's own settings."""
    return OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])


def options(group: str, config_dirs: Sequence[str] = ()) -> list[str]:
    """The names that `group=` accepts."""
    folders = [Path(folder) / group for folder in (str(CONF), *config_dirs)]
    return sorted({path.stem for folder in folders for path in folder.glob("*.yaml")})
