"""A browser that was taken over can leave anything where its download should be."""

import os

import pytest

from tabyard.browser.engines.local.temp_dir import open_untrusted

pytestmark = pytest.mark.unit


def test_a_plain_file_is_read(tmp_path):
    (tmp_path / "download").write_bytes(b"content")
    with open_untrusted(tmp_path / "download") as file:
        assert file.read() == b"content"


@pytest.mark.posix
@pytest.mark.parametrize(
    "leave",
    [lambda path: path.symlink_to(path.with_name("private")), lambda path: os.mkfifo(path), os.mkdir],
    ids=["link", "pipe", "folder"],
)
def test_anything_else_is_refused(tmp_path, leave):
    (tmp_path / "private").write_text("private")
    leave(tmp_path / "download")
    with pytest.raises(OSError, match=r"symbolic links|no plain file|directory"):
        open_untrusted(tmp_path / "download")
