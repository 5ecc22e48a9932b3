"""A graph-free model as ONNX graphs, which run on onnxruntime without torch."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from lp_bench.errors import LPBenchError, needs_extra, require
from lp_bench.models import MLP
from lp_bench.nn.decoders import DirectedDecoder, DotDecoder, MlpDecoder
from lp_bench.nn.layers import Dropout, Linear
from lp_bench.nn.node_encoder import (
    POPULARITY_BASE,
    POPULARITY_SCALE,
    DirectionAndPopularity,
    FeatureScaling,
)

try:
    from onnx import TensorProto, checker, helper, numpy_helper
except ImportError as error:
    raise LPBenchError(needs_extra("The export of a graph-free model", "onnx")) from error

_OPSET = 17
_IR_VERSION = 8
_SHORTEST_ROW = 1e-12  # A row of zeros is divided by this, and so stays zero.
_HALVES = ["source_embedding", "target_embedding"]
_INSTEAD = "use predict, or export a model made of lp_bench's Linear, ReLU and dropout"
_IDLE_LAYERS = (Dropout, nn.Dropout, nn.Identity)


class Builder:
    """Collects the operations of one ONNX graph. Its methods take and return names of values."""

    def __init__(self, model: MLP) -> None:
        self.model = model
        self.operations: list[Any] = []
        self.constants: dict[str, Any] = {}
        tensors = [*model.named_parameters(), *model.named_buffers()]
        self.weight_names = {tensor: name for name, tensor in tensors}

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value_{len(self.operations)}"
        self.operations.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, name: str, value: np.ndarray) -> str:
        self.constants[name] = numpy_helper.from_array(value, name)
        return name

    def number(self, value: float) -> str:
        return self.constant(f"number_{value}", np.array(value, np.float32))

    def weight(self, weight: Tensor) -> str:
        return self.constant(self.weight_names[weight], weight.detach().float().numpy())

    def layers(self, x: str, layers: nn.Module) -> str:
        """Apply a sequence of layers. One that is not known here is refused, never skipped."""
        _require_exactly(layers, nn.Sequential)
        rules: dict[type, Any] = {
            Linear: self._linear,
            nn.ReLU: lambda x, _: self.add("Relu", x),
            nn.GELU: self._gelu,
            nn.BatchNorm1d: self._batch_norm,
            FeatureScaling: self._feature_scaling,
            DirectionAndPopularity: self._direction_and_popularity,
        }
        for layer in layers.children():
            _require_exactly(layer, *rules, *_IDLE_LAYERS)
            if type(layer) in rules:
                x = rules[type(layer)](x, layer)
        return x

    def _linear(self, x: str, layer: Linear) -> str:
        if layer.centre is not None:
            x = self.add("Sub", x, self.weight(layer.centre))
        weights = [layer.weight] if layer.bias is None else [layer.weight, layer.bias]
        return self.add("Gemm", x, *map(self.weight, weights))

    def _batch_norm(self, x: str, layer: nn.BatchNorm1d) -> str:
        tensors = [layer.weight, layer.bias, layer.running_mean, layer.running_var]
        known = [tensor for tensor in tensors if tensor is not None]
        require(
            len(known) == len(tensors), f"The ONNX exporter needs a usual BatchNorm: {_INSTEAD}."
        )
        return self.add("BatchNormalization", x, *map(self.weight, known), epsilon=layer.eps)

    def _gelu(self, x: str, layer: nn.GELU) -> str:
        """x (1 + erf(x / √2)) / 2."""
        require(layer.approximate == "none", f"The ONNX exporter needs an exact GELU: {_INSTEAD}.")
        erf = self.add("Erf", self.add("Div", x, self.number(math.sqrt(2))))
        halved = self.add("Div", x, self.number(2.0))
        return self.add("Mul", halved, self.add("Add", erf, self.number(1.0)))

    def _feature_scaling(self, x: str, layer: FeatureScaling) -> str:
        centred = self.add("Sub", x, self.weight(layer.centre))
        return self._unit_rows(self.add("Mul", centred, self.weight(layer.weights)), "l2")

    def _direction_and_popularity(self, x: str, layer: DirectionAndPopularity) -> str:
        width = self.model.hidden // layer.parts
        length = self.add("Exp", self.weight(layer.log_length))
        columns = []
        for start in range(0, self.model.hidden, width):
            last = start + width - 1
            direction = self._unit_rows(self._columns(x, start, last), "l2")
            columns.append(self.add("Mul", direction, length))
            scaled = self.add(
                "Mul", self._columns(x, last, last + 1), self.number(POPULARITY_SCALE)
            )
            columns.append(self.add("Add", scaled, self.number(POPULARITY_BASE)))
        return self.add("Concat", *columns, axis=1)

    def _unit_rows(self, x: str, norm: str) -> str:
        length = self.add(f"Reduce{norm.upper()}", x, axes=[1])
        return self.add("Div", x, self.add("Max", length, self.number(_SHORTEST_ROW)))

    def encode(self, x: str) -> str:
        """[B, F] features -> [B, H] embeddings."""
        if self.model.normalize != "none":
            x = self._unit_rows(x, self.model.normalize)
        if self.model.input_scale != 1:
            x = self.add("Mul", x, self.number(self.model.input_scale))
        return self.layers(x, self.model.encoder)

    def encode_ends(self, x: str) -> tuple[str, str]:
        """[B, F] features -> their embeddings as sources and as targets."""
        z = self.encode(x)
        if not self.model.tells_direction:
            return z, z
        half = self.model.hidden // 2
        return self._columns(z, 0, half), self._columns(z, half, 2 * half)

    def _columns(self, x: str, start: int, stop: int) -> str:
        first = self.constant(f"column_{start}", np.array([start], np.int64))
        end = self.constant(f"column_{stop}", np.array([stop], np.int64))
        return self.add("Slice", x, first, end, self.constant("columns", np.array([1])))

    def decode(self, source: str, target: str) -> str:
        """A source's and a target's embeddings -> [B] scores."""
        decoder: nn.Module = self.model.decoder
        if type(decoder) is DirectedDecoder:
            decoder = decoder.inner
        _require_exactly(decoder, DotDecoder, MlpDecoder)
        product = self.add("Mul", source, target)
        if isinstance(decoder, MlpDecoder):
            product = self.layers(product, decoder.mlp)
        return self.add("ReduceSum", product, self.constant("columns", np.array([1])), keepdims=0)

    def save(
        self, path: Path, inputs: dict[str, int], outputs: list[str], width: int | None
    ) -> None:
        """Write the graph. `inputs` has their widths, and the last values are named `outputs`."""
        for operation, output in zip(self.operations[-len(outputs) :], outputs, strict=True):
            operation.output[0] = output
        graph = helper.make_graph(
            self.operations,
            path.stem,
            [_rows(name, input_width) for name, input_width in inputs.items()],
            [_rows(output, width) for output in outputs],
            list(self.constants.values()),
        )
        opsets = [helper.make_opsetid("", _OPSET)]
        proto = helper.make_model(
            graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="lp_bench"
        )
        checker.check_model(proto)
        path.write_bytes(proto.SerializeToString())


def _rows(name: str, width: int | None) -> Any:
    """The type of a value with any number of rows: a matrix, or without a width a vector."""
    shape: list[Any] = [f"{name}_rows"] if width is None else [f"{name}_rows", width]
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def _require_exactly(module: nn.Module, *known: type) -> None:
    """A subclass may compute something else, so it does not count."""
    require(
        type(module) in known,
        f"The ONNX exporter does not know the layer {type(module).__name__}: {_INSTEAD}.",
    )


def write_onnx(model: MLP, folder: Path) -> None:
    """model.onnx scores pairs of feature rows. encoder.onnx and decoder.onnx are its two halves."""
    for method in ("inputs", "encode", "decode"):
        require(
            getattr(type(model), method) is getattr(MLP, method),
            f"The ONNX exporter cannot follow this model's own `{method}`: {_INSTEAD}.",
        )
    features = model.shape.num_features
    embeddings = _HALVES if model.tells_direction else ["embedding"]
    width = model.hidden // len(embeddings)

    whole = Builder(model)
    source, _ = whole.encode_ends("source")
    _, target = whole.encode_ends("target")
    whole.decode(source, target)
    whole.save(folder / "model.onnx", {"source": features, "target": features}, ["score"], None)

    encoder = Builder(model)
    encoder.encode_ends("features")
    encoder.save(folder / "encoder.onnx", {"features": features}, embeddings, width)

    decoder = Builder(model)
    decoder.decode("source", "target")
    decoder.save(folder / "decoder.onnx", {"source": width, "target": width}, ["score"], None)
