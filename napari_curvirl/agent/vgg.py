"""The five convolution blocks of VGG16: the first paper's holistic features."""

import safetensors
from torch import nn

from napari_curvirl.errors import CurvirlError

REPOSITORY = "timm/vgg16.tv_in1k"
BLOCKS = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))  # channels, convolutions


class VGG(nn.Sequential):
    def __init__(self) -> None:
        super().__init__()
        before = 3
        for width, count in BLOCKS:
            for _ in range(count):
                self.extend([nn.Conv2d(before, width, 3, padding=1), nn.ReLU(inplace=True)])
                before = width
            self.append(nn.MaxPool2d(2, ceil_mode=True))

    def load_pretrained(self) -> None:
        """Only training needs this: a model folder holds its own copy."""
        from huggingface_hub import hf_hub_download

        try:
            path = hf_hub_download(REPOSITORY, "model.safetensors")
        except OSError as error:
            raise CurvirlError(f"Cannot download VGG16 from {REPOSITORY}: {error}") from error
        with safetensors.safe_open(path, "pt") as file:
            self.load_state_dict(
                {name: file.get_tensor(f"features.{name}") for name in self.state_dict()}
            )
