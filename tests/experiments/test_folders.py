import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from jaxsim import InputError, sweep
from jaxsim.experiments import folders, read_sweep
from tests.experiments.toys import GRID, draw, walk

HERE = Path(__file__).parent
FIXTURE = HERE / "fixtures/walk.v1"


def walks(out=None, trial=walk, grid=GRID, key=0, **options):
    options = {"seeds": 4, "static": ["steps"], "chunk": 4} | options
    return sweep(trial, grid, jax.random.key(key), out=out, **options)


def assert_same(table, wanted):
    """Bit for bit, in any order."""
    order = list(wanted.loc[:, :"seed"])
    table, wanted = (each.sort_values(order, ignore_index=True) for each in (table, wanted))
    assert_frame_equal(table, wanted, check_exact=True)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_running_again_computes_and_writes_nothing(tmp_path, chunk_sizes):
    first, files = walks(tmp_path), contents(tmp_path)
    assert_frame_equal(walks(tmp_path), first, check_exact=True)
    assert (sum(chunk_sizes), len(files), contents(tmp_path)) == (24, 6 + 1, files)
    assert_same(read_sweep(tmp_path), first)
    assert_same(pd.read_parquet(tmp_path), first)


def test_duckdb_reads_the_folder(tmp_path):
    table = walks(tmp_path)
    query = f"SELECT count(*), max(path[3]) FROM '{tmp_path}/*.parquet'"
    assert duckdb.sql(query).fetchall() == [(24, table["path"].str[2].max())]


def test_the_manifest_says_what_was_run(tmp_path):
    walks(tmp_path, key=7)
    manifest = json.loads((tmp_path / "_manifest.json").read_text())
    assert (manifest["version"], manifest["key"]) == (1, [0, 7])
    assert manifest["axes"]["steps"] == {"kind": "whole numbers", "static": True, "values": [3, 5]}
    assert manifest["versions"]["jax"] == jax.__version__
    assert manifest["hardware"]["devices"] == jax.local_device_count()


def test_nan_matrices_and_names_come_back_from_the_folder(key, tmp_path):
    def trial(key, x, name):
        return {"root": jnp.sqrt(x), "matrix": jnp.arange(6).reshape(2, 3) * len(name), "no": []}

    grid = {"x": [-1.0, 4.0], "name": ["=1+1"]}
    first, again = (sweep(trial, grid, key, static=["name"], out=tmp_path) for _ in range(2))
    assert_frame_equal(again, first)
    assert again["matrix"][1].tolist() == [[0, 4, 8], [12, 16, 20]]
    assert again.attrs["nan"]["root"] == read_sweep(tmp_path).attrs["nan"]["root"] == 1
    assert pq.read_table(tmp_path)["root"].null_count == 0


def test_more_seeds_and_points_reuse_what_is_there(tmp_path, chunk_sizes):
    walks(tmp_path)
    wider = {"steps": [7, 3, 5], "drift": [9.0, *GRID["drift"]]}
    table = walks(tmp_path, grid=wider, seeds=6)
    assert sum(chunk_sizes) == len(table) == 72
    assert len(walks(tmp_path, grid={"drift": [9.0], "steps": [3]}, seeds=2)) == 2
    assert len(walks(tmp_path, grid={"drift": [0.0], "steps": [2]}, seeds=1)) == 1
    assert sum(chunk_sizes) == len(pd.read_parquet(tmp_path)) == 73
    assert_frame_equal(table, walks(grid=wider, seeds=6), check_exact=True)


def shifted(key, drift, steps):
    return walk(key, drift + 1, steps)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"key": 1}, "its key"),
        ({"trial": shifted}, "edited"),
        ({"trial": shifted, "grid": GRID | {"steps": [4]}}, "edited"),
        ({"trial": lambda key, drift, steps: {"end": drift}}, "its trial returns"),
        ({"trial": lambda key, steps: walk(key, 0, steps), "grid": {"steps": [3]}}, "its axes"),
        ({"static": ["drift", "steps"]}, "'drift' is not static"),
        ({"grid": GRID | {"drift": [0]}}, "'drift' holds decimals"),
    ],
)
def test_a_different_sweep_is_refused(tmp_path, change, reason):
    walks(tmp_path)
    files = contents(tmp_path)
    with pytest.raises(InputError, match=f"different sweep: .*{reason}"):
        walks(tmp_path, **change)
    assert contents(tmp_path) == files


