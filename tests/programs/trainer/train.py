import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments, set_seed

set_seed(0)
model = GPT2LMHeadModel(GPT2Config(vocab_size=64, n_positions=16, n_embd=16, n_layer=1, n_head=2))
dataset = [{"input_ids": row, "labels": row} for row in torch.randint(64, (120, 16))]

args = TrainingArguments(
    output_dir="outputs",
    num_train_epochs=5,
    per_device_train_batch_size=4,
    learning_rate=1e-3,
    logging_steps=1,
    save_steps=8,
    save_total_limit=1,
    disable_tqdm=True,
    report_to="none",
)
trainer = Trainer(model=model, args=args, train_dataset=dataset)
trainer.train()
trainer.save_model("final")
