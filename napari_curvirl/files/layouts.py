"""Where our own datasets and the published ones keep their files, and how they are split."""

from dataclasses import dataclass
from typing import Any, Literal

Split = Literal["train", "test", "all"]


@dataclass(frozen=True)
class Layout:
    """Files are given as glob patterns."""

    name: str
    images: str
    masks: str
    reviewed: str | None = None
    key: str = ".*"  # the part of the stem that an image shares with its masks
    first_test: int | None = None  # images whose first number is lower are for training
    dark_on_light: bool = False
    count: int | None = None  # of masks, where the names alone could be anybody's
    left_out: tuple[str, ...] = ()

    def structures(self, mask: Any) -> Any:
        """Masks for a dark-on-light dataset come either way round; take the smaller part."""
        return ~mask if self.dark_on_light and mask.mean() > 0.5 else mask


OURS = Layout("images and masks", "images/*", "masks/*", "reviewed/*")
LAYOUTS = (
    OURS,
    Layout("DRIVE", "images/*", "1st_manual/*", "mask/*", key="^[^_]*"),
    Layout("STARE", "stare-images/*", "labels-ah/*", key="^[^.]*", first_test=162),
    Layout("CHASE_DB1", "Image_??[LR].*", "Image_*_1stHO.*", key=r"^image_\d+[lr]", first_test=11),
    # Vessels in the optic disc are not labelled, and mask_OD is the field of view without it.
    Layout("IOSTAR", "image/*", "GT/STAR*", "mask_OD/*", key="^[^_]*", first_test=34),
    Layout("HRF", "images/*", "manual1/*", "mask/*", key=r"^\d+_[a-z]+", first_test=4),
    Layout("RAVIR", "training_images/*", "training_masks/*", first_test=49),
    Layout("FIVES", "Original/*", "Ground truth/*"),
    Layout("ISBI2012", "train-volume.tif", "train-labels.tif", first_test=15, dark_on_light=True),
    Layout("ISBI2012", "image/*", "label/*.tif", first_test=15, dark_on_light=True, count=30),
    # The label of 042 does not match its image.
    Layout("CrackForest", "image/*", "groundTruth/*.mat", first_test=41, left_out=("042",)),
    Layout("ICA_NJ", "ICA_PNG/*", "label/*", first_test=13),
    Layout("VessMAP", "images/*", "annotator1/labels/*", first_test=9000),
)
SPLIT_FOLDERS = {"train": ("training", "train"), "test": ("test",)}
