from datasets import Dataset
from peft import LoraConfig
from transformers import set_seed
from trl import SFTConfig, SFTTrainer

set_seed(0)
args = SFTConfig(
    output_dir="outputs",
    num_train_epochs=5,
    per_device_train_batch_size=4,
    learning_rate=1e-3,
    bf16=False,
    logging_steps=1,
    save_steps=8,
    save_total_limit=1,
    disable_tqdm=True,
    report_to="none",
)
trainer = SFTTrainer(
    model="base",
    args=args,
    train_dataset=Dataset.from_json("data.jsonl"),
    peft_config=LoraConfig(r=4, lora_dropout=0.1, task_type="CAUSAL_LM"),
)
trainer.train()
trainer.save_model("final")
