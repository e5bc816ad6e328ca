"""env and jit on a container image, beside unpacking and hashing its layers."""

import json
import tarfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from benchmarks import Result, compare


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--image",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="a docker save archive, or an OCI layout of one image",
    )


def layers_of(image: Path, scratch: Path) -> list[Path]:
    """tar gets the layers as files of their own, so it is not charged for the outer archive."""
    if image.is_file():
        with tarfile.open(image) as archive:
            archive.extractall(scratch, filter="data")
        image = scratch
    if (image / "manifest.json").exists():
        listed = json.loads((image / "manifest.json").read_text())
        return [image / name for name in listed[0]["Layers"]]

    def blob(descriptor: dict[str, str]) -> Path:
        return image / "blobs" / descriptor["digest"].replace(":", "/")

    document = json.loads((image / "index.json").read_text())
    while "manifests" in document:
        document = json.loads(blob(document["manifests"][0]).read_text())
    return [blob(layer) for layer in document["layers"]]


def measure(args: Namespace, scratch: Path) -> Iterator[Result]:
    for number, image in enumerate(args.image):
        layers = layers_of(image, scratch / str(number))
        # cudactl verifies each layer's checksum, as a container engine does.
        tools = (["tar", "-xOf"], ["openssl", "dgst", "-sha256"])
        peers = [[*tool, str(layer)] for layer in layers for tool in tools]
        for command in ("env", "jit"):
            yield compare(
                args,
                f"{command} {image.name[:17]} / tar+SHA",
                [command, str(image), "--from", "h100"],
                peers,
                1.2,
                slow=True,
                most_mib=256,
                statuses=(0, 1),
                peer_statuses=(0, 2),  # umoci ends a layer without padding, which tar objects to.
            )
