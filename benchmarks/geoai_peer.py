"""Runs in geoai's own environment: python geoai_peer.py MODEL IMAGE OUT.tif TILE OVERLAP. Prints its seconds."""

import sys
import time
from pathlib import Path

import torch
from geoai.train import semantic_inference_on_geotiff

from scarpline.core.models.file import load_model


class TwoClasses(torch.nn.Module):
    def __init__(self, path):
        super().__init__()
        self.model = load_model(path)

    def forward(self, image):
        logits = self.model(image)
        return torch.cat([torch.zeros_like(logits), logits], 1)


network, (image, output, tile, overlap) = TwoClasses(Path(sys.argv[1])), sys.argv[2:]
start = time.perf_counter()
semantic_inference_on_geotiff(network, image, output, int(tile), int(overlap), device=torch.device("cpu"), quiet=True)
print(time.perf_counter() - start)
