"""Token ids and decoded text against the `tokenizers` library."""

import json
import random
import subprocess
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

ROOT = Path(__file__).resolve().parents[2]
LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SENTENCES = [
    "I'm sure they'LL say it's 3.14159, or 1,000,000 (we've 2024's figures).",
    "Größere Straßen führen über die Brücke; où est l'élève? İstanbul'da ışık.",
    "Быстрая лиса бежит по полю. Ο ήλιος ΛΑΜΠΕΙΣ σήμερα.",
    "今天的天气很好，我们去公园散步。東京でラーメンを食べました。ｶﾀｶﾅ",
    "오늘은 날씨가 좋습니다. วันนี้อากาศดีมาก आज मौसम अच्छा है। १२३",
    "الطقس جميل اليوم ١٢٣ מזג האוויר נעים היום",
    "👩\u200d🔬 🇫🇷 ✨ x² ½ Ⅷ ﬁne e\u0301 a\u0323\u0307 \ufffd",
]
PIECES = [
    *" \t\n\r\0\x04\x1c\x85\xa0\u180e\u2003\u2028\u3000\ufeff▁_'.-$a1é",
    *["  ", "    ", "\r\n", "\n\n", "'S", "<s>", "</s>", "<unk>", "<0x41>", "<|im_start|>"],
    *["<|endoftext|>", "<|endof", "[L]", "[R]", "word", "Mixed", "mixed", "<a>", "<a><b>"],
]


def prose_and_code() -> list[str]:
    paths = [ROOT / "README.md", *ROOT.glob("src/io/*.c"), *ROOT.glob("tests/bench/*.py")]
    return [path.read_text() for path in sorted(paths)]


def texts() -> list[str]:
    """Real text, long runs with no space, and random mixtures of awkward pieces."""
    rng = random.Random(0)
    words = " ".join(SENTENCES).split()
    mixtures = [
        "".join(rng.choice(rng.choice([PIECES, PIECES, words])) for _ in range(rng.randrange(14)))
        for _ in range(4000)
    ]
    letters = "".join(rng.choices("etaoinshr", k=50_000))
    runs = ["a" * 50_001, " " * 5000 + "x", "1234567" * 999, "天气" * 5000, letters]
    return SENTENCES + prose_and_code() + runs + mixtures


def compare(build: Path, scratch: Path, path: Path) -> int:
    """Returns the number of tokens, all of which were equal."""
    samples = texts()
    (scratch / "texts").write_bytes(b"\xff".join(text.encode() for text in samples))
    output = subprocess.check_output([build / "tests/bench/token_ids", path, scratch / "texts"])
    peer = Tokenizer.from_file(str(path))
    total = 0
    for text, line in zip(samples, output.splitlines(), strict=True):
        ours, ids = json.loads(line), peer.encode(text, add_special_tokens=False).ids
        assert ours["ids"] == ids, f"{path.name}: {text[:80]!r}: {ours['ids'][:40]} {ids[:40]}"
        decoded = peer.decode(ids, skip_special_tokens=False).replace("\0", "\ufffd")
        assert ours["text"] == decoded, f"{path.name}: {ours['text'][:80]!r} {decoded[:80]!r}"
        total += len(ids)
    return total


def trained(normalizer: object, splitter: object, decoder: object, **options: object) -> Tokenizer:
    """A BPE of 1500 tokens that has seen only some of the scripts."""
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.normalizer, tokenizer.pre_tokenizer, tokenizer.decoder = normalizer, splitter, decoder
    trainer = trainers.BpeTrainer(
        vocab_size=1500,
        special_tokens=["<unk>", "<s>", "</s>"],
        initial_alphabet=pre.ByteLevel.alphabet()
        if isinstance(decoder, decoders.ByteLevel)
        else [],
        show_progress=False,
    )
    lines = (ROOT / "README.md").read_text().splitlines()
    tokenizer.train_from_iterator([*lines, *SENTENCES[:4] * 9, "a\0b"], trainer)
    if not options.get("byte_fallback"):
        return tokenizer
    file = json.loads(tokenizer.to_str())
    vocab = file["model"]["vocab"]
    vocab.update({f"<0x{byte:02X}>": len(vocab) + byte for byte in range(256)})
    return Tokenizer.from_str(json.dumps(file))


