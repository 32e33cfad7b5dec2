"""Optional libraries. Call `require` before importing one, so that its absence names the fix."""

from importlib.util import find_spec

_MODULE_OF_EXTRA = {
    "gymnasium": "gymnasium",
    "pettingzoo": "pettingzoo",
    "plot": "matplotlib",
    "video": "av",
}


class MissingExtraError(ModuleNotFoundError):
    """A feature needs a library that the base install leaves out."""


def require(extra: str, purpose: str) -> None:
    module = _MODULE_OF_EXTRA[extra]
    if find_spec(module) is None:
        # `pip install jaxsim[...]` could fetch PyPI's unrelated package of that name.
        raise MissingExtraError(
            f"{purpose} needs {module}, which is not installed. Run `pip install {module}`, "
            f'or `pip install ".[{extra}]"` in a clone of jaxsim.',
            name=module,
        )
