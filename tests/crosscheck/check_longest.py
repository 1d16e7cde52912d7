"""longest.finetune on real models: transformers and peft load what it writes, and agree with it."""

import json
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from program import report_of
from transformers import AutoModelForCausalLM, AutoTokenizer

PAIRS = [
    ("Name a metal.", "Copper, which carries current well."),
    ("Say hello in French.", "Bonjour, or salut among friends."),
    ("What is 2 + 2?", "Two and two make four."),
    ("Name a river.", "The Danube, which ends in the Black Sea."),
]


def finetune(build: Path, scratch: Path, model: str, *settings: str) -> Any:
    """Take two steps of two records each, and return the run's report."""
    data = scratch / "data.json"
    data.write_text(json.dumps([{"instruction": q, "output": a} for q, a in PAIRS]))
    fixed = ["k=4", "batch=2", "epochs=1", "template=plain", "max_new_tokens=2"]
    inputs = [f"model={model}", f"data={data}", f"test={data}"]
    return report_of(build, scratch, "longest.finetune", *inputs, *fixed, *settings)


def load(folder: str, dtype: str = "auto") -> Any:
    model, info = AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, output_loading_info=True
    )
    assert not any(info.values()), info
    return model.eval()


def loss_of(model: Any, tokenizer: Any) -> float:
    """Give the loss a supervised token under the plain template."""
    total, count = 0.0, 0
    for question, answer in PAIRS:
        segments = [f"### Instruction:\n{question}\n\n", "### Response:\n", answer]
        asked, opened, answered = tokenizer(segments, add_special_tokens=False)["input_ids"]
        answered.append(model.config.eos_token_id)
        labels = [-100] * len(asked + opened) + answered
        with torch.no_grad():
            output = model(torch.tensor([asked + opened + answered]), labels=torch.tensor([labels]))
        total += output.loss.item() * len(answered)
        count += len(answered)
    return total / count


def verify_template(tokenizer: Any) -> None:
    """The saved chat template must write what was trained on."""
    turns = [{"role": "user", "content": "Hi "}, {"role": "assistant", "content": "Ho"}]
    text = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    wanted = f"### Instruction:\nHi\n\n### Response:\nHo{tokenizer.eos_token}### Response:\n"
    assert text == wanted, text


def compare(build: Path, scratch: Path, name: str) -> str:
    report = finetune(build, scratch, name, "lr=0.002")
    before, after = report["results"]["loss_before"], report["results"]["loss_after"]
    tokenizer = AutoTokenizer.from_pretrained(report["artifacts"]["model"])
    verify_template(tokenizer)
    base = load(name, "float32")
    base_gap = abs(loss_of(base, tokenizer) / before - 1)
    adapted = loss_of(PeftModel.from_pretrained(base, report["artifacts"]["adapter"]), tokenizer)
    merged = loss_of(load(report["artifacts"]["model"]), tokenizer)
    full = finetune(build, scratch, name, "mode=full")
    trained = loss_of(load(full["artifacts"]["model"]), tokenizer)
    gaps = {
        "base": base_gap,
        "adapter": abs(adapted / after - 1),
        "merged": abs(merged / adapted - 1),
        "mode=full": abs(trained / full["results"]["loss_after"] - 1),
    }
    assert max(after, trained) < 0.95 * before, (before, after, trained)
    assert max(gaps.values()) < 1e-4, gaps
    listed = ", ".join(f"{label} {gap:.0e}" for label, gap in gaps.items())
    return f"loss {before:.3f} to {after:.3f}; relative gaps: {listed}"


def check_gpt2(build: Path, scratch: Path) -> str:
    return compare(build, scratch, "openai-community/gpt2")


def check_smollm2(build: Path, scratch: Path) -> str:
    return compare(build, scratch, "HuggingFaceTB/SmolLM2-135M")
