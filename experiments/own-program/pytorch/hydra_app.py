"""Trains the network as a Hydra application. Only its one print is there for wfhps."""

import json
import logging

import hydra
import network
import torch
from omegaconf import DictConfig
from torch.utils.data import DataLoader

log = logging.getLogger(__name__)


@hydra.main(version_base="1.3", config_path="conf", config_name="config")
def main(config: DictConfig) -> None:
    torch.manual_seed(config.seed)
    model = network.make_network(config.network.widths, config.network.layer_norm)
    optimizer = hydra.utils.instantiate(config.optimizer, model.parameters())
    batches = DataLoader(network.TRAINING, batch_size=64, shuffle=True)
    for epoch in range(1, config.epochs + 1):
        network.train_epoch(model, optimizer, batches)
        loss = network.validation_loss(model)
        log.info("epoch %d: validation loss %r", epoch, loss)
    print("wfhps:", json.dumps({"loss": loss}))


if __name__ == "__main__":
    main()
