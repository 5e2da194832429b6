import torch

from scarpline.core.networks.scan.definition import scan_by_definition


def random_inputs(length, channels, states, batch=2, directions=2, device="cpu"):
    """Steps run from those that remember thousands of positions to those that forget at once."""
    torch.manual_seed(0)
    wide, narrow = (batch, directions, length, channels), (batch, directions, length, states)
    step = (torch.rand(wide) * torch.logspace(-3, 1.5, channels)).clamp(min=1e-5)
    inputs = (
        torch.randn(wide),
        step,
        -0.1 - 8 * torch.rand(directions, states, channels),
        torch.randn(narrow),
        torch.randn(narrow),
    )
    return [part.to(device).requires_grad_() for part in inputs]


def check_agreement(scan, *sizes, **options):
    inputs = random_inputs(*sizes, **options)
    ours, exact = scan(*inputs), scan_by_definition(*(part.double() for part in inputs))
    upstream = torch.randn_like(ours)
    pairs = zip(
        torch.autograd.grad(ours, inputs, upstream), torch.autograd.grad(exact, inputs, upstream.double()), strict=True
    )
    for found, wanted in [(ours, exact.float()), *pairs]:
        torch.testing.assert_close(found, wanted, rtol=1e-3, atol=1e-5 * (1 + wanted.detach().abs().max().item()))
