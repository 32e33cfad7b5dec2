import numpy as np
import pytest

import jaxsim
from jaxsim.envs import society

ROWS = [(7, 10, 5), (7, 2, 1), (12, 2, 3), (12, 30, 4)]
FILMS = [(2, "Misérables, Les: I", [8]), (10, "B", [1, 5]), (30, "C", [5]), (31, "Unrated", [18])]
NAMES = {1: "Action", 5: "Comedy", 8: "Drama", 18: "Western"}


def lines(mark, rows):
    return "".join(mark.join(map(str, row)) + "\n" for row in rows)


def listed(mark, quote=""):
    return [(n, quote + title + quote, mark.join(map(NAMES.get, held))) for n, title, held in FILMS]


STAMPED = [(*row, 881250949) for row in ROWS]
FLAGGED = [(n, title, "", "", "", *[int(g in held) for g in range(19)]) for n, title, held in FILMS]
LAYOUTS = {
    "100k": {"u.data": lines("\t", STAMPED), "u.item": lines("|", FLAGGED)},
    "1m": {"ratings.dat": lines("::", STAMPED), "movies.dat": lines("::", listed("|"))},
    "latest": {
        "ratings.csv": "userId,movieId,rating,timestamp\n" + lines(",", STAMPED),
        "movies.csv": "movieId,title,genres\n" + lines(",", listed("|", '"')),
    },
    "recbole": {
        "ml.inter": "user_id:token\titem_id:token\trating:float\n" + lines("\t", ROWS),
        "ml.item": "item_id:token\tmovie_title:token_seq\tclass:token_seq\n"
        + lines("\t", listed(" ")),
    },
}


def saved(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text, "latin-1" if name in ("u.item", "movies.dat") else "utf-8")
    return folder / next(iter(files))


def table(ratings):
    return np.stack([ratings.user, ratings.item, ratings.rating], axis=1).tolist()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_reads_the_same(layout, tmp_path):
    saved(tmp_path, LAYOUTS[layout])
    ratings = society.read_ratings(tmp_path)
    assert table(ratings) == [[0, 1, 10], [0, 0, 2], [1, 0, 6], [1, 2, 8]]
    assert (ratings.user_ids, ratings.item_ids) == (("7", "12"), ("2", "10", "30"))
    assert ratings.titles == ("Misérables, Les: I", "B", "C")
    assert ratings.genre_names == ("Action", "Comedy", "Drama")
    assert ratings.genres.tolist() == [[0, 0, 1], [1, 1, 0], [0, 1, 0]]


def test_a_path_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    path = saved(tmp_path, LAYOUTS["100k"])
    assert table(society.read_ratings("~/u.data")) == table(society.read_ratings(path))


@pytest.mark.parametrize(
    "text",
    [
        "user,item,rating\na,x,4.5\nb,y,1",
        "user,item,rating\n9.0,x,4.5\n10,y,1",
        "\ufeffMy export\r\n\r\nStars;Note;Movie ID;User ID\r\n4,5;;x ;a\r\n;;;\r\n1;;y; b\r\n",
        'user\titem\trating\n"a"\tx\t4.5\nuser\titem\trating\nb\ty\t1.0\n\n',
    ],
)
def test_a_csv_as_people_save_it(text, tmp_path):
    path = saved(tmp_path, {"mine.csv": text})
    assert table(society.read_ratings(path)) == [[0, 0, 9], [1, 1, 2]]
    assert table(society.read_ratings(path, top=10)) == [[0, 0, 4.5], [1, 1, 1]]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": "user,item,rating\n\na,x,good\n"}, "line 3: the rating is 'good'"),
        ({"a.csv": "Title\nuser,item,rating\na,x,1\na,y,7\n"}, "line 4.*top=10"),
        ({"a.csv": "user,item,rating\na,,1\n"}, "line 2: the item is ''"),
        ({"a.csv": "user,item,rating\na,x,1,2\n"}, "line 2"),
        ({"a.csv": "user,item,rating\n"}, "no ratings"),
        ({"a.csv": "1,2,3\n"}, "one user column"),
        ({"a.csv": ""}, "one user column"),
        ({"a.csv": "user,item,rating,score\n"}, "one rating column"),
        ({"u.data": "1\t2\t3\t0\n1\t2\n"}, "line 2: the rating is ''"),
        ({"u.data": "1\t3\t3\t0\n", "u.item": lines("|", FLAGGED)}, "line 1.*u.item does not list"),
        ({"ratings.dat": "1::2::3::0\n", "movies.dat": "2::A::War\n3::B\n"}, "movies.dat, line 2"),
    ],
)
def test_a_bad_row_is_named(files, message, tmp_path):
    with pytest.raises(jaxsim.InputError, match=message):
        society.read_ratings(saved(tmp_path, files))


def test_a_fitted_world_keeps_two_camps_apart_without_genres(tmp_path, key):
    rows = [(u, i, 5 - 2 * (i % 5 == 0)) for u in range(4) for i in range(10) if i // 5 == u % 2]
    path = saved(tmp_path, {"a.csv": "user,item,rating\n" + lines(",", rows)})
    env = society.fit(society.read_ratings(path), key)
    items, taste = env.draw_world(key)
    assert (env.num_users, env.num_items, env.title(3)) == (4, 10, "Item 3")
    np.testing.assert_allclose(
        items.quality, np.tile([6, 10, 10, 10, 10], 2) / 6 - 9.2 / 6, atol=1e-6
    )
    liked = items.vector[1:5].sum(axis=0)
    np.testing.assert_allclose(taste[0], liked / np.linalg.norm(liked), atol=1e-6)
    assert not np.any(items.genres[:5] @ items.genres[5:].T)
    crowd = env.replace(num_users=50).draw_world(key)[1]
    assert (len(crowd), len(np.unique(crowd, axis=0))) == (50, 2)
    with pytest.raises(jaxsim.InputError, match="cover 10 items"):
        env.replace(num_items=11)
