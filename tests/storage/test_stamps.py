import os

from workbench.storage.stamps import listing, stamp


def test_every_quick_write_of_the_same_size_is_seen(tmp_path):
    file, stamps = tmp_path / "w.bin", set()
    for number in range(10):
        file.write_text(str(number))
        stamps.add(stamp([str(file)]))
    assert len(stamps) == 10 and stamp([str(file)]) in stamps


def test_a_write_that_keeps_the_date_is_seen(tmp_path):
    file = tmp_path / "w.bin"
    file.write_text("1")
    before, dated = stamp([str(file)]), file.stat().st_mtime_ns
    file.write_text("2")
    os.utime(file, ns=(dated, dated))
    assert stamp([str(file)]) != before


def test_a_listing_has_the_names_and_a_folder_the_contents_too(tmp_path):
    def stamps():
        return stamp([listing(str(tmp_path))]), stamp([str(tmp_path)])

    empty = stamps()
    (tmp_path / "a").write_text("1")
    made = stamps()
    (tmp_path / "a").write_text("2")
    edited = stamps()
    assert empty[0] != made[0] == edited[0]
    assert len({empty[1], made[1], edited[1]}) == 3
