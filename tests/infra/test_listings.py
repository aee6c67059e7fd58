"""Folders that cannot be read, odd names, and stores other than AWS."""

import os
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from urllib.parse import urlsplit

import fsspec
import geopandas as gpd
import pytest
import services
from flights import link_photos
from fsspec.implementations.memory import MemoryFileSystem

from canalscan import flows
from canalscan.infra import storage
from canalscan.schemas.campaign import CampaignSettings
from canalscan.schemas.errors import InputError

GBK = os.fsdecode("渠道".encode("gbk"))
# Root reads any folder, so the listing is made as an ordinary user.
LIST_AS_A_USER = """
import os, sys
from canalscan.infra import storage
if os.getuid() == 0:
    os.setuid(65534)
try:
    print([file.path for file in storage.list_files(sys.argv[1])])
except storage.InputError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("folder", "mode", "words"),
    [
        ("101MEDIA", 0o000, "101MEDIA cannot be read"),
        ("101MEDIA", 0o444, "b.jpg cannot be read"),
        ("lost+found", 0o000, "['a.jpg']"),
    ],
)
def test_an_unreadable_subfolder_is_refused_unless_it_is_the_systems(folder, mode, words):
    with tempfile.TemporaryDirectory() as root:
        os.chmod(root, 0o755)
        for name in ("a.jpg", f"{folder}/b.jpg"):
            storage.write_bytes(f"{root}/{name}", b"")
        os.chmod(f"{root}/{folder}", mode)
        assert words in subprocess.check_output(
            [sys.executable, "-c", LIST_AS_A_USER, root], text=True
        )


def test_a_link_to_a_disk_that_is_not_mounted_is_refused(tmp_path):
    (tmp_path / "101MEDIA").symlink_to(tmp_path / "unmounted")
    with pytest.raises(InputError, match="101MEDIA cannot be read"):
        storage.list_files(str(tmp_path))


def test_any_name_on_a_disk_is_listed_as_text_that_opens_it(tmp_path):
    names = [f"{GBK}.txt", r"\xc7\xfe.txt", r"\x5c", "K12::left", "渠道.txt"]
    (folder := tmp_path / GBK).mkdir()
    for number, name in enumerate(names):
        (folder / name).write_text(str(number))
    (listed,) = storage.list_level(str(tmp_path))[0]
    root = f"{tmp_path}/{listed}"
    assert root == storage.absolute(str(folder)) == storage.absolute(root)
    paths = [file.path.encode().decode() for file in storage.list_files(root)]
    assert sorted(int(storage.read_bytes(f"{root}/{path}")) for path in paths) == [0, 1, 2, 3, 4]
    with pytest.raises(InputError, match="not UTF-8"):
        storage.filesystem(f"{root}/K12::left")


def test_a_campaign_takes_gbk_names_and_double_colons_down_to_the_store(tiny, scheduler, tmp_path):
    photos = link_photos(tiny.photos, tmp_path / f"flights/K12::{GBK}")
    for photo in sorted(photos.iterdir()):
        photo.rename(photos / f"{GBK}{photo.name}")
    (photos / f"{GBK}.txt").write_text("notes")
    settings = tiny.settings.model_copy(update={"scheduler": scheduler})
    store = tmp_path / GBK
    done = flows.campaign(str(photos.parent), str(store), settings, CampaignSettings(settle_s=0))
    assert done.counts == {"processed": 1} and done.complete
    with open(next((store / "frames").glob("*.parquet")), "rb") as file:
        assert gpd.read_parquet(file).path.str.startswith(r"\xc7\xfe\xb5\xc0").all()


def test_a_double_colon_is_part_of_a_name_on_s3(bucket):
    storage.write_bytes(f"{bucket}/K12::left/a::b.jpg", b"one")
    assert storage.list_level(bucket)[0] == ["K12::left"]
    assert [file.path for file in storage.list_files(f"{bucket}/K12::left")] == ["a::b.jpg"]
    assert storage.read_bytes(f"{bucket}/K12::left/a::b.jpg") == b"one"


# The fields of GCSFileSystem._process_object, and of adlfs' FORWARDED_BLOB_PROPERTIES.
CLOUD_FIELDS = {
    "gs": lambda at, tag: {"etag": tag, "generation": "1", "mtime": at, "ctime": at},
    "az": lambda at, tag: {
        "etag": f'"{tag}"',
        "last_modified": at,
        "creation_time": datetime(2020, 1, 1, tzinfo=UTC),
    },
}


@pytest.mark.parametrize("cloud", CLOUD_FIELDS)
def test_google_and_azure_listings_give_versions_and_arrival_times(cloud):
    class Cloud(MemoryFileSystem):
        protocol, store, pseudo_dirs = f"like{cloud}", {}, [""]
        find = fsspec.AbstractFileSystem.find

        @classmethod
        def _strip_protocol(cls, path):
            return super()._strip_protocol(path.removeprefix(f"{cls.protocol}://"))

        def ls(self, path, detail=True, **_):
            return [self.info(name) for name in super().ls(path, detail=False)]

        def info(self, path, **_):
            plain = {key: super(Cloud, self).info(path)[key] for key in ("name", "size", "type")}
            file = self.store.get(plain["name"])
            return plain | (
                CLOUD_FIELDS[cloud](file.modified, file.getvalue().hex()) if file else {}
            )

    fsspec.register_implementation(Cloud.protocol, Cloud, clobber=True)
    flight, started = f"{Cloud.protocol}://canal/flight", datetime.now(UTC).timestamp()
    storage.write_bytes(f"{flight}/a.jpg", b"one")
    (first,) = storage.list_files(flight)
    storage.write_bytes(f"{flight}/a.jpg", b"two")
    listing = storage.list_folder(flight)
    assert first.version != listing.files[0].version == storage.file_version(f"{flight}/a.jpg")
    assert listing.changed_s >= started


def test_uploads_carry_no_checksum_that_other_s3_stores_refuse(bucket, s3_endpoint, monkeypatch):
    import s3fs

    proxy, sent = services.Proxy(urlsplit(s3_endpoint).port), []

    class Recording(proxy.RequestHandlerClass):
        def do_PUT(self):
            sent.append(str(self.headers).lower())
            self.forward()

    proxy.RequestHandlerClass = Recording
    monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
    s3fs.S3FileSystem.clear_instance_cache()
    try:
        storage.write_bytes(f"{bucket}/layer", b"rows")
    finally:
        s3fs.S3FileSystem.clear_instance_cache()
        proxy.shutdown()
    (headers,) = sent
    assert "checksum" not in headers and "aws-chunked" not in headers
