"""Writes tiny ONNX encoders, as protobuf with the field numbers of onnx.proto."""

from pathlib import Path

import numpy as np

WESPEAKER = {"names": ("feats", "embs"), "shape": ("B", "T", 80)}
THREE_D = {"names": ("feature", "embedding"), "shape": ("batch_size", "frame_num", 80)}
WEIGHTS = np.random.default_rng(0).normal(size=(80, 8)).astype(np.float32)
FLOAT, INT64, FLOAT16 = 1, 7, 10


def varint(value):
    return bytes([value & 127 | 128]) + varint(value >> 7) if value > 127 else bytes([value])


def field(number, *values):
    found = b""
    for value in values:
        if isinstance(value, int):
            found += varint(number << 3) + varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            found += varint(number << 3 | 2) + varint(len(data)) + data
    return found


def entries(number, pairs):
    return field(number, *(field(1, key) + field(2, value) for key, value in pairs.items()))


def tensor(name, kind, shape=None):
    axes = [field(1 if isinstance(size, int) else 2, size) for size in shape or ()]
    described = field(1, kind) + (field(2, field(1, *axes)) if shape else b"")
    return field(1, name) + field(2, field(1, described))


def node(operator, inputs, output, **attributes):
    found = field(1, *inputs.split()) + field(2, output) + field(4, operator)
    for name, value in attributes.items():
        is_list = isinstance(value, list)
        held = field(8, *value) + field(20, 7) if is_list else field(3, value) + field(20, 2)
        found += field(5, field(1, name) + held)
    return found


def pooling(faulty):
    """Pool 100 frames at a time, as CAM++ does. Faulty runtimes acted as if zeros followed."""
    end = {"pads": [0, 99]} if faulty else {"ceil_mode": 1}
    window = {"kernel_shape": [100], "strides": [100], "count_include_pad": 1}
    return [
        node("Transpose", "sizes", "bands", perm=[0, 2, 1]),
        node("AveragePool", "bands", "pools", **window, **end),
        node("ReduceMean", "pools", "means", axes=[2], keepdims=0),
    ]


def graph(
    names=WESPEAKER["names"],
    shape=WESPEAKER["shape"],
    kind=FLOAT,
    metadata=None,
    weights_in=None,
    middle=None,
    more_inputs=(),
):
    """A projection of how much each band varies. `middle` makes `means` of `sizes`."""
    weights = field(1, *WEIGHTS.shape) + field(2, FLOAT) + field(8, "weights")
    if weights_in:
        weights += entries(13, {"location": weights_in}) + field(14, 1)
    else:
        weights += field(9, WEIGHTS.tobytes())
    nodes = [
        node("Cast", names[0], "floats", to=FLOAT),
        node("Abs", "floats", "sizes"),
        *(middle or pooling(faulty=False)),
        node("MatMul", "means weights", names[1]),
    ]
    inputs = field(11, tensor(names[0], kind, shape), *more_inputs)
    body = field(1, *nodes) + field(5, weights) + inputs + field(12, tensor(names[1], FLOAT))
    return field(1, 8) + field(7, body) + field(8, field(2, 13)) + entries(14, metadata or {})


def write(file, **options):
    path = Path(file).absolute()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(graph(**options))
    return path


def break_pooling(patch):
    """Have onnxruntime run `graph()` as its releases before 1.29 did."""
    import onnxruntime

    load, faulty = onnxruntime.InferenceSession, graph(middle=pooling(faulty=True))
    patch.setattr(onnxruntime, "InferenceSession", lambda _, *rest: load(faulty, *rest))
    patch.setattr("polyfuse.plugins.features.embedding._networks", {})
