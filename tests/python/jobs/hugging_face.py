"""Trains twice, for 2 epochs of 50 samples of 8 tokens, counting first one and then the other."""

import json
import time

import torch
import transformers
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments

from gputally.callbacks.transformers import EnergyCallback


class Logger(TrainerCallback):
    """Comes before the user's callbacks, as those of `report_to` do."""

    def __init__(self):
        self.logged = []

    def on_step_begin(self, *_, **__):
        time.sleep(0.08)

    def on_log(self, *_, logs, **__):
        self.logged.append(dict(logs))


def train(unit):
    config = GPT2Config(vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=1)
    tokens = torch.arange(8)
    logger = Logger()
    trainer = Trainer(
        model=GPT2LMHeadModel(config),
        args=TrainingArguments(
            use_cpu=True,
            num_train_epochs=2,
            per_device_train_batch_size=5 if unit == "token" else 3,
            gradient_accumulation_steps=2,
            include_num_input_tokens_seen="all",
            logging_steps=3,
            save_strategy="no",
            disable_tqdm=True,
        ),
        train_dataset=[{"input_ids": tokens, "labels": tokens}] * 50,
        callbacks=[logger],
    )
    trainer.remove_callback(transformers.PrinterCallback)
    EnergyCallback(unit=unit).attach(trainer)
    totals = trainer.train().metrics
    return {"logged": logger.logged, "history": trainer.state.log_history, "totals": totals}


print(json.dumps({unit: train(unit) for unit in ("sample", "token")}))
