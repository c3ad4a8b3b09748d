"""The default fit: one model of the whole study, with correlated parameters and the study's terms.

From the bottom up:

    terms       group, session and covariates, as columns of numbers
    population  the group-level numbers, and the normal distribution that they give each session
    visits      what a person's other sessions add to that distribution
    reweighing  each session's stored draws, weighed under any such distribution
    evidence    the log posterior of the group-level numbers, and its slope
    search      the peak of that
    doubt       a normal distribution for the whole of it
    people      each session's posterior, averaged over that doubt
    expected    mean scores and parameters, with everyone's terms set to chosen levels
    effects     the differences between those means, and their tests
    method      all of these in order
    quick       only the peak, and people's means there, for reliabilities
"""
