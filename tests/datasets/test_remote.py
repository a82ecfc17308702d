"""Datasets on a real web server and a real S3 server, both on loopback."""

import os
import random
import shutil
import socket
import subprocess
import time

import numpy as np
import pytest

from benchmarks.serving import serving
from lineage_audit.datasets import ReadOptions, declared_splits, open_dataset
from lineage_audit.datasets.places import ahead, bucket, remote, spool
from lineage_audit.datasets.places.naming import path_of
from lineage_audit.datasets.places.remembered import remembering
from lineage_audit.errors import AuditError
from tests.datasets.making import footage, ids, picture, read, sent, shows, write, write_tar, write_video
from tests.datasets.test_archives import PACKERS, zipped
from tests.datasets.test_containers import write_robomimic
from tests.datasets.test_episodes import write_buffer
from tests.datasets.test_lerobot import write_lerobot
from tests.datasets.written.make import HERE

KEY, SECRET = "dummy-key", "dummy-secret"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(remote, "RETRY_WAITS", (0, 0))


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "a.mp4").read_bytes()


@pytest.fixture(scope="module")
def mix(tmp_path_factory, video):
    """A bucket's folder, with one of most layouts in `data/`."""
    root = tmp_path_factory.mktemp("buckets") / "bucket" / "data"
    for name in ("pour/a b#1%20é&.mp4", "listed/a.mp4"):
        write(root / name, video)
    write(root / "pour/a.txt", "a caption")
    write(root / "listed/metadata.csv", "file_name,label\na.mp4,stir\n")
    for number in range(4):
        write(root / f"frames/{number}.png", picture(footage()[number]))
    tar = write_tar(root / "shard.tar", [("k.mp4", video), ("k.cls", b"3")]).read_bytes()
    write(root / "shard.tar.gz", PACKERS["tar.gz"](tar))
    write(root / "videos.zip", zipped([("x/a.mp4", video)]))
    np.save(root / "one.npy", footage())
    np.savez_compressed(root / "packed.npz", frames=footage())
    write_robomimic(root / "lift.hdf5")
    write_lerobot(root / "lerobot", "v3.0")
    write_buffer(root / "buffer.zarr")
    shutil.copy(HERE / "hugging-face.parquet", root)
    return root


def contents(dataset):
    def of(clip):
        views = [(view.name, view.digest(), len(list(view.frames()))) for view in clip.views]
        return clip.label, views, clip.states and clip.states().tolist()

    return {clip.id: of(sent(clip)) for clip in dataset.clips}, dataset.unreadable, dataset.splits


@pytest.fixture(scope="module")
def on_disk(mix):
    return contents(open_dataset(mix))


def test_every_layout_reads_as_from_disk_and_each_byte_is_fetched_once(mix, on_disk, tmp_path):
    with serving(mix.parent) as server:
        with remembering(tmp_path):
            dataset = open_dataset(f"{server.url}/data/")
        assert contents(dataset) == on_disk
        assert all(count <= (mix.parent / name).stat().st_size for name, count in server.sent.items())
        server.sent.clear()
        with remembering(tmp_path):
            spool.folder_in.cache_clear()  # As in another run.
            again = open_dataset(f"{server.url}/data")
            stamps = [
                [view.stamp() for clip in each.clips for view in clip.views] for each in (dataset, again)
            ]
        assert stamps[0] == stamps[1]
        assert not server.sent


@pytest.fixture
def server(tmp_path, video):
    for name in ("train/a.mp4", "train/b.mp4", "test/c.mp4"):
        write(tmp_path / name, video)
    with serving(tmp_path) as server:
        yield server


@pytest.mark.parametrize("ranges", [True, False])
def test_a_large_file_is_fetched_once_in_any_order(server, tmp_path, ranges):
    rng, server.ranges = random.Random(0), ranges
    content = write(tmp_path / "large", rng.randbytes(5_000_001)).read_bytes()
    for _ in range(20):
        start, count = rng.randrange(len(content)), rng.choice([1, 999, 900_000])
        with path_of(f"{server.url}/large").open("rb") as file:
            file.seek(start)
            assert file.read(count) == content[start : start + count]
    assert path_of(f"{server.url}/large").read_bytes() == content
    assert server.sent == {"large": len(content)}


def test_the_spool_stays_within_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MOST_BYTES", 10_000)
    held = spool.Spool(tmp_path / "spool")
    for number in range(50):
        held.put("abc", number, bytes(1000))
    assert sum(held.holds("abc", number) for number in range(50)) == 10


def test_requests_overlap(server, tmp_path, video):
    for number in range(8):
        write(tmp_path / f"many/{number}.mp4", video)
    views = [clip.views[0] for clip in open_dataset(f"{server.url}/many").clips]
    server.gather(8)
    ahead.fetch_views(views)
    assert len({view.digest() for view in views}) == 1
    assert not server.meeting.broken


def test_a_failed_request_is_tried_again_and_then_names_its_cause(server):
    server.failures = {("GET", "train/a.mp4"): 2, ("GET", "train/b.mp4"): 99, ("GET", "train/"): 2}
    first, second = open_dataset(f"{server.url}/train").clips
    assert shows(first.views[0], footage())
    cause = "it could not be fetched: the server answered with status 503, in 3 tries"
    assert read(second.views[0]) == ([], cause)


@pytest.mark.parametrize("failing", [("GET", "train/"), ("GET", "")])
def test_a_listing_that_fails_part_way_stops_the_job(server, failing):
    server.failures = {failing: 99}
    with pytest.raises(AuditError, match="status 503"):
        declared_splits(server.url)


