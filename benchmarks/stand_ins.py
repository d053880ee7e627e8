"""Learners and a network that have learnt nothing, for measuring everything around them."""

import json
from pathlib import Path


class Empty:
    def __init__(self, x=0.0):
        self.x = x

    def fit(self, X, y):
        return self

    def decision_function(self, X):
        return X[:, 0] * self.x


def save_encoder(folder, words, *, width=48, layers=1, seed=0, first_token=False):
    """A sentence encoder with random weights, in the files that sentence-transformers writes."""
    import tokenizers
    import torch
    import transformers

    vocabulary = {word: at for at, word in enumerate(dict.fromkeys(["[PAD]", "[UNK]", *words]))}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    torch.manual_seed(seed)
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": layers}
    config = transformers.BertConfig(vocab_size=len(vocabulary), **sizes)
    transformers.BertModel(config).save_pretrained(folder := Path(folder).absolute())
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(
        json.dumps({"pooling_mode_cls_token": first_token})
    )
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": 64}))
    return str(folder)
