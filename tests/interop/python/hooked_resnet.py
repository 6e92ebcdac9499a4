"""Calibrates ResNet-18 through the manual's hook, or gives the KL divergence of other weights."""

import json
import sys

import numpy as np
import torch
from hook import save_statistics
from PIL import Image
from resnet_peer import load_resnet, normalized
from skimage import data


def crops(photos, count):
    rng = np.random.default_rng(1)
    for i in range(count):
        photo = Image.fromarray(getattr(data, photos[i % len(photos)])()).convert("RGB")
        x, y = (rng.integers(size - 224) for size in photo.size)
        yield normalized(photo.crop((x, y, x + 224, y + 224))).permute(2, 0, 1)[None]


action, original, *paths = sys.argv[1:]
resnet = load_resnet(original)
if action == "calibrate":
    torch.manual_seed(1)
    photos = ["chelsea", "astronaut", "immunohistochemistry", "camera", "grass", "coins"]
    save_statistics(resnet, crops(photos, 24), resnet, paths[0])
else:
    pictures = torch.cat([*crops(["rocket", "coffee", "brick", "gravel"], 24)])
    with torch.no_grad():
        expected = resnet(pictures).log_softmax(1)
        others = [load_resnet(path)(pictures).log_softmax(1) for path in paths]
    print(json.dumps([float((expected.exp() * (expected - y)).sum(1).mean()) for y in others]))
