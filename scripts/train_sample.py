"""Trains the bundled Fashion-MNIST classifier and saves it beside 1,000 test pictures.

Usage: python scripts/train_sample.py [folder of the data set's four .gz files]
Needs torch, numpy, onnx and safetensors. The default folder is Debian's dataset-fashion-mnist.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
import onnx
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn import functional

SEED = 1
EPOCHS = 8
BATCH = 128
BUNDLED_PICTURES = 1000
OUTPUT = Path(__file__).parent.parent / "sample"


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        widths = [(1, 32), (32, 64), (64, 128)]
        self.convs = nn.ModuleList(nn.Conv2d(i, o, 3, padding=1) for i, o in widths)
        self.norms = nn.ModuleList(nn.BatchNorm2d(o) for _, o in widths)
        self.fc1 = nn.Linear(128 * 3 * 3, 144)
        self.fc2 = nn.Linear(144, 10)

    def forward(self, pictures):
        x = pictures.unsqueeze(1) / 255
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = functional.max_pool2d(norm(conv(x)).relu(), 2)
        x = self.fc1(functional.dropout(x.flatten(1), 0.2, self.training)).relu()
        return self.fc2(x)

    def folded_weights(self):
        """Batch norms go into their convolutions, so the file runs on conv2d and linear alone."""
        layers = {
            f"conv{i + 1}": nn.utils.fuse_conv_bn_eval(conv, norm)
            for i, (conv, norm) in enumerate(zip(self.convs, self.norms, strict=True))
        }
        return nn.ModuleDict(layers | {"fc1": self.fc1, "fc2": self.fc2}).state_dict()


GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
fashion (uint8[n, 28, 28] pictures) => (float[n, 10] logits)
<float white = {255}, int64[1] channel = {1}> {
    floats = Cast <to = 1> (pictures)
    greys = Div (floats, white)
    pooled0 = Unsqueeze (greys, channel)
    %s
    features = Flatten (pooled3)
    sums = Gemm <transB = 1> (features, "fc1.weight", "fc1.bias")
    hidden = Relu (sums)
    logits = Gemm <transB = 1> (hidden, "fc2.weight", "fc2.bias")
}
"""
STAGE = """
    sums{i} = Conv <pads = [1, 1, 1, 1]> (pooled{before}, "conv{i}.weight", "conv{i}.bias")
    active{i} = Relu (sums{i})
    pooled{i} = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (active{i})
"""


def save_as_onnx():
    """The weights that were saved, with their graph."""
    stages = "".join(STAGE.format(i=i, before=i - 1) for i in (1, 2, 3))
    model = onnx.parser.parse_model(GRAPH % stages)
    for name, weight in load_file(OUTPUT / "fashion.safetensors").items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight.numpy(), name))
    onnx.checker.check_model(model)
    onnx.save(model, OUTPUT / "fashion.onnx")


def read_split(folder, name):
    def read(kind, header_bytes):
        data = gzip.decompress((folder / f"{name}-{kind}-ubyte.gz").read_bytes())
        return torch.from_numpy(np.frombuffer(data, np.uint8, offset=header_bytes).copy())

    return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)


def train(model, pictures, labels):
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    steps = EPOCHS * -(-len(labels) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=steps)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(labels)).split(BATCH):
            optimizer.zero_grad()
            functional.cross_entropy(model(pictures[batch]), labels[batch].long()).backward()
            optimizer.step()
            schedule.step()


def main():
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/datasets/fashion-mnist")
    torch.manual_seed(SEED)
    torch.set_num_threads(1)  # The order of sums, and so the weights, depends on the thread count.
    model = Classifier()
    train(model, *read_split(folder, "train"))

    pictures, labels = read_split(folder, "t10k")
    with torch.no_grad():
        answers = torch.cat([model.eval()(part).argmax(1) for part in pictures.split(500)])
    accuracy = f"{(answers == labels).float().mean():.4f}"
    save_file(model.folded_weights(), OUTPUT / "fashion.safetensors", {"test_accuracy": accuracy})
    save_as_onnx()
    bundled = {"pictures": pictures[:BUNDLED_PICTURES], "labels": labels[:BUNDLED_PICTURES]}
    save_file(bundled, OUTPUT / "pictures.safetensors")
    print(f"accuracy on {len(labels)} test pictures: {accuracy}")


if __name__ == "__main__":
    main()
