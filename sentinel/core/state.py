"""The file that holds a chain's state: a NumPy archive of JSON and plain arrays. Nothing in it is run."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sentinel.core.files import atomic_output
from sentinel.core.rows import State

VERSION = 1


def write_state(path: Path, state: State) -> None:
    arrays: dict[str, Any] = {}

    def aside(value: object) -> dict[str, str]:
        if not isinstance(value, np.ndarray | pd.DataFrame):
            raise TypeError(f"a state cannot hold a {type(value).__name__}")
        name = f"array{len(arrays)}"
        kind, arrays[name] = (
            ("$array", value) if isinstance(value, np.ndarray) else ("$frame", _packed(value))
        )
        return {kind: name}

    text = json.dumps({"version": VERSION, "state": state}, default=aside)
    with atomic_output(path) as scratch, scratch.open("wb") as file:
        scratch.chmod(0o600)  # it holds addresses, and the seed that keeps packets from colliding
        np.savez(file, json=np.frombuffer(text.encode(), np.uint8), **arrays)


def _packed(frame: pd.DataFrame) -> Any:
    """Its bytes as an Arrow stream, in an array."""
    sink, table = pa.BufferOutputStream(), pa.Table.from_pandas(frame, preserve_index=False)
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)


def read_state(path: Path) -> State:
    with np.load(path, allow_pickle=False) as archive:

        def whole(part: dict[str, Any]) -> Any:
            if "$frame" in part:
                return pa.ipc.open_stream(archive[part["$frame"]].tobytes()).read_pandas()
            return archive[part["$array"]] if "$array" in part else part

        saved = json.loads(archive["json"].tobytes(), object_hook=whole)
    if saved["version"] > VERSION:
        raise ValueError("it is from a newer sentinel")
    return dict(saved["state"])
