"""Expert-pruned folders in `transformers`, and the pruned vision model in PyTorch."""

import csv
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from program import report_of
from safetensors import safe_open
from safetensors.torch import load_file
from torch.nn import functional

EXPERTS, KEEP = 12, 5
DECODER = {
    "vocab_size": 64,
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "num_experts_per_tok": 2,
    "initializer_range": 0.2,
    "pad_token_id": 0,
    "eos_token_id": 1,
}
QWEN = {**DECODER, "num_experts": EXPERTS, "moe_intermediate_size": 8}
SWITCH = {
    "vocab_size": 64,
    "d_model": 16,
    "d_kv": 8,
    "d_ff": 8,
    "num_heads": 2,
    "num_layers": 2,
    "num_decoder_layers": 2,
    "num_sparse_encoder_layers": 1,
    "num_sparse_decoder_layers": 1,
    "num_experts": EXPERTS,
    "router_bias": True,
    "decoder_start_token_id": 0,
}
FAMILIES: dict[str, dict[str, Any]] = {
    "mixtral": {**DECODER, "num_local_experts": EXPERTS},
    "qwen2_moe": {**QWEN, "shared_expert_intermediate_size": 8},
    "qwen3_moe": {**QWEN, "num_hidden_layers": 3, "mlp_only_layers": [1]},
    "olmoe": {**DECODER, "num_experts": EXPERTS},
    "switch_transformers": SWITCH,
}
ROUTERS = (".gate.weight", ".router.classifier.weight")


def lathe(build: Path, scratch: Path, *keys: str) -> Any:
    return report_of(build, scratch, *keys)["results"]


def kept_lists(text: str) -> list[list[int]]:
    return [[int(expert) for expert in layer.split(",")] for layer in text.split(";")]


def loader_of(family: str) -> Any:
    both = family == "switch_transformers"
    return transformers.AutoModelForSeq2SeqLM if both else transformers.AutoModelForCausalLM


def load(family: str, folder: Path) -> Any:
    model, info = loader_of(family).from_pretrained(folder, output_loading_info=True)
    assert not any(info.values()), info
    return model.eval()


def expected_state(tuned: Any, kept: dict[str, list[int]], drop: bool) -> dict[str, torch.Tensor]:
    """The fine-tuned model's tensors, pruned in the form that they have in memory."""
    state = {name: value.clone() for name, value in tuned.state_dict().items()}
    for module, stay in kept.items():
        for name in [name for name in state if name.startswith(module + ".")]:
            rest = name.removeprefix(module + ".")
            if rest.startswith("experts.expert_"):
                old, tail = rest.removeprefix("experts.expert_").split(".", 1)
                if not drop:
                    state[name] *= int(old) in stay
                elif int(old) < len(stay):
                    source = f"{module}.experts.expert_{stay[int(old)]}.{tail}"
                    state[name] = tuned.state_dict()[source]
                else:
                    del state[name]
            elif drop and rest.startswith(("experts.", "gate.", "router.")):
                state[name] = state[name][stay]
            elif rest.startswith("experts."):
                state[name][[e for e in range(EXPERTS) if e not in stay]] = 0
    return state


def prune_family(build: Path, scratch: Path, family: str, dtype: Any, **saving: Any) -> None:
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **FAMILIES[family])
    loader_of(family).from_config(config).to(dtype).save_pretrained(scratch / "base", **saving)
    base, tuned = load(family, scratch / "base"), load(family, scratch / "base")
    with torch.no_grad():
        for parameter in tuned.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
    tuned.save_pretrained(scratch / "tuned", **saving)
    kept = {}
    for name in sorted(name for name in tuned.state_dict() if name.endswith(ROUTERS)):
        before, after = (model.state_dict()[name].double().norm(dim=1) for model in (base, tuned))
        module = name.removesuffix(ROUTERS[0]).removesuffix(ROUTERS[1])
        kept[module] = sorted((after - before).topk(KEEP).indices.tolist())
    for router in ("drop", "zero"):
        keys = [f"base={scratch / 'base'}", f"model={scratch / 'tuned'}", f"router={router}"]
        out = scratch / router
        results = lathe(build, scratch, "moe.checkpoint", *keys, f"keep={KEEP}", f"out={out}")
        assert kept_lists(results["kept"]) == list(kept.values()), (family, results, kept)
        pruned = load(family, out)
        want, got = expected_state(tuned, kept, router == "drop"), pruned.state_dict()
        assert want.keys() == got.keys() and all(torch.equal(want[k], got[k]) for k in want)
        tokens = torch.arange(2, 18)[None]
        assert pruned(input_ids=tokens, labels=tokens).logits.isfinite().all()


