import os

import pytest

from opkit.readers.tree import MAX_FILE_BYTES, Tree
from opkit.spec.errors import KernelError
from tests.repositories import add_operator, tiling_of


def test_a_tree_gives_clean_text_and_refuses_a_huge_file(tmp_path):
    file, tree = tmp_path / "a.h", Tree(tmp_path)
    file.write_bytes(b"\xef\xbb\xbfa\r\nb\xff\rc")
    assert tree.text(file) == "a\nb\ufffd\nc"
    os.truncate(file, MAX_FILE_BYTES + 1)
    with pytest.raises(KernelError, match="larger than the limit"):
        tree.text(file)


def test_each_user_of_a_shared_result_depends_on_its_files(tmp_path):
    file, tree, calls = tiling_of(add_operator(tmp_path)), Tree(tmp_path), []

    def length(tree, path):
        calls.append(path)
        return len(tree.text(path))

    for _ in range(2):
        with tree.recording() as seen:
            tree.shared(length, file)
        assert seen.files == {file}
    assert calls == [file]
