"""The nonextensive size search, against the same nets trained one by one with torch.optim.Rprop.

Both get the same scaled inputs, sizes, trials and stopping rule, in single precision on one thread. Plain
Rprop stops at other epochs than HTS, so the last column gives every net the same number.
"""

from time import process_time

import numpy as np
import torch
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from benchmarks.tables import print_table
from spectredge_trainer.models.nonextensive import NonextensiveRegressor
from spectredge_trainer.models.nonextensive.estimators import PAPER_SIZES
from spectredge_trainer.models.nonextensive.search import held_out_rows, input_map
from tests.synthetic import mixtures

# Spectra, components, trials and most epochs. Fewer trials than the usual ten keep the peer's run short.
CASES = [(30, 5, 2, 1000), (170, 12, 3, 1000), (2_000, 20, 2, 1000), (20_000, 20, 1, 150)]


def torch_net(X, y, held_out, units, max_epochs, patience):
    net = torch.nn.Sequential(torch.nn.Linear(X.shape[1], units), torch.nn.Tanh(), torch.nn.Linear(units, 1))
    for layer in net[::2]:
        torch.nn.init.xavier_uniform_(layer.weight)
    optimiser = torch.optim.Rprop(net.parameters(), lr=0.1)
    fitting, checking = (X[~held_out], y[~held_out]), (X[held_out], y[held_out])
    lowest, best_epoch, best = np.inf, 0, None
    for epoch in range(max_epochs):
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(net(fitting[0]), fitting[1]).backward()
        optimiser.step()
        with torch.no_grad():
            error = torch.nn.functional.mse_loss(net(checking[0]), checking[1]).item()
            if error < lowest:
                lowest, best_epoch, best = error, epoch, [weights.clone() for weights in net.parameters()]
        if epoch - best_epoch >= patience:
            break
    return lowest, best


def torch_search(X, y, like):
    Y = ((y - y.mean()) / y.std())[:, None]
    splits = torch.from_numpy(held_out_rows(np.arange(len(y)), Y, like.trials, np.random.default_rng(0)))
    X, Y = (torch.tensor(values, dtype=torch.float32) for values in (X @ input_map(X), Y))
    return [torch_net(X, Y, rows, n, like.max_epochs, like.patience) for n in PAPER_SIZES for rows in splits]


def seconds(function, *arguments):
    start = process_time()
    function(*arguments)
    return process_time() - start


def main():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    torch.optim.Rprop([torch.zeros(1)])  # the first optimiser imports much of torch
    rows = []
    for count, components, trials, epochs in CASES:
        spectra, amounts, _ = mixtures(count, noise=0.01)
        X, y = PCA(components, svd_solver="full").fit_transform(spectra), amounts[:, 0] / amounts.sum(axis=1)
        search = NonextensiveRegressor(trials=trials, max_epochs=epochs)
        unstopped = NonextensiveRegressor(trials=trials, max_epochs=50)
        with threadpool_limits(1):
            ours, theirs = seconds(search.fit, X, y), seconds(torch_search, X, y, search)
            equal = seconds(torch_search, X, y, unstopped) / seconds(unstopped.fit, X, y)
        rows.append(
            [f"{count:,} × {components}", len(PAPER_SIZES) * trials, ours, theirs, theirs / ours, equal]
        )
    print_table(
        ["Size search", "Nets", "HTS, s", "torch Rprop, s", "Times faster", "At 50 epochs each"], rows
    )


if __name__ == "__main__":
    main()
