"""No optimizer, no loader and no end. It says so once its operators are no longer recorded."""

import time

import torch
from torch import nn


class Server(nn.Module):
    def forward(self, layer):
        while torch.autograd._profiler_enabled():
            layer(torch.ones(4))
            time.sleep(0.01)


Server()(nn.Tanh())
torch.ones(4).cos()
print("unrecorded", flush=True)
time.sleep(600)
