"""Makes what a user would download: a model with its tokenizer, and a data set."""

import json
import random
from pathlib import Path

from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, set_seed

set_seed(0)
words = [f"w{number}" for number in range(62)]
vocabulary = {word: number for number, word in enumerate(["<unk>", "</s>", *words])}
tokenizer = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="</s>").save_pretrained("base")

config = LlamaConfig(
    vocab_size=64, hidden_size=16, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2
)
LlamaForCausalLM(config).save_pretrained("base")

rows = [json.dumps({"text": " ".join(random.choices(words, k=12))}) for _ in range(120)]
Path("data.jsonl").write_text("\n".join(rows))