def test_a_trial_is_known_by_what_it_computes(key, tmp_path):
    def closing_over(weights):
        helper = jax.jit(lambda x: jax.lax.fori_loop(0, 3, lambda _, x: x * weights.sum(), x))
        return lambda key, x: {"y": helper(x)}

    weights = np.ones(5000, np.float32)
    for _ in range(2):
        sweep(closing_over(weights.copy()), {"x": [1.0]}, key, out=tmp_path)
    weights[2500] = 2
    with pytest.raises(InputError, match="edited"):
        sweep(closing_over(weights), {"x": [1.0]}, key, out=tmp_path)


def test_other_peoples_files_are_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for out, message in (tmp_path, "notes.txt and no sweep"), (tmp_path / "notes.txt", "is a file"):
        with pytest.raises(InputError, match=message):
            walks(out)
    assert contents(tmp_path) == {"notes.txt": b"mine"}
    with pytest.raises(InputError, match="no sweep in"):
        read_sweep(tmp_path)


def test_a_damaged_part_is_named_and_can_be_made_again(tmp_path):
    whole, part = walks(tmp_path), tmp_path / "part-000002.parquet"
    part.write_bytes(part.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"part-000002.parquet is damaged"):
        walks(tmp_path)
    part.unlink()
    assert_same(walks(tmp_path), whole)
    assert_same(pd.read_parquet(tmp_path), whole)


@pytest.mark.parametrize("failing", [0, 3, 5])
def test_a_failed_write_is_raised_and_loses_only_its_chunk(tmp_path, monkeypatch, failing):
    write, calls = pq.write_table, iter(range(99))

    def full_disk(table, file, **options):
        if next(calls) != failing:
            return write(table, file, **options)
        file.write_bytes(b"PAR1")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pq, "write_table", full_disk)
    with pytest.raises(OSError, match="No space"):
        walks(tmp_path)
    assert (len(read_sweep(tmp_path)), len(contents(tmp_path))) == (4 * failing, failing + 1)
    assert_same(walks(tmp_path), walks())


