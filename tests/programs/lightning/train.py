import hydra
import torch
from hydra.core.hydra_config import HydraConfig
from lightning import LightningModule, Trainer, seed_everything
from safetensors.torch import save_model
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Regressor(LightningModule):
    def __init__(self, lr):
        super().__init__()
        self.save_hyperparameters()
        self.net = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Dropout(0.1), nn.Linear(32, 1))

    def training_step(self, batch, batch_idx):
        inputs, targets = batch
        loss = nn.functional.mse_loss(self.net(inputs), targets)
        self.print(f"step {self.global_step + 1}: loss {loss:.4f}")
        return loss

    def configure_optimizers(self):
        optimizer = torch.optim.Adam(self.parameters(), lr=self.hparams.lr)
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 1, gamma=0.9)]


@hydra.main(version_base=None, config_path=".", config_name="config")
def main(cfg):
    seed_everything(cfg.seed)
    dataset = TensorDataset(torch.randn(40, 8), torch.randn(40, 1))
    model = Regressor(cfg.lr)
    trainer = Trainer(
        max_epochs=cfg.epochs,
        default_root_dir=HydraConfig.get().runtime.output_dir,
        enable_progress_bar=False,
    )
    trainer.fit(model, DataLoader(dataset, batch_size=4, shuffle=True), ckpt_path=cfg.ckpt_path)
    save_model(model, "final.safetensors")


if __name__ == "__main__":
    main()
