import sys

import pytest

from jaxsim.cli import main, options


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Run a command in this process and an empty folder. Gives its status, output and errors."""
    monkeypatch.setattr(options, "start_jax", lambda: None)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["jaxsim", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def own_env(tmp_path):
    """A user's module, which prints as it loads."""
    (tmp_path / "slope.py").write_text(
        "import jaxsim\n"
        "print('loading')\n"
        "class Slope(type(jaxsim.make('go_right'))):\n"
        "    max_steps = 3\n"
        "    pay: float = jaxsim.field(1.0, low=0)\n"
        "    def act(self, state, action):\n"
        "        return super().act(state, action)[0], self.pay\n"
        "steep = Slope(pay=5.0)\n"
    )
    yield
    sys.modules.pop("slope", None)


@pytest.fixture
def no_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
