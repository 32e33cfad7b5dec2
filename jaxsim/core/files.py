"""Save and load agents, values and datasets, as safetensors files with a JSON description."""

import json
import os
import zlib
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy

from jaxsim.core import encoding
from jaxsim.core.atomic import atomic_path
from jaxsim.core.errors import InputError, InputTypeError

FORMAT, VERSION = "jaxsim", 1
_HEADER = b'{"__metadata__":{'  # how ours begin, after eight bytes of length

Place = str | os.PathLike[str]


def check_writable(path: Place) -> Path:
    """Refuse a place that no file can be written to, before any long work is done."""
    target = _as_path(path)
    if target.is_dir():
        raise InputError(f"Cannot write to {path}: it is a folder. Name a file in it.")
    folder = next(parent for parent in target.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write to {path}: {folder} is not a folder that may be written.")
    return target


def _as_path(path: Place) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"The path comes first, but it is a {type(path).__name__}.")
    return Path(path).expanduser()


def _checksum(tree: str, arrays: encoding.Arrays) -> str:
    total = zlib.crc32(tree.encode())
    for name in sorted(arrays):
        total = zlib.crc32(f"{arrays[name].dtype}{arrays[name].shape}".encode(), total)
        total = zlib.crc32(arrays[name].reshape(-1).view("uint8").data, total)
    return f"{total:08x}"


def save(path: Place, value: Any) -> None:
    """Write an agent, a value, a run, a dataset or any other pytree. The write is atomic.

    Code is never stored: what holds your own classes or functions loads with `like`.
    """
    target = check_writable(path)
    arrays: encoding.Arrays = {}
    node = encoding.encode(value, arrays)
    if isinstance(node, dict) and "own" in node and not node["leaves"]:
        raise InputTypeError(
            f"{node['own']} is code with no weights, and files hold no code, so there is nothing "
            "to save. If it has weights, make it a jaxsim.PyTree or a Flax NNX module."
        )
    tree = json.dumps(node)
    about = {"format": FORMAT, "version": str(VERSION), "checksum": _checksum(tree, arrays)}
    with atomic_path(target) as temporary:
        temporary.write_bytes(safetensors.numpy.save(arrays, about | {"tree": tree}))


def load(path: Place, like: Any = None) -> Any:
    """Read what `save` wrote. Nothing in the file is run or imported.

    Args:
        path: The file.
        like: Needed only if it holds your own classes or functions: an object of the same form,
            such as an untrained agent. It supplies their code, and the file supplies the rest.
    """
    source = _as_path(path)
    try:
        return encoding.decode(*_read(source), like)
    except InputError as error:
        raise InputError(f"Cannot load {path}: {error}") from None
    except OSError as error:
        raise InputError(f"Cannot load {path}: {error.strerror or error}.") from None
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(
            f"Cannot load {path}: jaxsim cannot read its contents ({error})."
        ) from None


def _read(source: Path) -> tuple[Any, encoding.Arrays]:
    foreign = InputError("it is not a jaxsim file. Make one with jaxsim.save or jaxsim train.")
    damaged = InputError("it is cut short or damaged. Copy or save it again.")
    with source.open("rb") as raw:
        opening = raw.read(8 + len(_HEADER))
    try:
        with safetensors.safe_open(source, framework="numpy") as file:
            about = file.metadata() or {}
            if about.get("format") != FORMAT:
                raise foreign
            if about.get("version") != str(VERSION):
                raise InputError(
                    f"its format is version {about.get('version')}, and this jaxsim reads version "
                    f"{VERSION}. Upgrade jaxsim."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError:
        ours = not opening or (len(opening) > 8 and _HEADER.startswith(opening[8:]))
        raise damaged if ours else foreign from None
    if about.get("checksum") != _checksum(about.get("tree", ""), arrays):
        raise damaged
    return json.loads(about["tree"]), arrays
