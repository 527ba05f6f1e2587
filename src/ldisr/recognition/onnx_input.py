"""The input that an ONNX model wants, which OpenCV does not tell. Fields are as in onnx.proto.

The `onnx` package would read them too, but its import takes longer than a whole `ldisr identify`.
"""

from collections import defaultdict
from typing import Any, NamedTuple

from ldisr.errors import FormatError

#: A model whose first sum is one of these takes levels from 0 to 255, and scales them itself.
_SCALINGS = {b"Add", b"Sub", b"Mul", b"Div"}
_LAYOUTS = {b"Identity", b"Cast", b"Transpose"}


class ImageInput(NamedTuple):
    name: str
    side: int
    channels_last: bool
    scales_itself: bool


def image_input(model: bytes) -> ImageInput:
    graph = _fields(_fields(memoryview(model))[7][0])
    nodes = [_fields(node) for node in graph[1]]
    # Old converters list the weights among the inputs, and quantizers leave them there unread.
    read = {bytes(name) for node in nodes for name in node[1]}
    read -= {bytes(_fields(weights)[8][0]) for weights in graph[5]}
    read -= {bytes(output) for node in nodes for output in node[2]}
    inputs = [each for each in map(_fields, graph[11]) if bytes(each[1][0]) in read]
    shapes = [_shape(each[2][0]) for each in inputs]
    if len(shapes) != 1 or len(shapes[0]) != 4 or 3 not in shapes[0][1::2]:
        raise FormatError(f"takes {shapes[:3]}; expected one input of (N, 3, 112, 112)")
    name = tensor = bytes(inputs[0][1][0])
    kind = b""
    for node in nodes:
        if tensor in map(bytes, node[1]):
            kind, tensor = bytes(node[4][0]), bytes(node[2][0])
            if kind not in _LAYOUTS:
                break
    side = shapes[0][2] or 112
    if side > 1024:
        raise FormatError(f"takes {shapes}; expected a face of about 112 pixels")
    return ImageInput(name.decode(), side, shapes[0][1] != 3, kind in _SCALINGS)


def _shape(kind: memoryview) -> list[int]:
    """0 for a length that is left open."""
    dimensions = _fields(_fields(_fields(kind)[1][0])[2][0])[1]
    return [sum(_fields(dimension)[1]) for dimension in dimensions]


def _fields(message: memoryview) -> dict[int, list[Any]]:
    """The values of each field of a Protocol Buffers message: numbers, or views of bytes."""
    fields: dict[int, list[Any]] = defaultdict(list)
    while message:
        tag, message = _number(message)
        if tag & 7 in (1, 5):
            message = message[8 if tag & 7 == 1 else 4 :]
            continue
        value, message = _number(message)
        fields[tag >> 3].append(message[:value] if tag & 7 else value)
        message = message[value:] if tag & 7 else message
    return fields


def _number(data: memoryview) -> tuple[int, memoryview]:
    value = 0
    for place, byte in enumerate(data[:10]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, data[place + 1 :]
    raise ValueError("a number is cut short")
