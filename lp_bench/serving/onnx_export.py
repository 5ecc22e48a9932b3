"""A graph-free model as ONNX graphs, which run on onnxruntime without torch."""

from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from lp_bench.errors import LPBenchError
from lp_bench.models import MLP
from lp_bench.nn.decoders import MlpDecoder
from lp_bench.nn.layers import Linear

try:
    from onnx import TensorProto, checker, helper, numpy_helper
except ImportError as error:
    raise LPBenchError('ONNX export needs the onnx extra: pip install ".[onnx]".') from error

_OPSET, _IR_VERSION = 17, 8


class Builder:
    def __init__(self, model: MLP) -> None:
        self.model = model
        self.nodes: list[Any] = []
        self.constants: dict[int, Any] = {}

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = []
        for item in inputs:
            if not isinstance(item, str):
                value = item.detach().numpy() if isinstance(item, nn.Parameter) else item
                name = f"constant_{len(self.constants)}"
                # The item is kept as well, so that its id stays unique.
                item = self.constants.setdefault(
                    id(item), (item, numpy_helper.from_array(value, name))
                )[1].name
            names.append(item)
        self.nodes.append(
            helper.make_node(operator, names, [f"value_{len(self.nodes)}"], **attributes)
        )
        return self.nodes[-1].output[0]

    def layers(self, x: str, layers: nn.Sequential) -> str:
        for layer in layers:
            if isinstance(layer, Linear):
                x = self.add("Gemm", x, layer.weight, layer.bias)
            elif isinstance(layer, nn.ReLU):
                x = self.add("Relu", x)
        return x

    def encode(self, x: str) -> str:
        if self.model.normalize != "none":
            length = self.add(f"Reduce{self.model.normalize.upper()}", x, axes=[1])
            x = self.add("Div", x, self.add("Max", length, np.array(1e-12, np.float32)))
        return self.layers(x, self.model.encoder)

    def decode(self, u: str, v: str) -> str:
        product = self.add("Mul", u, v)
        if isinstance(self.model.decoder, MlpDecoder):
            product = self.layers(product, self.model.decoder.mlp)
        return self.add("ReduceSum", product, np.array([1]), keepdims=0)

    def save(self, path: Path, inputs: dict[str, int], output: str, *width: int) -> None:
        def matrix(name: str, *shape: Any) -> Any:
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, [f"{name}_rows", *shape])

        self.nodes[-1].output[0] = output
        constants = [constant for _, constant in self.constants.values()]
        graph = helper.make_graph(
            self.nodes,
            path.stem,
            [matrix(*i) for i in inputs.items()],
            [matrix(output, *width)],
            constants,
        )
        opsets = [helper.make_opsetid("", _OPSET)]
        proto = helper.make_model(
            graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="lp_bench"
        )
        checker.check_model(proto)
        path.write_bytes(proto.SerializeToString())


def write_onnx(model: MLP, folder: Path) -> None:
    """model.onnx scores pairs of feature rows. encoder.onnx and decoder.onnx are its two halves."""
    features, hidden, ends = model.shape.num_features, model.hidden, ("source", "target")
    whole, encoder, decoder = Builder(model), Builder(model), Builder(model)
    whole.decode(*map(whole.encode, ends))
    whole.save(folder / "model.onnx", dict.fromkeys(ends, features), "score")
    encoder.encode("features")
    encoder.save(folder / "encoder.onnx", {"features": features}, "embedding", hidden)
    decoder.decode(*ends)
    decoder.save(folder / "decoder.onnx", dict.fromkeys(ends, hidden), "score")