def compare_all(build: Path, scratch: Path, tokenizers: dict[str, Tokenizer]) -> str:
    total = 0
    for name, tokenizer in tokenizers.items():
        tokenizer.save(str(scratch / f"{name}.json"))
        total += compare(build, scratch, scratch / f"{name}.json")
    return f"{total} ids equal for {', '.join(tokenizers)}"


def check_published(build: Path, scratch: Path) -> str:
    names = ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"]
    paths = {name: Path(hf_hub_download(name, "tokenizer.json")) for name in names}
    return ", ".join(f"{name} {compare(build, scratch, paths[name])} ids equal" for name in names)


def check_llama_styles(build: Path, scratch: Path) -> str:
    unmark = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    pieces = decoders.Sequence([*unmark, decoders.Strip(" ", 1, 0)])
    options = {"unk_token": "<unk>", "fuse_unk": True, "byte_fallback": True}
    marks = norm.Sequence([norm.Prepend("▁"), norm.Replace(" ", "▁")])
    words = [pre.Split(Regex(LLAMA3_WORDS), "isolated"), pre.ByteLevel(False, use_regex=False)]
    llama3 = json.loads(
        trained(None, pre.Sequence(words), decoders.ByteLevel(), ignore_merges=True).to_str()
    )
    del llama3["model"]["merges"][-300:]  # leaves tokens that only ignore_merges can reach
    styles = {
        "llama2": trained(marks, None, pieces, **options),
        "mistral": trained(None, pre.Metaspace("▁", "first", split=False), pieces, **options),
        "llama3": Tokenizer.from_str(json.dumps(llama3)),
        "qwen": trained(norm.NFC(), pre.Sequence(words), decoders.ByteLevel()),
    }
    return compare_all(build, scratch, styles)


def check_other_steps(build: Path, scratch: Path) -> str:
    plain = [norm.NFKD(), norm.StripAccents(), norm.Lowercase(), norm.Strip()]
    squeezed = [norm.NFKC(), norm.Replace(Regex(" {2,}"), " ")]
    falcon = [pre.Punctuation("contiguous"), pre.ByteLevel(True), pre.Digits(False)]
    splits = [
        pre.Split("e", "merged_with_previous"),
        pre.Split(Regex(r"[ta]|\s+$"), "merged_with_next", invert=True),
        pre.WhitespaceSplit(),
    ]
    unknown = {"unk_token": "<unk>"}
    styles = {
        "plain": trained(norm.Sequence(plain), pre.Whitespace(), None, **unknown),
        "metaspace": trained(
            norm.Sequence(squeezed), pre.Metaspace(), decoders.Metaspace(), fuse_unk=True, **unknown
        ),
        "falcon": trained(norm.Lowercase(), pre.Sequence(falcon), decoders.ByteLevel()),
        "splits": trained(norm.NFD(), pre.Sequence(splits), decoders.Fuse()),
    }
    for tokenizer in styles.values():
        tokenizer.add_tokens(
            [
                AddedToken("[L]", lstrip=True, normalized=False),
                AddedToken("[R]", rstrip=True, normalized=False),
                AddedToken("word", single_word=True, normalized=False),
                AddedToken("mixed", normalized=True),
                AddedToken("<a>", normalized=False),
                AddedToken("<a><b>", normalized=False),
            ]
        )
    return compare_all(build, scratch, styles)


def check_trained_by_lathe(build: Path, scratch: Path) -> str:
    command: list[str | Path] = [
        build / "tests/bench/token_ids",
        "train",
        ROOT / "README.md",
        "600",
    ]
    (scratch / "own.json").write_bytes(subprocess.check_output(command))
    assert Tokenizer.from_file(str(scratch / "own.json")).get_vocab_size() == 600
    return f"{compare(build, scratch, scratch / 'own.json')} ids equal"
