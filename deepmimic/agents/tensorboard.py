"""Writing TensorBoard events without the TensorBoard package."""

import math
import time
from pathlib import Path

from deepmimic.agents.tensors import tf


class EventWriter:
    """Starts the file anew."""

    def __init__(self, path: Path) -> None:
        from tensorflow.core.util.event_pb2 import Event

        self._event, self._path = Event, path
        self._file = tf.io.TFRecordWriter(str(path))
        self._file.write(
            Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString()
        )

    def write(self, step: int, figures: dict[str, float]) -> None:
        event = self._event(wall_time=time.time(), step=step)
        for name, value in figures.items():
            if math.isfinite(value):
                event.summary.value.add(tag=name, simple_value=value)
        try:
            self._file.write(event.SerializeToString())
            self._file.flush()
        except tf.errors.OpError as error:
            raise OSError(0, error.message, str(self._path)) from None
