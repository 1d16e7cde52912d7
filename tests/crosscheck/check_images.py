"""Pictures against Pillow, and vision transformers against `transformers`."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download
from PIL import Image, ImageOps
from program import report_of

# In the order of lathe_filter.
FILTERS = ["BILINEAR", "BICUBIC", "LANCZOS", "BOX", "NEAREST"]
PROCESSORS = {
    "facebook/dinov2-small": "Bit",
    "google/vit-base-patch16-224": "ViT",
    "microsoft/resnet-50": "ConvNext",
}


def sample(build: Path, *arguments: object) -> None:
    subprocess.run([build / "tests/bench/vit_sample", *map(str, arguments)], check=True)


def scene(width: int, height: int) -> Image.Image:
    """Smooth colours with hard edges, which make the sharper filters overshoot."""
    rng = np.random.default_rng(width)
    coarse = Image.fromarray(rng.integers(0, 256, (6, 6, 3), dtype=np.uint8))
    pixels = np.array(coarse.resize((width, height), Image.Resampling.BICUBIC))
    pixels[height // 3 : height // 2, :: max(width // 7, 2)] = 255
    pixels[height // 2 :: 9, width // 2 :] = 0
    return Image.fromarray(pixels)


def lathe_pixels(build: Path, path: Path, *resizing: int) -> Any:
    sample(build, "picture", path, path.with_suffix(".npy"), *resizing)
    return np.load(path.with_suffix(".npy")).astype(int)


def check_picture_formats(build: Path, scratch: Path) -> str:
    source = scene(61, 38)
    forms = [("png", mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")]
    forms += [("bmp", mode) for mode in ("1", "L", "P", "RGB")]
    forms += [("ppm", mode) for mode in ("1", "L", "RGB")]
    forms += [("jpg", mode) for mode in ("L", "RGB", "CMYK")]
    worst_jpeg = 0
    for ending, mode in forms:
        for orientation in range(1, 9) if mode == "RGB" and ending in ("png", "jpg") else [1]:
            path, exif = scratch / f"a.{ending}", Image.Exif()
            exif[0x112] = orientation
            source.convert(mode).save(path, exif=exif, progressive=orientation % 2 == 0)
            wanted = np.array(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))
            miss = int(np.abs(lathe_pixels(build, path) - wanted).max())
            assert miss <= (16 if ending == "jpg" else 0), (ending, mode, orientation, miss)
            worst_jpeg = max(worst_jpeg, miss)
    grey = np.array(source.convert("L"))
    for ending in ("png", "pgm"):
        Image.fromarray(grey.astype(np.uint16) * 257).save(scratch / f"deep.{ending}")
        assert (lathe_pixels(build, scratch / f"deep.{ending}")[..., 0] == grey).all()
    return f"PNG, BMP and PPM are equal, and JPEG within {worst_jpeg} of 255"


def check_resizing(build: Path, scratch: Path) -> str:
    source = scene(97, 53)
    source.save(scratch / "a.png")
    for width, height in [(224, 224), (32, 32), (97, 20), (13, 53), (1, 1), (150, 31)]:
        for code, name in enumerate(FILTERS):
            # Rows first: Pillow 13 starts with the columns where it mainly shrinks those.
            rows = source.resize((width, source.height), Image.Resampling[name])
            wanted = np.array(rows.resize((width, height), Image.Resampling[name]))
            got = lathe_pixels(build, scratch / "a.png", width, height, code)
            assert (got == wanted).all(), (width, height, name)
    return "five filters at six sizes are equal"


def photos(scratch: Path) -> list[Image.Image]:
    images = [scene(501, 333), scene(97, 160).convert("L"), scene(224, 224)]
    (scratch / "photos").mkdir()
    for index, image in enumerate(images):
        image.save(scratch / f"photos/{index}.png")
    return [image.convert("RGB") for image in images]


def check_preprocessing(build: Path, scratch: Path) -> str:
    images, worst = photos(scratch), 0.0
    for name, family in PROCESSORS.items():
        folder = snapshot_download(name, allow_patterns=["*.json"])
        # From version 5 on, the processors that use Pillow have names of their own.
        kind = getattr(transformers, f"{family}ImageProcessorPil", None)
        kind = kind or getattr(transformers, f"{family}ImageProcessor")
        wanted = kind.from_pretrained(folder)(images, return_tensors="np")["pixel_values"]
        sample(build, "pixels", folder, scratch / "photos", scratch / "out.npz")
        worst = max(worst, np.abs(np.load(scratch / "out.npz")["pixels"] - wanted).max())
    assert worst < 1e-5, worst
    return f"three image processors agree to {worst:.1e}"


def compare_model(build: Path, scratch: Path, folder: str | Path) -> str:
    sample(build, "model", folder, scratch / "photos", scratch / "out.npz")
    got = np.load(scratch / "out.npz")
    auto = transformers.AutoModel
    if "logits" in got:
        auto = transformers.AutoModelForImageClassification
    # In float32, PyTorch itself is up to 7e-3 off on one token of ViT-B, depending on the CPU.
    model = auto.from_pretrained(folder).double().eval().requires_grad_(False)
    pixels = torch.tensor(got["pixels"]).double()
    wanted = {"tokens": model.base_model(pixels).last_hidden_state}
    if "logits" in got:
        wanted["logits"] = model(pixels).logits
    first = pixels[:1].clone().requires_grad_()
    output = model.base_model(first).last_hidden_state[0, 0, 0]
    (wanted["gradient"],) = torch.autograd.grad(output, first)
    misses = {key: np.abs(got[key] - value.detach().numpy()).max() for key, value in wanted.items()}
    misses["gradient"] /= np.abs(got["gradient"]).max()
    assert max(misses.values()) < 1e-3, misses
    return ", ".join(f"{key} {miss:.1e}" for key, miss in misses.items())


def published(build: Path, scratch: Path, name: str) -> str:
    photos(scratch)
    folder = snapshot_download(name, allow_patterns=["*.json", "*.safetensors"])
    return compare_model(build, scratch, folder)


def check_dinov2_small(build: Path, scratch: Path) -> str:
    return published(build, scratch, "facebook/dinov2-small")


def check_vit_base(build: Path, scratch: Path) -> str:
    return published(build, scratch, "google/vit-base-patch16-224")


def check_swiglu_head_and_oblong_grid(build: Path, scratch: Path) -> str:
    photos(scratch)
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 70}
    config = transformers.Dinov2Config(**sizes, use_swiglu_ffn=True, initializer_range=0.2)
    transformers.Dinov2ForImageClassification(config).save_pretrained(scratch / "model")
    steps = {"image_processor_type": "ViTImageProcessor", "size": {"height": 42, "width": 115}}
    (scratch / "model/preprocessor_config.json").write_text(json.dumps(steps))
    return compare_model(build, scratch, scratch / "model")


def check_trained_backbone(build: Path, scratch: Path) -> str:
    photos(scratch)
    report_of(build, scratch, "metaformer.tune", "preset=smoke", "out=out")
    return compare_model(build, scratch, scratch / "out/model")
