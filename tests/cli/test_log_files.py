import time

from app.embedded import log_files


def test_a_large_log_is_rotated_while_its_writer_keeps_it_open(tmp_path, monkeypatch):
    monkeypatch.setattr(log_files, "MOST_BYTES", 100)
    monkeypatch.setattr(log_files, "LOOK_EVERY_S", 0.01)
    (tmp_path / "broker.log").write_bytes(b"small")
    with (tmp_path / "worker.log").open("ab", buffering=0) as log, log_files.rotating(tmp_path):
        for line in (b"a" * 200, b"b" * 200):
            log.write(line)
            deadline = time.monotonic() + 30
            while (tmp_path / "worker.log").stat().st_size and time.monotonic() < deadline:
                time.sleep(0.01)
        log.write(b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "broker.log": b"small",
        "worker.log": b"new",
        "worker.log.1": b"b" * 200,
    }
