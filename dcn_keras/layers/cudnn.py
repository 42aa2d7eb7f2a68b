"""An LSTM's whole sequence in one cuDNN call, for training on a GPU. TensorFlow only."""

from dcn_keras.layers.common import ON_TENSORFLOW, Tensor

if ON_TENSORFLOW:
    import tensorflow as tf


def is_cudnn_available() -> bool:
    """Returns whether TensorFlow sees an NVIDIA GPU. ROCm's library has another gate order."""
    return (
        ON_TENSORFLOW
        and tf.test.is_built_with_cuda()
        and bool(tf.config.get_visible_devices("GPU"))
    )


def run_cudnn_lstm(
    sequences: Tensor, kernel: Tensor, recurrent_kernel: Tensor, bias: Tensor
) -> Tensor:
    """Maps (B, t, d) to the hidden states (B, t, units), given weights in Keras's layout."""
    batch_size, length, _ = tf.unstack(tf.shape(sequences))
    # cuDNN stores each gate's matrix transposed, and has a second bias.
    parts = tf.transpose(kernel), tf.transpose(recurrent_kernel), tf.zeros_like(bias), bias
    initial_state = tf.zeros((batch_size, 1, recurrent_kernel.shape[0]), sequences.dtype)
    return tf.raw_ops.CudnnRNNV3(
        input=sequences,
        input_h=initial_state,
        input_c=initial_state,
        params=tf.concat([tf.reshape(part, [-1]) for part in parts], axis=0),
        is_training=True,
        rnn_mode="lstm",
        sequence_lengths=tf.fill([batch_size], length),
        time_major=False,
    )[0]