def test_a_changed_file_has_another_stamp(server, tmp_path):
    before = open_dataset(f"{server.url}/test").clips[0].views[0].stamp()
    write_video(tmp_path / "test/c.mp4", footage(5))
    (view,) = open_dataset(f"{server.url}/test").clips[0].views
    assert view.stamp() != before
    assert shows(view, footage(5))


def test_lists_and_patterns_need_no_index_pages(server, tmp_path):
    server.indexes = False
    with pytest.raises(AuditError, match="status 403"):
        open_dataset(f"{server.url}/train/")
    assert ids(open_dataset(f"{server.url}/train/{{a,b}}.mp4")) == ["a.mp4", "b.mp4"]
    write(tmp_path / "lists/a.txt", "../train/a.mp4\n../train/gone.mp4\n")
    listed = open_dataset(f"{server.url}/lists/a.txt")
    assert (ids(listed), list(listed.unreadable)) == (["../train/a.mp4"], ["../train/gone.mp4"])
    local = write(tmp_path / "b.txt", f"a.mp4\n{server.url}/train/b.mp4\n")
    assert ids(open_dataset(local, ReadOptions(root=f"{server.url}/train"))) == ["a.mp4", "b.mp4"]


def test_no_list_or_index_leads_to_another_address_or_to_the_disk(server, tmp_path):
    with serving(tmp_path) as other:
        elsewhere = f"{other.url}/test/c.mp4"
        write(tmp_path / "a.txt", f"train/a.mp4\n{elsewhere}\n{tmp_path}/test/c.mp4\n")
        for name in (f"{server.url}/a.txt", tmp_path / "a.txt"):
            assert elsewhere in open_dataset(name).unreadable
        assert ids(open_dataset(f"{server.url}/a.txt")) == ["train/a.mp4"]
        write(
            tmp_path / "train/index.html",
            f'<a href="?C=N">s</a><a href="./a.mp4">a</a><a href="{elsewhere}">',
        )
        causes = [read(clip.views[0])[1] for clip in open_dataset(f"{server.url}/train/").clips]
        assert causes == [None, "its link leads out of the folder, and is not followed"]
        assert not other.requests


@pytest.mark.parametrize("name", ["/gone", "/train::nothing", "/{x,y}.tar"])
@pytest.mark.parametrize("password", [f"user:{SECRET}", "user:another"])
def test_no_error_shows_credentials(server, name, password):
    server.password = password
    path, mark, split = name.partition("::")
    with pytest.raises(AuditError) as raised:
        open_dataset(f"{server.url.replace('//', f'//user:{SECRET}@')}{path}?token={SECRET}{mark}{split}")
    assert SECRET not in str(raised.value)
    assert server.url in str(raised.value)


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("ftp://127.0.0.1/a", "ftp:// is not read"),
        (f"s3://{KEY}:{SECRET}@bucket/a", "^s3://bucket/a: give the credentials through the environment"),
        ("hf://someone/something", "hf://datasets/OWNER/NAME"),
        ("http://127.0.0.1:port/a", "no valid host"),
    ],
)
def test_addresses_that_are_refused_before_any_request(address, words):
    with pytest.raises(AuditError, match=words):
        open_dataset(address)


@pytest.fixture
def s3(mix, monkeypatch):
    """Serves the mix, and gives the function that makes the client read its settings again."""
    s3fs = pytest.importorskip("s3fs", reason="needs the s3 extra")
    if not shutil.which("rclone"):
        pytest.skip("needs rclone, to serve S3")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    # With explicit keys, a loopback endpoint and no metadata service, the client asks no one else.
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {
        "ACCESS_KEY_ID": KEY,
        "SECRET_ACCESS_KEY": SECRET,
        "ENDPOINT_URL": "http://{}:{}".format(*address),
        "EC2_METADATA_DISABLED": "true",
        "DEFAULT_REGION": "us-east-1",
        "CONFIG_FILE": os.devnull,
        "SHARED_CREDENTIALS_FILE": os.devnull,
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)

    def forget_client():
        s3fs.S3FileSystem.clear_instance_cache()
        bucket._client_of.cache_clear()

    forget_client()
    options = ["--addr={}:{}".format(*address), f"--auth-key={KEY},{SECRET}", "--read-only", "--config="]
    with subprocess.Popen(["rclone", "serve", "s3", "--quiet", *options, mix.parent.parent]) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(address) == 0:
                        break
                time.sleep(0.05)
            yield forget_client
        finally:
            process.terminate()


def test_s3(s3, on_disk, tmp_path, monkeypatch):
    assert contents(open_dataset("s3://bucket/data")) == on_disk
    assert ids(open_dataset("s3://bucket/data/videos.zip/x")) == ["a.mp4"]
    listed = write(tmp_path / "a.txt", "listed/a.mp4\n../../bucket/data/listed/a.mp4\n")
    dataset = open_dataset(listed, ReadOptions(root="s3://bucket/data"))
    assert (ids(dataset), len(dataset.unreadable)) == (["listed/a.mp4"], 1)
    assert len(open_dataset("s3://bucket").clips) == len(on_disk[0])
    for gone in ("s3://bucket/gone", "s3://gone"):
        with pytest.raises(AuditError, match="no such file or folder"):
            open_dataset(gone)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    s3()
    with pytest.raises(AuditError, match="cannot be listed: access was refused"):
        open_dataset("s3://bucket/data")