def check_folders(build: Path, scratch: Path) -> str:
    transformers.logging.disable_progress_bar()
    forms: list[tuple[Any, dict[str, Any]]] = [
        (torch.float32, {}),
        (torch.bfloat16, {"max_shard_size": "4KB"}),
        (torch.float16, {"save_original_format": False, "max_shard_size": "20KB"}),
    ]
    for family in FAMILIES:
        for index, (dtype, saving) in enumerate(forms):
            prune_family(build, scratch / f"{family}{index}", family, dtype, **saving)
    index = json.loads((scratch / "mixtral2/drop/model.safetensors.index.json").read_text())
    assert any(name.endswith("experts.gate_up_proj") for name in index["weight_map"])
    return f"{', '.join(FAMILIES)}: no missing or unexpected tensor, and equal bits in all"


class Vision:
    """A saved vision model. Every expert computes every token, and masks do the routing."""

    def __init__(self, path: Path) -> None:
        self.state = load_file(path)
        with safe_open(path, "pt") as file:
            self.about = json.loads(file.metadata()["lathe_moe"])

    def linear(self, name: str, x: torch.Tensor) -> torch.Tensor:
        return functional.linear(x, self.state[name + ".weight"], self.state[name + ".bias"])

    def norm(self, name: str, x: torch.Tensor) -> torch.Tensor:
        weight, bias = self.state[name + ".weight"], self.state[name + ".bias"]
        return functional.layer_norm(x, x.shape[-1:], weight, bias)

    def mlp(self, name: str, x: torch.Tensor) -> torch.Tensor:
        return self.linear(name + ".fc2", functional.gelu(self.linear(name + ".fc1", x)))

    def mix(self, name: str, x: torch.Tensor, kept: list[int], member: int) -> torch.Tensor:
        about = self.about
        rows = kept if about["router"] == "drop" else list(range(about["experts"]))
        own = [e for e in rows if e * about["members"] // about["experts"] == member]
        p = (x @ self.state[name + ".gate.weight"][[rows.index(e) for e in own]].T).softmax(-1)
        axis, count = 2, about["top_k"]
        if about["routing"] == "expert":
            axis, count = 1, -(-count * x.shape[1] // len(own))
        p = p * torch.zeros_like(p).scatter(axis, p.topk(count, axis).indices, 1)
        parts = [
            p[..., [i]] * self.mlp(f"{name}.experts.{e}", x) for i, e in enumerate(own) if e in kept
        ]
        return torch.stack(parts).sum(0)

    def member(self, images: torch.Tensor, member: int) -> torch.Tensor:
        about, layers = self.about, iter(kept_lists(self.about["kept"]))
        patches = functional.unfold(2 * images - 1, about["patch"], stride=about["patch"])
        x = self.linear("embed", patches.transpose(1, 2)) + self.state["positions"]
        for block in (f"blocks.{index}" for index in range(about["depth"])):
            q, k, v = (
                self.linear(f"{block}.attention.{part}", self.norm(block + ".norm1", x))
                .unflatten(2, (about["heads"], -1))
                .transpose(1, 2)
                for part in ("query", "key", "value")
            )
            seen = functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
            x = x + self.linear(block + ".attention.output", seen)
            y = self.norm(block + ".norm2", x)
            if block + ".moe.gate.weight" in self.state:
                x = x + self.mix(block + ".moe", y, next(layers), member)
            else:
                x = x + self.mlp(block + ".mlp", y)
        return self.linear("head", self.norm("norm", x).mean(1)).softmax(-1)


def check_vision(build: Path, scratch: Path) -> str:
    random = np.random.default_rng(0)
    labels = random.integers(3, size=200)
    pixels = random.random((200, 8, 8, 3)) * (128 + 120 * np.eye(3)[labels])[:, None, None]
    np.savez(scratch / "images.npz", x=pixels.astype(np.uint8), y=labels)
    images = torch.tensor(pixels.astype(np.uint8)[4::5]).permute(0, 3, 1, 2) / 255
    common = ["moe.vision", "preset=smoke", "patch=2", "experts=8", f"out={scratch / 'out'}"]
    worst = 0.0
    for keys in (
        "router=zero",
        "router=drop depth=4 moe_every=2",
        "routing=expert",
        "routing=expert router=drop",
        "members=2 top_k=1 depth=3 moe_last=2",
    ):
        lathe(build, scratch, *common, f"data={scratch / 'images.npz'}", *keys.split())
        model = Vision(scratch / "out/pruned.safetensors")
        members = [model.member(images, member) for member in range(model.about["members"])]
        with open(scratch / "out/predictions.csv") as file:
            ours = torch.tensor([float(row["probability"]) for row in csv.DictReader(file)])
        worst = max(worst, float((torch.stack(members).mean(0).amax(1) - ours).abs().max()))
    assert worst < 1e-4, worst
    return f"token choice, expert choice and E3: probabilities within {worst:.1g}"
