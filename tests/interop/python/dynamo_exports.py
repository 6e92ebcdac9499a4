"""Exports four kinds of picture model, with random weights, by PyTorch's dynamo exporter."""

import sys
from pathlib import Path

import timm
import torch

torch.manual_seed(0)
for name in ("resnet18", "vit_tiny_patch16_224", "mobilenetv3_large_100", "convnext_atto"):
    model = timm.create_model(name)
    pictures = torch.randn(2, 3, 224, 224)
    # Fresh layers that start at zero would hide the layers before them.
    for parameter in model.parameters():
        if parameter.ndim == 1:
            torch.nn.init.uniform_(parameter, 0.1, 0.6)
    # One batch then sets the statistics of BatchNorm.
    for layer in model.modules():
        layer.momentum = 1
    with torch.no_grad():
        model(pictures)
    torch.onnx.export(
        model.eval(),
        (pictures[:1],),
        Path(sys.argv[1], f"{name.split('_')[0]}.onnx"),
        input_names=["x"],
        opset_version=23,
        dynamo=True,
        external_data=False,
        verbose=False,
    )
print("null")
