"""The page's glossary."""

import re

# An entry is shown if the page uses any of the words in its heading.
TERMS = {
    "agree": "No fault was found, by a run good enough to have shown one of the size it states.",
    "disagree": "The difference is too large to be chance.",
    "inconclusive": "No fault was proved, but the run could not have shown a small one.",
    "false-alarm rate": "The most that the chance of “disagree” can be when all is right. "
    "The checks share it between them.",
    "shift, spread": "An error in the mean, in sds, and one in the sd, as a percentage.",
    "draws, chains": "A sampler makes several independent runs, its chains, and each is a series "
    "of values, its draws. 4 × 1,000 is 4 chains of 1,000 draws.",
    "divergences": "Steps that NUTS gave up, because the density curved too sharply for it.",
    "funnel, non-centred": "In a funnel some parameters are squeezed together as a scale shrinks, "
    "and a sampler cannot follow. The non-centred form, mean + scale × z, has no such neck.",
    "score identities": "Averages of the density's gradient that are known for any model. "
    "They can show a fault where there is no exact answer.",
    "prior, posterior": "What is believed of the parameters before the data, and after.",
    "predictive": "The distribution of new data, allowing for the doubt about the parameters.",
    "baseline": "The category that the coefficients of the others are measured against.",
    "quantity": "A parameter, or a new value that is predicted. A regression's coefficients are "
    "beta, and its noise has the sd sigma and the variance sigma2.",
    "exact, derived, sampled": "From a formula; from integrating the model's density, with a "
    "measured error; from the sampler's draws.",
    "mean, sd": "The average and the standard deviation.",
    "2.5%, 97.5%": "The ends of the interval that holds the middle 95%.",
    "ESS": "Effective sample size: how many independent draws the run is worth.",
    "MCSE": "Monte Carlo standard error: the chance error to expect in the sampled mean.",
    "R-hat": "Near 1 when the chains are alike. Above about 1.01, they have not mixed.",
    "off/MCSE": "The sampled mean minus the exact one, in MCSEs. It is usually between −2 and 2.",
    "verdict": "That of one row. Under “disagree” is what is off, such as its location, its "
    "spread, its tails, its dependence on another, or its coverage: a region with no draw.",
    "comparison": "Something that follows from the parameters, such as which coin is best.",
    "estimate, MLE, MAP": "A single best value. The MLE is the peak of the likelihood, and the "
    "MAP is the peak, or mode, of the posterior.",
    "from the model, tolerance": "The same figure found from the PyMC model, and the largest "
    "difference that numerical error explains.",
    "evidence": "The probability that the model and its prior gave to the data. It is found from "
    "the model's density, or estimated by sequential Monte Carlo (SMC).",
    "Bayes factor": "The evidence of one row over that of the first, and beside it its log. "
    "Above 1, the data favour that row.",
    "Data and fit": "Dots are the data. The darker band holds the mean with probability 95%, and "
    "the paler one a new observation. Dashes are the darker band by the sampler's draws.",
    "Overview": "The worst variable, or the fault itself. For an array, each element's median and "
    "95% interval. For a funnel, the draws against the scale that narrows them.",
    "Density": "The dark orange line is exact, and the blue bars are sampled.",
    "CDF difference": "The share of draws below each exact quantile, minus what it should be. "
    "Correct draws stay inside the band in 95% of plots or more. The verdict asks for much "
    "stronger evidence than one step outside it.",
    "Trace": "Each chain's draws in order. Chains that mix overlap, and do not drift or stick.",
    "Each chain": "A histogram for each chain. They should be alike, though that proves no more "
    "than R-hat does.",
    "Error as draws grow": "Noise falls along the 1/√ESS line. Bias levels off above it.",
    "Prior to posterior": "The likelihood is scaled to fit. An improper prior has no such plot.",
    "Joint": "Two quantities' draws, in contours that hold 50%, 80% and 95% of the exact answer. "
    "If the dependence of a pair is found to be wrong, that pair comes first.",
}


def used_in(html: str) -> dict[str, str]:
    """The entries for the words that this page shows."""
    text = re.sub(r"<[^>]*>", " ", html)

    def shown(word: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))

    return {
        words: meaning for words, meaning in TERMS.items() if any(map(shown, words.split(", ")))
    }
