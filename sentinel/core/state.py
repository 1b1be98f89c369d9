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
        name, kind = f"array{len(arrays)}", "$array"
        if isinstance(value, pd.DataFrame):
            sink, table, kind = (
                pa.BufferOutputStream(),
                pa.Table.from_pandas(value, preserve_index=False),
                "$frame",
            )
            with pa.ipc.new_stream(
                sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")
            ) as writer:
                writer.write_table(table)
            value = np.frombuffer(sink.getvalue(), np.uint8)
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a state cannot hold a {type(value).__name__}")
        arrays[name] = value
        return {kind: name}

    text = json.dumps({"version": VERSION, "state": state}, default=aside)
    with atomic_output(path) as scratch, scratch.open("wb") as file:
        scratch.chmod(0o600)  # it holds addresses, and the seed that keeps packets from colliding
        np.savez(file, json=np.frombuffer(text.encode(), np.uint8), **arrays)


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
