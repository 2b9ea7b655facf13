"""The models of `in_linen`, as they are commonly written in PyTorch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.unmodified.in_linen import CLASSES, HEADS, LAYERS, WIDTH, WORDS


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(logits.float().flatten(0, -2), labels.flatten())


class _Attention(nn.Module):
    def __init__(self, width: int, is_causal: bool) -> None:
        super().__init__()
        self.into, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.is_causal = is_causal

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.into(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=self.is_causal)
        return self.out(mixed.transpose(1, 2).flatten(2))


class _Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def _blocks(is_causal: bool) -> nn.Module:
    layers: list[nn.Module] = []
    for _ in range(LAYERS):
        dense = nn.Linear(WIDTH, 4 * WIDTH), nn.GELU("tanh"), nn.Linear(4 * WIDTH, WIDTH)
        layers += [_Residual(nn.LayerNorm(WIDTH), _Attention(WIDTH, is_causal))]
        layers += [_Residual(nn.LayerNorm(WIDTH), *dense)]
    return nn.Sequential(*layers, nn.LayerNorm(WIDTH))


class Gpt(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(WORDS, WIDTH), nn.Embedding(2048, WIDTH)
        self.rest = nn.Sequential(_blocks(True), nn.Linear(WIDTH, WORDS, bias=False))

    def forward(self, words: Tensor, labels: Tensor) -> Tensor:
        return _loss(self.rest(self.words(words) + self.places.weight[: words.shape[1]]), labels)


def _rotated(x: Tensor) -> Tensor:
    length, half = x.shape[2], x.shape[-1] // 2
    angles = torch.arange(length)[:, None] * 1e4 ** (-torch.arange(half) / half)
    (first, second), cos, sin = x.chunk(2, -1), angles.cos(), angles.sin()
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


class _GroupedAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.into, self.out = (
            nn.Linear(WIDTH, WIDTH * 3 // 2, False),
            nn.Linear(WIDTH, WIDTH, False),
        )

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.into(x).unflatten(-1, (12, -1)).transpose(1, 2).split([8, 2, 2], 1)
        mixed = functional.scaled_dot_product_attention(
            _rotated(q), _rotated(k), v, is_causal=True, enable_gqa=True
        )
        return self.out(mixed.transpose(1, 2).flatten(2))


class _Gated(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gate, self.up = (nn.Linear(WIDTH, 3 * WIDTH, False) for _ in range(2))
        self.down = nn.Linear(3 * WIDTH, WIDTH, False)

    def forward(self, x: Tensor) -> Tensor:
        return self.down(functional.silu(self.gate(x)) * self.up(x))


class _Classifier(nn.Sequential):
    def forward(self, x: Tensor, labels: Tensor) -> Tensor:
        return _loss(super().forward(x), labels)


class Llama(_Classifier):
    def __init__(self) -> None:
        layers = [
            _Residual(nn.RMSNorm(WIDTH), kind()) for kind in (_GroupedAttention, _Gated) * LAYERS
        ]
        head = nn.RMSNorm(WIDTH), nn.Linear(WIDTH, WORDS, False)
        super().__init__(nn.Embedding(WORDS, WIDTH), *layers, *head)


class Vit(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.patches, self.places = nn.Conv2d(3, WIDTH, 16, 16), nn.Embedding(196, WIDTH)
        self.blocks, self.head = _blocks(False), nn.Linear(WIDTH, CLASSES)

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        x = self.patches(images).flatten(2).transpose(1, 2) + self.places.weight
        return _loss(self.head(self.blocks(x).mean(1)), labels)


class _Block(nn.Module):
    def __init__(self, main: nn.Module, shortcut: nn.Module | None, after: nn.Module) -> None:
        super().__init__()
        self.main, self.shortcut, self.after = main, shortcut or nn.Identity(), after

    def forward(self, x: Tensor) -> Tensor:
        return self.after(self.main(x) + self.shortcut(x))


class UNet(nn.Module):
    def __init__(self) -> None:
        def stage(reads: int, writes: int) -> nn.Module:
            return nn.Sequential(
                nn.GroupNorm(8, reads), nn.SiLU(), nn.Conv2d(reads, writes, 3, 1, 1)
            )

        def block(reads: int, writes: int) -> nn.Module:
            main = nn.Sequential(stage(reads, writes), stage(writes, writes))
            return _Block(
                main, None if reads == writes else nn.Conv2d(reads, writes, 1), nn.Identity()
            )

        super().__init__()
        self.fine = nn.Sequential(nn.Conv2d(3, 64, 3, 1, 1), block(64, 64))
        self.down = nn.Sequential(nn.Conv2d(64, 64, 3, 2, 1), block(64, 128))
        self.norm, self.attention = nn.GroupNorm(8, 128), _Attention(128, False)
        self.up = nn.Sequential(block(128, 128), nn.Upsample(scale_factor=2))
        self.last = nn.Sequential(block(192, 64), stage(64, 3))

    def forward(self, images: Tensor, noise: Tensor) -> Tensor:
        x = self.down(fine := self.fine(images))
        x = x + self.attention(self.norm(x).flatten(2).mT).mT.unflatten(2, x.shape[2:])
        return functional.mse_loss(self.last(torch.cat([self.up(x), fine], 1)), noise)


class ResNet(_Classifier):
    def __init__(self) -> None:
        def stage(reads: int, writes: int, size: int, stride: int) -> nn.Module:
            convolution = nn.Conv2d(reads, writes, size, stride, size // 2, bias=False)
            return nn.Sequential(convolution, nn.BatchNorm2d(writes))

        layers, reads = [stage(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)], 64
        for width in (64, 64, 128, 128, 256, 256, 512, 512):
            stride = width // reads
            main = nn.Sequential(
                stage(reads, width, 3, stride), nn.ReLU(True), stage(width, width, 3, 1)
            )
            shortcut = stage(reads, width, 1, stride) if stride > 1 else None
            layers, reads = [*layers, _Block(main, shortcut, nn.ReLU(True))], width
        super().__init__(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, CLASSES))


class Lstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.head = nn.Embedding(WORDS, WIDTH), nn.Linear(WIDTH, WORDS)
        self.cells = nn.LSTM(WIDTH, WIDTH, 2, batch_first=True)

    def forward(self, words: Tensor, labels: Tensor) -> Tensor:
        return _loss(self.head(self.cells(self.words(words))[0]), labels)
