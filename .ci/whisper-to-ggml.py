"""Converts a Whisper model from Hugging Face's layout to whisper.cpp's, with Python's own library alone.

usage: python3 whisper-to-ggml.py FOLDER OUTPUT
"""

import json
import struct
import sys
from pathlib import Path

MAGIC, FLOAT32, FLOAT16 = 0x67676D6C, 0, 1
SIZES = """vocab_size max_source_positions d_model encoder_attention_heads encoder_layers
    max_target_positions d_model decoder_attention_heads decoder_layers num_mel_bins""".split()
# Each replacement sees the result of those before it.
RENAMES = [
    ("model.", ""), (".layers.", ".blocks."), ("self_attn", "attn"), ("encoder_attn", "cross_attn"),
    ("attn_layer_norm", "attn_ln"), ("final_layer_norm", "mlp_ln"), ("encoder.layer_norm", "encoder.ln_post"),
    ("decoder.layer_norm", "decoder.ln"), ("q_proj", "query"), ("k_proj", "key"), ("v_proj", "value"), ("out_proj", "out"),
    ("fc1", "mlp.0"), ("fc2", "mlp.2"), ("embed_positions.weight", "positional_embedding"), ("embed_tokens", "token_embedding"),
]


def integers(*values):
    return struct.pack(f"<{len(values)}i", *values)


def tokens(vocabulary):
    """The vocabulary spells each byte that is not a visible character as one from U+0100 on."""
    hidden = [byte for byte in range(256) if not chr(byte).isprintable() or byte == 32]
    spelling = {256 + i: byte for i, byte in enumerate(hidden)}
    return [token.translate(spelling).encode("latin-1") for token in sorted(vocabulary, key=vocabulary.get)]


def tensor(name, shape, data):
    for old, new in RENAMES:
        name = name.replace(old, new)
    kind = FLOAT16 if len(shape) > 1 and "positional" not in name else FLOAT32
    if kind == FLOAT16:
        values, step = memoryview(data).cast("f"), 1 << 16
        pieces = (values[at : at + step] for at in range(0, len(values), step))
        data = b"".join(struct.pack(f"<{len(piece)}e", *piece) for piece in pieces)
    if "conv" in name and name.endswith("bias"):
        shape = [*shape, 1]
    return integers(len(shape), len(name), kind, *reversed(shape)) + name.encode() + data


def convert(folder, out):
    def load(name):
        return json.loads((folder / name).read_bytes())

    config, filters = load("config.json"), load("preprocessor_config.json")["mel_filters"]
    out.write(integers(MAGIC, *(config[size] for size in SIZES), FLOAT16, len(filters), len(filters[0])))
    for row in filters:
        out.write(struct.pack(f"<{len(row)}f", *row))
    words = tokens(load("vocab.json"))
    out.write(integers(len(words)) + b"".join(integers(len(word)) + word for word in words))

    weights = (folder / "model.safetensors").read_bytes()
    start = 8 + int.from_bytes(weights[:8], "little")
    for name, entry in json.loads(weights[8:start]).items():
        if name.startswith("model."):
            begin, end = entry["data_offsets"]
            out.write(tensor(name, entry["shape"], weights[start + begin : start + end]))


with open(sys.argv[2], "wb") as output:
    convert(Path(sys.argv[1]), output)
