import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import jaxsim
from jaxsim.recommend import read_logs

CLEAN = """,t,u,z,v,a,c,ps,ps-a
0,0.0,7,organic,2,,,,
1,1.0,7,bandit,,1,1.0,0.25,()
2,2.0,7,organic,0,,,,
3,0.0,1200,organic,1,,,,
4,1.0,1200,bandit,,3,0.0,0.125,()
"""
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "logs.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_logs(tmp_path / "logs.csv", **options)

    return read


def test_a_clean_file(read):
    logs = read(CLEAN)
    assert logs.u.tolist() == [7, 7, 7, 1200, 1200]
    assert logs.v.dropna().tolist() == [2, 0, 1] and logs.a.dropna().tolist() == [1, 3]
    assert logs.c.dropna().tolist() == [1, 0] and logs.ps.dropna().tolist() == [0.25, 0.125]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", ").upper(),
        "Ads, March\n\n" + CLEAN + ",,,,,,,,\n\n",
        CLEAN.replace("1200", '"1,200"').replace("0.25", "25%").replace(",1.0,0.", ",TRUE,0."),
        CLEAN.replace(",,,,\n", ",NA,NaN,,None\n"),
        CLEAN.replace(",,,,\n", "\n"),
        "sep=;\n" + GERMAN.replace("1200", "1.200"),
        "\n".join([CLEAN.splitlines()[0], *CLEAN.splitlines()[:0:-1]]),
        CLEAN.replace("\n3,", "\n" + CLEAN.splitlines()[0] + "\n3,"),
    ],
)
def test_as_people_save_it(read, text):
    pd.testing.assert_frame_equal(read(text), read(CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.125", "0"), r"row 4 \(line 6\): ps is 0.0.*\(0, 1\]"),
        (
            "Title\n" + CLEAN.replace("\n1,", "\n\n1,").replace("0.25", "1.5"),
            r"line 5\): ps is 1.5",
        ),
        (CLEAN.replace("0.25", ""), r"row 1 .*ps is blank"),
        (CLEAN.replace("0.25", "high"), "ps is 'high'"),
        (CLEAN.replace(",ps,", ",p,"), r"header row \(line 1\) has no column 'ps'"),
        (CLEAN.replace(",ps-a", ",ps"), "'ps' twice"),
        (CLEAN.replace(",,3,", ",,-1,"), "row 4 .*a is -1"),
        (CLEAN.replace("organic,0", "sale,0"), "row 2 .*z is sale"),
        (CLEAN.replace("0.125", "0,125"), "line 6, saw 10"),
        (CLEAN + CLEAN, "two events at t = 0"),
        ("t;u;z;v;a;c;ps\n0;1.200;organic;1;;;\n", "u is 1.200, which may have"),
        (CLEAN.replace("0.25,()", "0.25,[a b]"), "row 1 .*ps-a is"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        ("", "is empty"),
        (b"PAR1 and then nothing", "Cannot read"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(jaxsim.InputError, match=message):
        read(text)


def test_round_trips(few_logs, tmp_path):
    (tmp_path / "logs.csv.gz").write_bytes(gzip.compress(few_logs.to_csv().encode()))
    few_logs.to_parquet(tmp_path / "logs.parquet")
    for name in "logs.csv.gz", "logs.parquet":
        pd.testing.assert_frame_equal(read_logs(tmp_path / name), few_logs)
    with pytest.raises(jaxsim.InputError, match="No such file"):
        read_logs(tmp_path / "absent.csv")


def test_distributions_as_numpy_prints_them(read):
    wrapped = CLEAN.replace("()", '"[0.125 0.25\n 0.5 1.25e-01]"')
    np.testing.assert_array_equal(read(wrapped)["ps-a"][4], [0.125, 0.25, 0.5, 0.125])
    with pytest.raises(jaxsim.InputError, match=r"row 4 \(line 7\)"):
        read(wrapped.replace("0.0,0.125", "0.0,2"))
    with pytest.warns(UserWarning, match="cut short"):
        assert read(CLEAN.replace("()", "[0.1 ... 0.1]"))["ps-a"][4] == ()


def test_a_later_version_is_refused(few_logs, tmp_path):
    table = pa.Table.from_pandas(few_logs).replace_schema_metadata({"jaxsim.logs": "2"})
    pq.write_table(table, tmp_path / "logs.parquet")
    with pytest.raises(jaxsim.InputError, match="version 2"):
        read_logs(tmp_path / "logs.parquet")


def test_phantom_rows(read, few_logs):
    last = few_logs.groupby("u").tail(1)
    phantoms = last.assign(t=last.t + 1, z="bandit", v=None, a=0, c=0.0, ps=0.1)
    haunted = pd.concat([few_logs.astype(object), phantoms.astype(object)]).to_csv()
    with pytest.warns(UserWarning, match="drop_phantoms=True"):
        assert len(read(haunted)) == len(few_logs) + 40
    pd.testing.assert_frame_equal(read(haunted, drop_phantoms=True), few_logs)
    with pytest.raises(jaxsim.InputError, match="no phantom rows"):
        read(few_logs.to_csv(), drop_phantoms=True)


def test_the_originals_organic_only_users_have_no_phantom(read):
    text = CLEAN.replace("1,1.0,7,bandit,,1,1.0,0.25,()\n", "")
    assert read(text, drop_phantoms=True).u.tolist() == [7, 7, 1200]


def test_the_originals_file(shared):
    path = shared / "recogym" / "log_sample.csv"
    columns = ["t", "u", "v", "a", "c", "ps"]
    expected = pd.read_csv(path)[columns].astype(float)
    pd.testing.assert_frame_equal(read_logs(path)[columns].astype(float), expected)
    assert len(read_logs(path, drop_phantoms=True)) == len(expected) - 20
