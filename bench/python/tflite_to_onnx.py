"""Rewrites a TFLite MobileNet as an ONNX graph with the same layers and weights."""

import sys
from pathlib import Path

import numpy as np
import onnx
import tflite
from onnx import helper, numpy_helper

model = tflite.Model.GetRootAsModel(Path(sys.argv[1]).read_bytes())
graph = model.Subgraphs(0)
nodes, initializers = [], []


def constant(values):
    name = f"constant{len(initializers)}"
    initializers.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
    return name


def add(kind, *inputs, **attributes):
    name = f"value{len(nodes)}"
    nodes.append(helper.make_node(kind, inputs, [name], **attributes))
    return name


def stored(index):
    tensor = graph.Tensors(index)
    data = model.Buffers(tensor.Buffer()).DataAsNumpy()
    return data.view(np.float16).reshape(tensor.ShapeAsNumpy())


def options_of(operator, kind):
    options, table = kind(), operator.BuiltinOptions()
    options.Init(table.Bytes, table.Pos)
    return options


def window(options):
    padding = "SAME_UPPER" if options.Padding() == tflite.Padding.SAME else "VALID"
    return {"strides": [options.StrideH(), options.StrideW()], "auto_pad": padding}


def convolve(x, weights, bias, options, group=1):
    result = add("Conv", x, constant(weights), constant(bias), group=group, **window(options))
    if options.FusedActivationFunction() == tflite.ActivationFunctionType.RELU6:
        return add("Clip", result, constant(0), constant(6))
    return result


def convert(kind, operator, x, *others):
    if kind == "CONV_2D":
        options = options_of(operator, tflite.Conv2DOptions)
        return convolve(x, others[0].transpose(0, 3, 1, 2), others[1], options)
    if kind == "DEPTHWISE_CONV_2D":
        options = options_of(operator, tflite.DepthwiseConv2DOptions)
        return convolve(x, others[0].transpose(3, 0, 1, 2), others[1], options, len(others[1]))
    if kind == "MAX_POOL_2D":
        options = options_of(operator, tflite.Pool2DOptions)
        size = [options.FilterHeight(), options.FilterWidth()]
        return add("MaxPool", x, kernel_shape=size, **window(options))
    if kind == "FULLY_CONNECTED":
        return add("Gemm", x, *map(constant, others), transB=1)
    if kind == "MEAN":
        return add("Flatten", add("GlobalAveragePool", x))
    return add({"ADD": "Add", "LOGISTIC": "Sigmoid"}[kind], x, *others)


values = {graph.Inputs(0): "picture"}
for operator in map(graph.Operators, range(graph.OperatorsLength())):
    kind = tflite.opcode2name(model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
    inputs = operator.InputsAsNumpy()
    values[operator.Outputs(0)] = (
        stored(inputs[0])
        if kind == "DEQUANTIZE"
        else convert(kind, operator, *map(values.get, inputs))
    )

picture = helper.make_tensor_value_info("picture", onnx.TensorProto.FLOAT, [1, 3, 224, 224])
outputs = [helper.make_empty_tensor_value_info(values[i]) for i in graph.OutputsAsNumpy()]
converted = helper.make_graph(nodes, "mobilenet", [picture], outputs, initializers)
onnx.save(helper.make_model(converted, opset_imports=[helper.make_opsetid("", 17)]), sys.argv[2])
