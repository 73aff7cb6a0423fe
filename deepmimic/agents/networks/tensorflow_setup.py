"""The one place that imports TensorFlow and Keras: quietly, and with one thread."""

import contextlib
import os

from deepmimic.util.quiet import silenced

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
with silenced():
    import keras as keras
    import tensorflow as tf

    GPUS = tf.config.list_physical_devices("GPU")
    # These fail if the calling program has already used TensorFlow; its settings then stand.
    with contextlib.suppress(RuntimeError):
        for _gpu in GPUS:  # Ranks may share one.
            tf.config.experimental.set_memory_growth(_gpu, True)
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        tf.constant(0)
tf.get_logger().setLevel("ERROR")
