"""ChainsFormer as the paper prints it: one chain at a time, with torch's own Transformer layer."""

import struct

import torch
from torch import nn


def exponential(vector):
    return vector * vector.norm().tanh() / vector.norm()


def logarithm(point):
    return point * point.norm().atanh() / point.norm() if point.any() else point


def mobius_sum(points):
    x = points[0]
    for y in points[1:]:
        x = ((1 + 2 * x @ y + y @ y) * x + (1 - x @ x) * y) / (1 + 2 * x @ y + (x @ x) * (y @ y))
    return x


def distance(x, y):
    return torch.acosh(1 + 2 * (x - y) @ (x - y) / ((1 - x @ x) * (1 - y @ y)))


def affinity(model, known, inward, asked):
    share, first = model.settings.attribute_share, model.filter.attributes
    rows = model.filter.embeddings.detach().double()
    known, asked, path = rows[known], rows[asked], [rows[first + relation] for relation in inward]
    if model.settings.filter == "euclidean":
        return 2 * (share * (known - asked).norm() + (1 - share) * (sum(path) - asked).norm()).item()
    path = mobius_sum([exponential(row) for row in path]) if path else torch.zeros_like(asked)
    known, asked = exponential(known), exponential(asked)
    return (share * distance(known, asked) + (1 - share) * distance(path, asked)).item()


def transform(transformer, tokens, settings):
    for ours in transformer.layers:
        inner = ours.feedforward[0].out_features
        theirs = nn.TransformerEncoderLayer(settings.width, settings.heads, inner, dropout=0)
        weights = {}
        for kind in ("weight", "bias"):
            parts = [getattr(part, kind) for part in (ours.query, ours.key_value)]
            weights[f"self_attn.in_proj_{kind}"] = torch.cat(parts)
            names = ("self_attn.out_proj", "linear1", "linear2", "norm1", "norm2")
            parts = (ours.merge, *ours.feedforward[::2], ours.attended_norm, ours.output_norm)
            weights |= {
                f"{name}.{kind}": getattr(part, kind) for name, part in zip(names, parts, strict=True)
            }
        tokens = torch.func.functional_call(theirs, weights, tokens, strict=True)
    return tokens


def encode(model, known, inward, asked, value):
    settings, encoder, transfer = model.settings, model.encoder, model.transfer
    rows = [known, *(model.filter.attributes + relation for relation in inward), asked]
    embeddings = model.filter.embeddings[rows]
    tokens = torch.cat([encoder.widen(embeddings * embeddings.shape[1] ** 0.5), encoder.end])
    if settings.encoder == "transformer":
        chain = transform(encoder.transformer, tokens + encoder.positions[: len(tokens)].flip(0), settings)[
            -1
        ]
    else:
        chain = encoder.lstm(tokens)[0][-1] if settings.encoder == "lstm" else tokens.mean(0)
    if settings.value_code == "none":
        return chain
    if settings.value_code == "bits":
        code = torch.tensor([float(bit) for byte in struct.pack(">d", value) for bit in f"{byte:08b}"])
    else:
        code = torch.tensor([abs(value)]).log1p() * (-1 if value < 0 else 1)
    change, width = transfer.alpha(transfer.alpha_units(code)), settings.width
    change = change.view(width, width) / width**0.5 if settings.affine == "full" else change.diag()
    return (torch.eye(width) + change).T @ chain + transfer.beta(code)


def predict(model, chains, asked):
    """`chains` are (source attribute, relations from the source, scaled value), with their repeats."""
    reasoner, middle, span = model.reasoner, model.scaling.middle[asked], model.scaling.span[asked]
    if not chains:
        return torch.tensor(middle)
    vectors, estimates = [], []
    for known, inward, value in chains:
        vectors.append(encode(model, known, inward, asked, value))
        alpha, beta = reasoner.factors(vectors[-1]) / 10
        alpha, beta = 1 + alpha, beta * span
        forms = {"translation": value + beta, "scaling": alpha * value, "combined": alpha * (value + beta)}
        estimates.append(forms.get(model.settings.projection, middle + beta))
    tokens = torch.stack(vectors)
    if model.settings.weighting == "treeformer":
        lengths = reasoner.length_encoding[[len(inward) for _, inward, _ in chains]]
        tokens = transform(reasoner.treeformer, tokens + lengths, model.settings)
    return reasoner.importance(tokens)[:, 0].softmax(0) @ torch.stack(estimates)
