"""A training script with a slow input pipeline, on synthetic data.

docs/guide/first-fix.md finds the cause. `--crop-first` applies the fix.
"""

import argparse

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Compose:
    def __init__(self, transforms):
        self.transforms = transforms

    def __call__(self, image):
        for transform in self.transforms:
            image = transform(image)
        return image


class RandomCrop:
    def __init__(self, size):
        self.size = size

    def __call__(self, image):
        top, left = torch.randint(image.shape[-1] - self.size + 1, (2,)).tolist()
        return image[:, top : top + self.size, left : left + self.size]


class MedianBlur:
    """The median of each 5×5 window, which makes the image 4 pixels smaller."""

    def __call__(self, image):
        return image.unfold(1, 5, 1).unfold(2, 5, 1).flatten(-2).median(-1).values


class Normalize:
    def __call__(self, image):
        return (image - 0.5) / 0.25


class Noise(Dataset):
    def __init__(self, transform):
        self.transform = transform

    def __len__(self):
        return 128

    def __getitem__(self, index):
        return self.transform(torch.rand(3, 96, 96)), index % 10


def make_transform(crop_first):
    if crop_first:
        return Compose([RandomCrop(36), MedianBlur(), Normalize()])
    return Compose([MedianBlur(), RandomCrop(32), Normalize()])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crop-first", action="store_true")
    transform = make_transform(parser.parse_args().crop_first)
    torch.set_num_threads(1)  # Leaves a core for the loader's worker on a small machine.
    loader = DataLoader(Noise(transform), batch_size=8, num_workers=1)
    model = nn.Sequential(
        nn.Conv2d(3, 32, 3, 1, 1),
        nn.ReLU(),
        nn.Conv2d(32, 32, 3, 2, 1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(8192, 10),
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for images, labels in loader:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()


if __name__ == "__main__":
    main()
