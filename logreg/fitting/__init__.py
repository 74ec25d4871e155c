"""The code that turns the textbook in `logreg.core` into fast and reliable fits.

Every loss, penalty and solver step is the core's own, and so is the notation (X, theta, z, h, y).

    What is fitted            families, design_matrix, blocked_problem, clusters
    A solver's training run   training, solver_registry, lipschitz, convergence, records
    The exact optimum         optimum, newton, factored_hessian, lasso, warm_start, rotation
    When there is no optimum  separation, firth
    The uncertainty of a fit  information, profile_likelihood
    Shared by these           linear_algebra

Start with `training.train` or `optimum.solve`. docs/solvers.md describes the methods.
"""
