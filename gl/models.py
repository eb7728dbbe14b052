"""Graph isomorphism networks (Xu et al. 2019, "How Powerful are Graph Neural Networks?")."""

from torch import Tensor, nn
from torch_geometric.nn import GINConv, global_add_pool


def mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    """A perceptron with one hidden layer."""
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, outputs))


class GIN(nn.Module):
    """A node classifier: `layers` rounds of message passing, then a linear map to class scores."""

    def __init__(self, inputs: int, classes: int, width: int = 32, layers: int = 3) -> None:
        super().__init__()
        if layers < 1:
            raise ValueError(f"A GIN needs at least one layer, not {layers}.")
        sizes = [inputs] + [width] * (layers - 1)
        self.convs = nn.ModuleList(GINConv(mlp(size, width, width)) for size in sizes)
        self.head = nn.Linear(width, classes)

    def embed(self, x: Tensor, edge_index: Tensor) -> Tensor:
        """The nodes' vectors after the last round."""
        for conv in self.convs:
            x = conv(x, edge_index).relu()
        return x

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.head(self.embed(x, edge_index))


class GraphGIN(GIN):
    """A graph classifier: a GIN whose node vectors are summed over each graph of a batch."""

    def forward(self, x: Tensor, edge_index: Tensor, batch: Tensor | None = None) -> Tensor:
        return self.head(global_add_pool(self.embed(x, edge_index), batch))
