"""PyTorch's ResNet-18 on scikit-image's cat. Writes the picture, its logits and an ONNX model."""

import sys
from pathlib import Path

import numpy as np
import onnx
import timm
import torch
from onnx import helper, numpy_helper
from PIL import Image
from safetensors.torch import load_file, save_file
from skimage import data


def load_resnet(path):
    model = timm.create_model("resnet18")
    model.load_state_dict(load_file(path))
    return model.eval()


def normalized(pixels):
    values = (np.asarray(pixels) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.from_numpy(values.astype(np.float32))


def to_onnx(model):
    """The graph with batch norms folded, as an exporter writes it."""
    nodes, weights = [], []

    def node(op, *inputs, **attributes):
        names = [
            value if isinstance(value, str) else f"w{len(nodes)}_{i}"
            for i, value in enumerate(inputs)
        ]
        for name, value in zip(names, inputs, strict=True):
            if not isinstance(value, str):
                weights.append(numpy_helper.from_array(value.detach().numpy(), name))
        nodes.append(helper.make_node(op, names, [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def conv(x, layer, norm):
        fused = torch.nn.utils.fuse_conv_bn_eval(layer, norm)
        return node(
            "Conv", x, fused.weight, fused.bias, strides=layer.stride, pads=layer.padding * 2
        )

    x = node("Relu", conv("x", model.conv1, model.bn1))
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in [*model.layer1, *model.layer2, *model.layer3, *model.layer4]:
        y = conv(node("Relu", conv(x, block.conv1, block.bn1)), block.conv2, block.bn2)
        x = node("Relu", node("Add", y, conv(x, *block.downsample) if block.downsample else x))
    x = node("Flatten", node("GlobalAveragePool", x))
    x = node("Gemm", x, model.fc.weight, model.fc.bias, transB=1)
    ends = [
        [helper.make_tensor_value_info(name, 1, shape)]
        for name, shape in (("x", [1, 3, 224, 224]), (x, [1, 1000]))
    ]
    graph = helper.make_graph(nodes, "resnet18", *ends, weights)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


if __name__ == "__main__":
    resnet, folder = load_resnet(sys.argv[1]), Path(sys.argv[2])
    picture = Image.fromarray(data.chelsea()[:, 75:375]).resize((224, 224))
    picture.save(folder / "cat.ppm")
    nhwc = normalized(picture)[None]
    nchw = nhwc.permute(0, 3, 1, 2).contiguous()
    with torch.no_grad():
        save_file({"nhwc": nhwc, "nchw": nchw, "logits": resnet(nchw)}, folder / "cat.safetensors")
    onnx.save(to_onnx(resnet), folder / "resnet18.onnx")
