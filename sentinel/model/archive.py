"""The model file: a zip of JSON and plain arrays. Nothing in it is run."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from sentinel.core.errors import SentinelError
from sentinel.core.files import atomic_output

FORMAT = 2
MAX_BYTES = 1 << 30
MAX_JSON_BYTES = 1 << 25
"""Once unpacked."""


def write(path: Path, manifest: dict[str, Any], weights: dict[str, Any]) -> None:
    """`weights` is JSON in which arrays and bytes may appear. The same model gives the same bytes."""
    members: dict[str, bytes] = {}

    def store(value: Any) -> dict[str, str]:
        name = f"weights/{len(members)}.{'bin' if isinstance(value, bytes) else 'npy'}"
        if not isinstance(value, bytes):
            np.save(stream := io.BytesIO(), value, allow_pickle=False)
            value = stream.getvalue()
        members[name] = value
        return {"$file": name}

    members["weights.json"] = json.dumps(weights, default=store).encode()
    members["manifest.json"] = json.dumps({"format": FORMAT, **manifest}, indent=1).encode()
    if sum(map(len, members.values())) > MAX_BYTES:
        raise SentinelError("The model is over 1 GiB, the most that sentinel loads. Train a smaller one.")
    with atomic_output(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, data in sorted(members.items()):
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 3)


def read(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The manifest and the weights, both still to be validated."""
    with opened(path) as archive:
        manifest = json.loads(member(archive, "manifest.json", MAX_JSON_BYTES))
        if manifest["format"] > FORMAT:
            raise SentinelError(
                f"{path} is a model of format {manifest['format']}, and this sentinel reads up to format "
                f"{FORMAT}. Upgrade sentinel."
            )
        fetched: set[str] = set()

        def fetch(item: dict[str, Any]) -> Any:
            if (name := item.get("$file")) is None:
                return item
            if name in fetched:  # or a small file could fill any memory
                raise ValueError(f"{name} is used twice")
            fetched.add(name)
            data = member(archive, name, MAX_BYTES)
            return (
                np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
                if name.endswith(".npy")
                else data
            )

        return manifest, json.loads(member(archive, "weights.json", MAX_JSON_BYTES), object_hook=fetch)


def opened(source: Path | io.BytesIO) -> zipfile.ZipFile:
    """A zip that unpacks to a bounded size."""
    archive = zipfile.ZipFile(source)
    members = archive.infolist()
    plain = all(each.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members)
    if not plain or sum(each.file_size for each in members) > MAX_BYTES:
        archive.close()
        raise ValueError("it may unpack to over 1 GiB")
    return archive


def member(archive: zipfile.ZipFile, name: str, most: int) -> bytes:
    size = archive.getinfo(name).file_size
    if size > most:
        raise ValueError(f"{name} is too large")
    with archive.open(name) as stream:
        return stream.read(size + 1)  # with no size given, zipfile inflates first and counts afterwards
