"""The works that a report and the methods paragraphs cite, under their names in a text."""

REFERENCES = {
    "Akam et al., 2015": (
        "Akam T, Costa R, Dayan P (2015). Simple plans or sophisticated habits? State, transition and "
        "learning interactions in the two-step task. PLOS Computational Biology 11: e1004648."
    ),
    "Carpenter et al., 2017": (
        "Carpenter B et al. (2017). Stan: a probabilistic programming language. Journal of Statistical "
        "Software 76(1)."
    ),
    "Daw et al., 2011": (
        "Daw ND, Gershman SJ, Seymour B, Dayan P, Dolan RJ (2011). Model-based influences on humans' choices "
        "and striatal prediction errors. Neuron 69: 1204."
    ),
    "Feher da Silva & Hare, 2018": (
        "Feher da Silva C, Hare TA (2018). A note on the analysis of two-stage task results. PLOS ONE "
        "13: e0195328."
    ),
    "Feher da Silva & Hare, 2020": (
        "Feher da Silva C, Hare TA (2020). Humans primarily use model-based inference in the two-stage task. "
        "Nature Human Behaviour 4: 1053."
    ),
    "Feher da Silva, Yao & Hare": (
        "Feher da Silva C, Yao Y-W, Hare TA. Can model-free reinforcement learning operate over information "
        "stored in working-memory?"
    ),
    "Kool et al., 2016": (
        "Kool W, Cushman FA, Gershman SJ (2016). When does model-based control pay off? PLOS Computational "
        "Biology 12: e1005090."
    ),
    "Vehtari et al., 2017": (
        "Vehtari A, Gelman A, Gabry J (2017). Practical Bayesian model evaluation using leave-one-out "
        "cross-validation and WAIC. Statistics and Computing 27: 1413."
    ),
    "Vehtari et al., 2021": (
        "Vehtari A, Gelman A, Simpson D, Carpenter B, Bürkner P-C (2021). Rank-normalization, folding, and "
        "localization: an improved R-hat for assessing convergence of MCMC. Bayesian Analysis 16: 667."
    ),
}
