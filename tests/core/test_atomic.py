import pytest

from jaxsim.core.atomic import atomic_path


def test_the_old_file_stands_until_the_new_one_is_whole(tmp_path):
    path = tmp_path / "table"
    path.write_text("old")
    with atomic_path(path) as temporary:
        temporary.write_text("new")
        assert path.read_text() == "old"
    assert path.read_text() == "new" and list(tmp_path.iterdir()) == [path]


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "table"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), atomic_path(path) as temporary:
        temporary.write_text("ne")
        raise OSError("the disk is full")
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_folders_are_made_and_links_and_permissions_kept(tmp_path):
    path, link = tmp_path / "runs" / "table", tmp_path / "latest"
    link.symlink_to(path)
    with atomic_path(link) as temporary:
        temporary.write_text("first")
    path.chmod(0o600)
    with atomic_path(link) as temporary:
        temporary.write_text("second")
    assert link.is_symlink() and path.read_text() == "second"
    assert path.stat().st_mode & 0o777 == 0o600
