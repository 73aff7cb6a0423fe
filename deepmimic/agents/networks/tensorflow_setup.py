"""The one place that imports TensorFlow: quietly, and with one thread."""

import contextlib
import os

from deepmimic.util.quiet import silenced

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
with silenced():
    import tensorflow as tf

    GPUS = tf.config.list_physical_devices("GPU")
tf.get_logger().setLevel("ERROR")


def claim_device(gpu: int | None) -> str:
    """Hide every GPU but this one, and return its name or the CPU's. Ranks may share a GPU."""
    chosen = [] if gpu is None else [GPUS[gpu]]
    # These fail if the calling program has already used TensorFlow; its settings then stand.
    with silenced(), contextlib.suppress(RuntimeError):
        tf.config.set_visible_devices(chosen, "GPU")
        for device in chosen:
            tf.config.experimental.set_memory_growth(device, True)
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        tf.constant(0)
    return "/GPU:0" if chosen else "/CPU:0"