def test_a_file_system_without_links_works(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    assert_same(walks(tmp_path), read_sweep(tmp_path))


DOOMED = """
import os, signal, sys, jax, jaxsim, pyarrow.parquet as pq
from jaxsim.experiments import chunks
from toys import GRID, walk

owner, name, survived = eval(sys.argv[2]), sys.argv[3], int(sys.argv[4])
real, calls = getattr(owner, name), iter(range(99))

def doomed(*arguments, **options):
    result = real(*arguments, **options)
    if next(calls) == survived:
        if name == "write_table":
            os.truncate(arguments[1], 100)
        os.kill(os.getpid(), signal.SIGKILL)
    return result

setattr(owner, name, doomed)
jaxsim.sweep(walk, GRID, jax.random.key(0), seeds=4, static=["steps"], chunk=2, out=sys.argv[1])
"""


def test_sigkill_at_any_moment_then_resume_on_other_hardware(tmp_path, chunk_sizes):
    moments = {
        "before the manifest is in place": (("os", "fsync", "0"), [0]),
        "halfway through a part": (("pq", "write_table", "2"), [4]),
        "before tidying up": (("os", "link", "0"), [6]),
        "between chunks": (("chunks", "run", "4"), [12, 14]),
    }
    for moment, (where, possible) in moments.items():
        command = [sys.executable, "-c", DOOMED, tmp_path, *where]
        assert subprocess.run(command, cwd=HERE, timeout=120).returncode == -signal.SIGKILL
        stored = len(pd.read_parquet(tmp_path))
        assert stored in possible, moment
    resumed = walks(tmp_path, chunk=4)
    assert sum(chunk_sizes) == 24 - stored
    assert_frame_equal(resumed, walks(), check_exact=True)
    assert_same(pd.read_parquet(tmp_path), resumed)


@pytest.mark.parametrize("shards", [5, 30])
def test_shards_fill_one_folder(key, tmp_path, chunk_sizes, shards):
    shares = [walks(tmp_path, shard=(index, shards), chunk=1) for index in range(shards)]
    assert max(map(len, shares)) - min(map(len, shares)) == 1
    whole = walks(tmp_path)
    assert sum(chunk_sizes) == 24
    assert_same(pd.concat(share for share in shares if len(share)), whole)
    assert_same(whole, walks())


def test_a_rival_that_writes_first_leaves_no_row_twice(key, tmp_path, monkeypatch):
    def run(chunk, seeds):
        return sweep(draw, {"scale": [1.0]}, key, seeds=seeds, chunk=chunk, out=tmp_path)

    add, rivals = folders._add, [lambda: run(3, range(2, 9))]

    def overtaken(target, write):
        if target.suffix == ".parquet" and rivals:
            rivals.pop()()
        return add(target, write)

    monkeypatch.setattr(folders, "_add", overtaken)
    assert_same(run(4, 12), pd.read_parquet(tmp_path))
    assert not rivals


def test_runs_of_one_shard_at_once_leave_no_row_twice(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        tables = [*pool.map(lambda n: walks(tmp_path, seeds=20, shard=(1, 2), chunk=n), [1, 4, 4])]
    for table in tables:
        assert_same(pd.read_parquet(tmp_path), table)


def test_of_two_sweeps_that_start_together_one_is_refused(tmp_path, monkeypatch):
    add, rivals = folders._add, [lambda: walks(tmp_path, key=1)]

    def overtaken(target, write):
        if rivals:
            rivals.pop()()
        return add(target, write)

    monkeypatch.setattr(folders, "_add", overtaken)
    with pytest.raises(InputError, match="its key"):
        walks(tmp_path)
    assert_same(pd.read_parquet(tmp_path), walks(key=1))


def edit_manifest(folder, **changes):
    file = folder / "_manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def test_a_folder_of_version_1_opens_and_grows(tmp_path, chunk_sizes):
    folder = shutil.copytree(FIXTURE, tmp_path / "walk")
    stored = read_sweep(folder)
    grown = walks(folder, seeds=3, trust_trial=True)
    assert (len(stored), sum(chunk_sizes)) == (12, 6)
    assert_same(grown[grown["seed"] < 2], stored)
    assert_frame_equal(grown, walks(seeds=3), atol=1e-5)


def test_after_an_upgrade_the_refusal_says_what_changed(tmp_path):
    walks(tmp_path)
    programs = [{"static": {"steps": 3}, "fingerprint": "of an older JAX"}]
    edit_manifest(tmp_path, programs=programs, versions={"jax": "0.1"})
    with pytest.raises(InputError, match=r"jax from 0.1 to .*trust_trial"):
        walks(tmp_path)
    assert_same(walks(tmp_path, trust_trial=True), walks(tmp_path))


def test_after_a_move_to_another_accelerator_the_refusal_says_so(tmp_path):
    walks(tmp_path)
    hardware = json.loads((tmp_path / "_manifest.json").read_text())["hardware"]
    programs = [{"static": {"steps": 3}, "fingerprint": "with lanes for less memory"}]
    edit_manifest(tmp_path, programs=programs, hardware=hardware | {"device": "A100"})
    with pytest.raises(InputError, match=r"device from A100 to .*trust_trial"):
        walks(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 2}, "Upgrade jaxsim"), ({"format": "x"}, "not the manifest")],
)
def test_a_manifest_that_cannot_be_understood_is_refused(tmp_path, change, message):
    folder = shutil.copytree(FIXTURE, tmp_path / "walk")
    edit_manifest(folder, **change)
    with pytest.raises(InputError, match=message):
        read_sweep(folder)
