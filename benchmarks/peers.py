"""The peers' side of the benchmark: peers.py LIBRARY CARD THREADS eager|compiled|graphed [DEVICE].

It builds the card's flow in that library, prints a line of JSON about itself, and then answers
each task that it reads with one timing, in things done per second.
"""

import json
import math
import sys
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

FEATURES, CONDITIONS, BATCH = 12, 16, 512
# Events that a GPU samples at once. They stay there, which spares a peer the copies to the host.
GPU_EVENTS = 1 << 18

Network = dict[str, Any]


class Peer(nn.Module):
    """A flow by its two directions. `to_latent` also gives the log of the Jacobian."""

    def to_latent(self, x: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def to_data(self, z: Tensor, c: Tensor) -> Tensor:
        raise NotImplementedError

    def log_density(self, x: Tensor, c: Tensor) -> Tensor:
        z, log_jacobian = self.to_latent(x, c)
        return log_jacobian - (z.square() + math.log(2 * math.pi)).sum(-1) / 2


def perceptron(inputs: int, outputs: int, hidden: list[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width in hidden:
        layers += [nn.Linear(inputs, width), nn.ReLU(inplace=True)]
        inputs = width
    return nn.Sequential(*layers, nn.Linear(inputs, outputs))


def masks(network: Network) -> list[Tensor]:
    return [torch.arange(FEATURES) % 2 == i % 2 for i in range(network["blocks"])]


class Zuko(Peer):
    def __init__(self, network: Network) -> None:
        import zuko

        super().__init__()
        options: dict[str, Any] = {"hidden_features": network["hidden"]}
        if network["coupling"] == "spline":
            bins = network["bins"]
            options["univariate"] = zuko.transforms.MonotonicRQSTransform
            options["shapes"] = [(bins,), (bins,), (bins - 1,)]
        self.blocks = zuko.lazy.LazyComposedTransform(
            *(
                zuko.flows.GeneralCouplingTransform(FEATURES, CONDITIONS, mask, **options)
                for mask in masks(network)
            )
        )

    def to_latent(self, x: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        return self.blocks(c).call_and_ladj(x)

    def to_data(self, z: Tensor, c: Tensor) -> Tensor:
        return self.blocks(c).inv(z)


class ConditionedPerceptron(nn.Module):
    def __init__(self, inputs: int, outputs: int, hidden: list[int]) -> None:
        super().__init__()
        self.hidden_features = hidden[0]
        self.layers = perceptron(inputs + CONDITIONS, outputs, hidden)

    def forward(self, x: Tensor, c: Tensor) -> Tensor:
        return self.layers(torch.cat([x, c], 1))


class Nflows(Peer):
    def __init__(self, network: Network) -> None:
        from nflows import transforms

        super().__init__()

        def block(mask: Tensor) -> nn.Module:
            def subnet(inputs: int, outputs: int) -> nn.Module:
                return ConditionedPerceptron(inputs, outputs, network["hidden"])

            if network["coupling"] == "affine":
                return transforms.AffineCouplingTransform(mask.int(), subnet)
            return transforms.PiecewiseRationalQuadraticCouplingTransform(
                mask.int(), subnet, num_bins=network["bins"], tails="linear", tail_bound=4
            )

        self.blocks = transforms.CompositeTransform([block(mask) for mask in masks(network)])

    def to_latent(self, x: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        return self.blocks(x, c)

    def to_data(self, z: Tensor, c: Tensor) -> Tensor:
        return self.blocks.inverse(z, c)[0]


class Freia(Peer):
    """Affine only: FrEIA's release has no spline coupling."""

    def __init__(self, network: Network) -> None:
        from FrEIA import framework, modules

        super().__init__()
        self.blocks = framework.SequenceINN(FEATURES)
        for _ in range(network["blocks"]):
            self.blocks.append(
                modules.AllInOneBlock,
                cond=0,
                cond_shape=(CONDITIONS,),
                subnet_constructor=lambda i, o: perceptron(i, o, network["hidden"]),
            )

    def to_latent(self, x: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        return self.blocks(x, c=[c])

    def to_data(self, z: Tensor, c: Tensor) -> Tensor:
        return self.blocks(z, c=[c], rev=True, jac=False)[0]


def rate(work: Callable[[], object], device: str) -> float:
    """Calls per second, over at least half a second."""
    if device != "cpu":
        torch.cuda.synchronize()
    calls, start = 0, time.perf_counter()
    while calls < 4 or time.perf_counter() - start < 0.5:
        work()
        calls += 1
    if device != "cpu":
        torch.cuda.synchronize()
    return calls / (time.perf_counter() - start)


def serve(library: str, card: str, threads: str, mode: str, device: str = "cpu") -> None:
    torch.manual_seed(1)
    torch.set_num_threads(int(threads))
    network = tomllib.loads(Path(card).read_text())["network"]
    flow = {"zuko": Zuko, "nflows": Nflows, "FrEIA": Freia}[library](network).to(device)
    weights = [p for p in flow.parameters() if p.requires_grad]
    optimiser = torch.optim.Adam(weights, 1e-4, fused=True)
    log_density: Callable[[Tensor, Tensor], Tensor] = flow.log_density
    to_data: Callable[[Tensor, Tensor], Tensor] = flow.to_data
    if mode != "eager":
        how = "reduce-overhead" if mode == "graphed" else "default"
        log_density = torch.compile(log_density, dynamic=False, mode=how)
        to_data = torch.compile(to_data, dynamic=False, mode=how)
    many = BATCH if device == "cpu" else GPU_EVENTS
    c = torch.randn(many, CONDITIONS, device=device)
    x = 0.6 * c[:, :FEATURES] + 0.8 * torch.randn(many, FEATURES, device=device)
    batch = x[:BATCH].clone(), c[:BATCH].clone()

    def step() -> None:
        optimiser.zero_grad()
        (-log_density(*batch).mean()).backward()
        optimiser.step()

    def sample(events: int) -> Tensor:
        return to_data(torch.randn(events, FEATURES, device=device), c[:events])

    tasks: dict[str, tuple[int, Callable[[], object]]] = {
        "train": (1, step),
        "sample": (many, lambda: sample(many)),
        "density": (many, lambda: log_density(x, c)),
        "event": (1, lambda: sample(1)),
    }
    about = {"weights": sum(p.numel() for p in weights), "torch": torch.__version__}
    print(json.dumps(about), flush=True)
    for line in sys.stdin:
        count, work = tasks[line.strip()]
        with torch.inference_mode(work is not step):
            for _ in range(3):
                work()
            print(count * rate(work, device), flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
