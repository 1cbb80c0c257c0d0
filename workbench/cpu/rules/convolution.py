"""Dense, grouped, strided and dilated convolutions."""

from workbench.cpu.rules.blocks import Declined, KernelBlock
from workbench.cpu.rules.matmul import Matmul, product_block


class Convolution(Matmul):
    """The rule for a sum of products over several axes. It tiles them as `Matmul` does.

    With channels last, a tile is a few pixels by a few vectors of output channels. With channels
    first, it is a few channels by a few vectors of pixels.
    """

    def check(self, blocks: list[KernelBlock]) -> None:
        if len(product_block(blocks).reduced) == 1:
            raise Declined("The sum runs over one axis only.")
