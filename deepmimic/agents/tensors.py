"""The one place that imports TensorFlow: quietly, on the CPU and with one thread."""

import contextlib
import os

from deepmimic.util.quiet import silenced

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
with silenced():
    import tensorflow as tf

    # These fail if the calling program has already used TensorFlow; its settings then stand.
    with contextlib.suppress(RuntimeError):
        tf.config.set_visible_devices([], "GPU")
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.constant(0)
tf.get_logger().setLevel("ERROR")
