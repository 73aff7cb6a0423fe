"""Writing TensorBoard events without loading TensorFlow."""

import math
import time
from pathlib import Path

import numpy as np
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import RecordWriter
from tensorboardX.summary import make_histogram

from deepmimic.util.compiled import Array


class EventWriter:
    """Starts the file anew."""

    def __init__(self, path: Path) -> None:
        # Absolute, or a folder named like `s3:x` would be taken for an address.
        self._path, self._file = path, RecordWriter(str(path.absolute()))
        self._write(Event(wall_time=time.time(), file_version="brain.Event:2"))

    def _write(self, event: Event) -> None:
        try:
            self._file.write(event.SerializeToString())
            self._file.flush()
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from None

    def write(self, step: int, figures: dict[str, float]) -> None:
        event = Event(wall_time=time.time(), step=step)
        for name, value in figures.items():
            if math.isfinite(value):
                event.summary.value.add(tag=name, simple_value=value)
        self._write(event)

    def write_histograms(self, step: int, tables: dict[str, Array]) -> None:
        event = Event(wall_time=time.time(), step=step)
        for name, table in tables.items():
            if len(values := table[np.isfinite(table)].astype(float)):
                event.summary.value.add(tag=name, histo=make_histogram(values, 60))
        self._write(event)
