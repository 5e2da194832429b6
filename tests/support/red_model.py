"""A real model file whose answer is known: it finds exactly the pixels that are redder than green."""

import sys
from pathlib import Path

import torch

from scarpline.core.contract.card import Card
from scarpline.core.models.file import Model, save_model


def write_red_model(path, landform="landslides"):
    settings = {"width": 2, "transformer": False, "cross_attention": False, "pki": False, "triplet": False}
    colours = {"mean": (0.0,) * 3, "std": (1.0,) * 3, "fill": (0, 0, 0)}
    card = Card(
        path.stem, landform, "uctransnet-tpki", settings, pixel_size_m=(1.0, 4.0), tile_size=128, overlap=32, **colours
    )
    model = Model(card)
    network = model.network
    with torch.no_grad():
        for layer in network.modules():
            if isinstance(layer, torch.nn.Conv2d):
                layer.weight.zero_()
                layer.bias.zero_()
        network.down[0][0][0].weight[0, :, 1, 1] = torch.tensor([1.0, -1.0, 0.0])
        network.down[0][0][0].bias[0] = 0.25
        for unit in network.up[-1].mix:
            unit[0].weight[0, 0, 1, 1] = 1
        network.head.weight[0, 0] = 30
        network.head.bias[0] = -30 * (0.25 + 15 / 255)  # halfway between the tests' forest and soil
    save_model(model, path)
    return path


if __name__ == "__main__":
    write_red_model(Path(sys.argv[1]))
