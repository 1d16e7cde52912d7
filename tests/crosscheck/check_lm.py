"""Losses, gradients, generation and saved folders against `transformers` and `peft`."""

import json
import math
import random
import subprocess
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download
from peft import PeftModel
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

ROOT = Path(__file__).resolve().parents[2]
PUBLISHED = ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"]
LLAMA = {
    "vocab_size": 1700,
    "hidden_size": 48,
    "intermediate_size": 200,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
}
GPT2 = {"vocab_size": 1700, "n_embd": 40, "n_layer": 2, "n_head": 4, "eos_token_id": 2}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
# A name, then the model type, its config, the stored dtype and the largest shard.
RANDOM: dict[str, tuple[str, dict[str, Any], torch.dtype, str]] = {
    "llama2": ("llama", {**LLAMA, "num_key_value_heads": 4}, torch.float16, "1GB"),
    "llama3": (
        "llama",
        {**LLAMA, "rope_scaling": LLAMA3_ROPE, "tie_word_embeddings": True, "head_dim": 18},
        torch.bfloat16,
        "60KB",
    ),
    "biased": ("llama", {**LLAMA, "attention_bias": True, "mlp_bias": True}, torch.float32, "1GB"),
    "mistral": ("mistral", {**LLAMA, "sliding_window": 160}, torch.float32, "200KB"),
    "gpt2": ("gpt2", GPT2, torch.float32, "1GB"),
    "gpt2-erf": (
        "gpt2",
        {**GPT2, "activation_function": "gelu", "tie_word_embeddings": False},
        torch.bfloat16,
        "1GB",
    ),
}

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load(folder: Path) -> Any:
    model, report = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True
    )
    assert not report["missing_keys"] and not report["unexpected_keys"], report
    return model.eval()


def lathe(
    build: Path, scratch: Path, verb: str, folder: Path, tokens: torch.Tensor, *rest: object
) -> list[str]:
    (scratch / "tokens").write_bytes(tokens.to(torch.int32).numpy().tobytes())
    command = [build / "tests/bench/lm_sample", verb, folder, scratch / "tokens", *rest]
    return subprocess.check_output([str(word) for word in command], text=True).split()


def loss_of(model: Any, tokens: torch.Tensor) -> float:
    with torch.no_grad():
        return float(model(tokens, labels=tokens).loss)


def compare(build: Path, scratch: Path, folder: Path, tokens: torch.Tensor) -> float:
    """Checks perplexity, gradients and greedy tokens, and returns the first's relative gap."""
    model, length = load(folder), tokens.shape[1]
    ours = float(lathe(build, scratch, "loss", folder, tokens, length)[0])
    gap = abs(math.expm1(ours - loss_of(model, tokens)))
    assert gap < 1e-4, f"{folder}: perplexity differs by {gap:.2g}"

    model(tokens[:1], labels=tokens[:1]).loss.backward()
    theirs = {name.removeprefix("transformer."): p.grad for name, p in model.named_parameters()}
    words = lathe(build, scratch, "slopes", folder, tokens[:1], length)
    assert len(words) >= 16
    for name, norm in zip(words[::2], words[1::2], strict=True):
        wanted = float(theirs[name.removeprefix("transformer.")].double().norm())
        assert math.isclose(float(norm), wanted, rel_tol=1e-3), (folder, name, norm, wanted)

    prompt = tokens[:1, :20]
    made = [int(word) for word in lathe(build, scratch, "generate", folder, prompt, 12, 12)]
    greedy = model.generate(prompt, do_sample=False, max_new_tokens=12, min_new_tokens=12)
    assert made == greedy[0, 20:].tolist(), (folder, made, greedy)
    return gap


def random_folder(scratch: Path, name: str) -> Path:
    kind, config, dtype, shard = RANDOM[name]
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **config))
    with torch.no_grad():
        for weight in model.parameters():
            weight.add_(0.15 * torch.randn_like(weight))
    model.to(dtype).save_pretrained(scratch / name, max_shard_size=shard)
    return scratch / name


def windows_of(folder: Path, text: str, count: int) -> torch.Tensor:
    ids = AutoTokenizer.from_pretrained(folder)(text, add_special_tokens=False).input_ids
    return torch.tensor(ids[: count * 128]).view(count, 128)


