"""Ten iterations of PageRank on an edge file, with pyarrow, pandas and scipy. Prints the top node and its rank."""

import sys

import numpy as np
import pandas as pd
from pyarrow import csv
from scipy.sparse import csr_matrix

table = csv.read_csv(sys.argv[1], csv.ReadOptions(column_names=["a", "b"]), csv.ParseOptions(delimiter="\t"))
codes, ids = pd.factorize(np.concatenate([column.to_numpy() for column in table.columns]))
sources, targets = np.split(codes.astype(np.int32), 2)
size = len(ids)
matrix = csr_matrix((np.ones(len(sources)), (targets, sources)), shape=(size, size))
matrix.data[:] = 1
out = np.bincount(matrix.indices, minlength=size)
ranks = np.full(size, 1 / size)
for _ in range(10):
    ranks = 0.85 * (matrix @ (ranks / np.maximum(out, 1)) + ranks[out == 0].sum() / size) + 0.15 / size
print(ids[ranks.argmax()], ranks.max())
