"""Put the environments in Gymnasium's registry, whichever of the two is imported first.

Gymnasium 1.0 dropped its plug-ins, and `import jaxsim` must not import it. So if it is not loaded
yet, a post-import hook (the import protocol of PEP 451) waits for it. Nothing here imports JAX.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# An id's version moves when that environment's rules do.
IDS = {
    "connect_four": "jaxsim/ConnectFour-v0",
    "forest_fire": "jaxsim/ForestFire-v0",
    "four_rooms": "jaxsim/FourRooms-v0",
    "go_right": "jaxsim/GoRight-v0",
    "grid": "jaxsim/Grid-v0",
    "helicopter": "jaxsim/Helicopter-v0",
    "maze": "jaxsim/Maze-v0",
    "recogym": "jaxsim/RecoGym-v0",
    "society": "jaxsim/Society-v0",
    "suika": "jaxsim/Suika-v0",
}


def register_with_gymnasium() -> None:
    if gymnasium := sys.modules.get("gymnasium"):
        _register(gymnasium)
    elif not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())


def _register(gymnasium: ModuleType) -> None:
    # A user's own gymnasium.py has no registry, and is no concern of ours.
    registry = getattr(gymnasium, "registry", None)
    for name, env_id in IDS.items():
        if registry is not None and env_id not in registry:
            gymnasium.register(
                env_id,
                entry_point="jaxsim.interop.single:GymnasiumEnv",
                vector_entry_point="jaxsim.interop.vector:GymnasiumVectorEnv",
                kwargs={"env": name},
            )


class _Finder:
    """Lets the other finders find Gymnasium, and has `_Loader` run it."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != "gymnasium":
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if spec := finder.find_spec(name, path, target):
                if spec.loader is not None:
                    spec.loader = _Loader(spec)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """Stands in for the real loader until the module runs, and leaves no trace on it."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        _register(module)