def check_published(build: Path, scratch: Path) -> str:
    text, gaps = (ROOT / "docs/tensors.md").read_text(), []
    for name in PUBLISHED:
        folder = Path(snapshot_download(name, allow_patterns=["*.json", "model.safetensors"]))
        gaps.append(f"{name} {compare(build, scratch, folder, windows_of(folder, text, 3)):.1g}")
    return "same gradients and greedy tokens; perplexity within " + ", ".join(gaps)


def check_built_in(build: Path, scratch: Path) -> str:
    folder = ROOT / "assets/tiny-llama"
    tokens = windows_of(folder, (ROOT / "docs/tensors.md").read_text(), 3)
    return f"perplexity within {compare(build, scratch, folder, tokens):.1g}"


def check_random(build: Path, scratch: Path) -> str:
    tokens = torch.randint(1700, (5, 150), generator=torch.Generator().manual_seed(0))
    gaps = [compare(build, scratch, random_folder(scratch, name), tokens) for name in RANDOM]
    return f"{', '.join(RANDOM)}: perplexity within {max(gaps):.1g}"


def rounded_loss(model: Any, dtype: torch.dtype, tokens: torch.Tensor) -> float:
    for weight in model.parameters():
        weight.data = weight.data.to(dtype).float()
    return loss_of(model, tokens)


def check_tuned(build: Path, scratch: Path) -> str:
    """Two steps of training match PyTorch's, and what is saved loads and gives the same loss."""
    tokens = torch.randint(1700, (4, 140), generator=torch.Generator().manual_seed(0))
    out, adapter = scratch / "out", scratch / "adapter"
    for name, (_, _, dtype, _) in RANDOM.items():
        folder = random_folder(scratch, name)
        model = load(folder)
        before, descent = loss_of(model, tokens), torch.optim.SGD(model.parameters(), lr=0.05)
        for _ in range(2):
            descent.zero_grad()
            model(tokens, labels=tokens).loss.backward()
            descent.step()
        ours = float(lathe(build, scratch, "full", folder, tokens, 140, out)[0])
        assert abs(ours - loss_of(model, tokens)) < 1e-4, name
        assert abs(rounded_loss(model, dtype, tokens) - loss_of(load(out), tokens)) < 1e-4, name

        ours = float(lathe(build, scratch, "lora", folder, tokens, 140, out, adapter)[0])
        adapted = PeftModel.from_pretrained(load(folder), adapter)
        assert ours < before - 1e-3 and abs(ours - loss_of(adapted, tokens)) < 1e-4, name
        merged = rounded_loss(adapted.merge_and_unload(), dtype, tokens)
        assert abs(merged - loss_of(load(out), tokens)) < 1e-4, name
    return f"full and LoRA tuning of {len(RANDOM)} models load in transformers and peft"


def check_choices(build: Path, scratch: Path) -> str:
    """Each question's answer is the choice that `transformers` finds likeliest."""
    folder, rng = ROOT / "assets/tiny-llama", random.Random(0)
    model, tokenizer = load(folder), AutoTokenizer.from_pretrained(folder)
    words, lines, agreeing = (ROOT / "docs/tensors.md").read_text().split(), [], 0
    for _ in range(40):
        prompt, *choices = (" ".join(rng.sample(words, rng.randint(1, 5))) for _ in range(5))
        start, sums = len(tokenizer.encode(prompt, add_special_tokens=False)), []
        for choice in choices:
            ids = torch.tensor(tokenizer.encode(f"{prompt} {choice}", add_special_tokens=False))
            with torch.no_grad():
                logs = model(ids[None]).logits[0, start - 1 : -1].log_softmax(-1)
            sums.append(float(logs.gather(1, ids[start:, None]).sum()))
        answer = sums.index(max(sums))
        agreeing += answer == max(range(4), key=lambda i: sums[i] / len(choices[i]))
        lines.append(json.dumps({"prompt": prompt, "choices": choices, "answer": answer}))
    (scratch / "questions").write_text("\n".join(lines))
    command = [build / "tests/bench/lm_sample", "choices", folder, scratch / "questions", "-"]
    counts = subprocess.check_output([str(word) for word in command]).split()
    assert list(map(int, counts)) == [40, 40, agreeing], counts
    return "the same 40 picks, and the same count by likelihood a character"
