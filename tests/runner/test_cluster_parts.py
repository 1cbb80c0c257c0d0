"""The machine lock and the transfer of content, which need no scheduler."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.model.errors import UserError
from workbench.runner.cluster import transfer
from workbench.runner.cluster.machine_lock import machine_lock
from workbench.runner.limits import Interrupted
from workbench.storage.content_store import ContentStore, digest_of


@pytest.mark.parametrize(("held", "wanted"), [(True, True), (True, False), (False, True)])
def test_a_timing_shares_the_machine_with_nothing(tmp_path, held, wanted):
    with (
        machine_lock(tmp_path / "lock", held, cancelled=lambda: True),
        pytest.raises(Interrupted),
        machine_lock(tmp_path / "lock", wanted, cancelled=lambda: True),
    ):
        pass


def test_builds_overlap_each_other_but_never_a_timing(tmp_path):
    inside, seen = [], set()

    def job(exclusive):
        with machine_lock(tmp_path / "lock", exclusive, cancelled=lambda: False):
            inside.append(exclusive)
            time.sleep(0.02)
            seen.add(tuple(inside))
            inside.remove(exclusive)

    with machine_lock(tmp_path / "lock", False, cancelled=lambda: True):
        job(False)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(job, [False, False, True] * 8))
    assert {together for together in seen if True in together} == {(True,)}


@given(st.lists(st.binary(max_size=40), max_size=6))
def test_content_arrives_whole_in_small_batches(tmp_path_factory, contents):
    here, there = (ContentStore(tmp_path_factory.mktemp("store")) for _ in range(2))
    files = {here.put(content): here.path(digest_of(content)) for content in contents}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transfer, "CHUNK_BYTES", 8)
        for batch in transfer.chunk_batches(files):
            assert sum(len(chunk.data) for chunk in batch) < 16
            for chunk in batch:
                transfer.write_chunk(chunk, there)
    assert {file.read_bytes() for file in there.folder.iterdir()} == set(contents)
    assert {file.name for file in there.folder.iterdir()} == set(files)


def test_a_file_that_changed_is_not_sent_under_its_old_digest(tmp_path):
    (tmp_path / "model.onnx").write_bytes(b"new")
    with pytest.raises(UserError, match=r"model\.onnx changed while it was in use"):
        list(transfer.chunk_batches({digest_of(b"old"): tmp_path / "model.onnx"}))
