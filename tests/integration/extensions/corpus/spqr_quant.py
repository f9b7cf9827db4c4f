"""SpQR's fused product against PyTorch's, with the weights that the package unpacks on the CPU."""

import pytest
import torch
from spqr_quant.inference import ModelArgs, QuantizedLinear, SPQRLegacy


@pytest.mark.parametrize("storage", ["csr", "ptcsr"])
@pytest.mark.parametrize(("rows", "columns"), [(16, 32), (32, 256)])
def test_product(rows, columns, storage):
    torch.manual_seed(0)
    codes = [torch.randint(8, (rows * columns // share,), dtype=torch.int8) for share in (1, 16, 16)]
    scales = [(torch.rand(rows * columns // 256) / 4).half() for _ in range(4)]
    outliers = (torch.randn(rows, columns) * (torch.rand(rows, columns) < 0.05)).to_sparse_csr()
    sparse = outliers.crow_indices().int(), outliers.col_indices().short(), outliers.values().half()
    stored = SPQRLegacy(rows, columns, 3, codes[0], 16, 16, *codes[1:], *scales, *sparse, None)
    layer = QuantizedLinear.from_legacy(stored, ModelArgs(3, 16, 16, storage), "cpu")
    x = torch.randn(1, 1, columns).half()
    wanted = x.float() @ layer.dequantize().float().T
    assert (layer.cuda()(x.cuda()).cpu() - wanted).abs().max() < 0.01 * wanted.abs().max()
