"""The face detector: two small convolutional networks."""

from dataclasses import dataclass

from ldisr.arrays import Array, Floats
from ldisr.model.part import Part, array_field

PROPOSER_WINDOW, PROPOSER_STRIDE = 16, 4
VERIFIER_WINDOW = 40
BLOCK_CHANNELS = 16
_MAX_LAYERS = 12
_MAX_CHANNELS = 256


@dataclass(frozen=True, eq=False)
class Detector(Part):
    """The proposer slides over the image; the verifier takes a closer look at what it names.

    A row of a network's layers is (kernel, stride, channels). Its weights hold, per layer and
    block of 16 channels, the biases and then a (kernel, kernel, inputs, 16) array.
    """

    proposer_layers: Array = array_field("int32", "proposer_layers", 3)
    proposer_weights: Floats = array_field("float32", "proposer_weights")
    verifier_layers: Array = array_field("int32", "verifier_layers", 3)
    verifier_weights: Floats = array_field("float32", "verifier_weights")
    #: Log-odds to pass: the verifier's first look, its second, and that plus the fit's.
    thresholds: Floats = array_field("float32", 3)

    def check(self) -> None:
        stride = self._check_network(self.proposer_layers, self.proposer_weights, PROPOSER_WINDOW)
        self.require(stride == PROPOSER_STRIDE, f"the proposer's stride is {stride}")
        self._check_network(self.verifier_layers, self.verifier_weights, VERIFIER_WINDOW)

    def _check_network(self, layers: Array, weights: Floats, window: int) -> int:
        self.require(len(layers) <= _MAX_LAYERS, f"a network has over {_MAX_LAYERS} layers")
        inputs, count, seen, total_stride = 1, 0, 1, 1
        for kernel, stride, channels in layers.tolist():
            self.require(
                1 <= stride <= kernel
                and 0 < channels <= _MAX_CHANNELS
                and channels % BLOCK_CHANNELS == 0,
                f"a layer is {(kernel, stride, channels)}",
            )
            count += (kernel * kernel * inputs + 1) * channels
            seen += (kernel - 1) * total_stride
            total_stride *= stride
            inputs = channels
        self.require(seen == window, f"a network sees {seen} samples; expected {window}")
        self.require(count == len(weights), f"{len(weights)} weights; expected {count}")
        return total_stride
