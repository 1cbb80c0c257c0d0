# A small residual network. Select fold_frozen_conv_bn and open Graph, to see each batch norm go
# into the convolution before it. Diagnose checks the result against eager PyTorch.
import torch
from torch import nn


class Block(nn.Module):
    def __init__(self, channels: int):
        super().__init__()
        self.conv1 = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(channels)
        self.conv2 = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(channels)

    def forward(self, x):
        y = torch.relu(self.bn1(self.conv1(x)))
        return torch.relu(self.bn2(self.conv2(y)) + x)


class ResidualNetwork(nn.Module):
    def __init__(self, channels: int = 16, classes: int = 10):
        super().__init__()
        self.conv = nn.Conv2d(3, channels, 3, padding=1, bias=False)
        self.bn = nn.BatchNorm2d(channels)
        self.blocks = nn.Sequential(Block(channels), Block(channels))
        self.dropout = nn.Dropout(0.1)
        self.head = nn.Linear(channels, classes)

    def forward(self, x):
        features = self.blocks(torch.relu(self.bn(self.conv(x))))
        return self.head(self.dropout(features.mean([2, 3])))


model = ResidualNetwork()
# A few batches give the batch norms statistics that are worth folding.
with torch.no_grad():
    for _ in range(10):
        model(torch.randn(8, 3, 32, 32) + 0.5)
model.eval()

example_inputs = (torch.randn(1, 3, 32, 32),)
