"""The adaptive genetic algorithm that chooses the weights from which gradient descent starts.

Fitness is 1 / loss. The chances of crossover and mutation fall from their upper constant at the average
fitness to their lower one at the best. The paper prints the mutation law the other way round, so that the
fittest would mutate most; this follows the usual scheme of Srinivas and Patnaik instead.
"""

from collections.abc import Callable

import torch
from torch import Tensor

CROSSOVER = (0.9, 0.6)
MUTATION = (0.1, 0.001)  # of each gene


def adaptive_chance(fitness: Tensor, population: Tensor, constants: tuple[float, float]) -> Tensor:
    """P = P₁ − (P₁ − P₂)(f − f_avg) / (f_max − f_avg) above the average fitness, and P₁ below it."""
    upper, lower = constants
    average = population.mean()
    lead = (fitness - average) / (population.max() - average).clamp(min=1e-30)
    return upper - (upper - lower) * lead.clamp(0, 1)


def evolve(
    losses: Callable[[Tensor], Tensor], spreads: Tensor, size: int, generations: int, rng: torch.Generator
) -> tuple[Tensor, Tensor]:
    """The fittest genes, and [generations + 1, 2] the lowest and the mean loss of each generation.

    `losses` scores a whole population [size, genes] in one batch. `spreads` is the scale of each gene.
    """
    genes = spreads * torch.randn(size, len(spreads), generator=rng)
    scores = [losses(genes)]
    for _ in range(generations):
        fitness = 1 / scores[-1].clamp(min=1e-12)
        elite = genes[fitness.argmax()]
        parents = torch.multinomial(fitness, size + size % 2, replacement=True, generator=rng)
        genes = _cross(genes[parents], fitness[parents], fitness, rng)[:size]
        # A child has not been scored yet, so it mutates by its parent's fitness.
        _mutate(genes, adaptive_chance(fitness[parents[:size]], fitness, MUTATION), spreads, rng)
        genes[0] = elite
        scores.append(losses(genes))
    history = torch.stack(scores)
    return genes[scores[-1].argmin()], torch.stack([history.amin(dim=1), history.mean(dim=1)], dim=1)


def _cross(parents: Tensor, own: Tensor, fitness: Tensor, rng: torch.Generator) -> Tensor:
    """Pairs swap all their genes after one point, with the chance that the fitter of the two sets."""
    mothers, fathers = parents.chunk(2)
    pairs, length = mothers.shape
    chance = adaptive_chance(torch.maximum(*own.chunk(2)), fitness, CROSSOVER)
    point = torch.randint(1, length, (pairs, 1), generator=rng)
    swapped = (torch.arange(length) >= point) & (torch.rand(pairs, generator=rng) < chance)[:, None]
    return torch.cat([torch.where(swapped, fathers, mothers), torch.where(swapped, mothers, fathers)])


def _mutate(genes: Tensor, chances: Tensor, spreads: Tensor, rng: torch.Generator) -> None:
    """A gene that mutates is drawn afresh."""
    rows, columns = torch.where(torch.rand(genes.shape, generator=rng) < chances[:, None])
    genes[rows, columns] = spreads[columns] * torch.randn(len(columns), generator=rng)
