"""Networks and their gradients. Only these modules import TensorFlow and Keras."""
