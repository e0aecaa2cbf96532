"""What each lesson's prose says, as code to run after its last cell and after its solutions."""

CLAIMS = {
    "1-coin": """
assert report and forecast
assert plug_in.std() < predictive.marginal().std()
exercise(explorer)
""",
    "2-normal": """
assert report and check(one_new_value, exact.predictive()) and ascent.converged
assert np.allclose(list(ascent.values.values()), [mu_hat, sigma_hat])
assert np.allclose(*(list(each.values()) for each in peaks.values()), atol=1e-3)
assert all(row.sampled.low < t < row.sampled.high for row, t in zip(report.parameters, [5, 4]))
assert 0.35 < holds.mean() < 0.62
""",
    "3-regression": """
assert forecast and all(reports.values())
assert all(row.sampled.low < t < row.sampled.high for row, t in zip(reports[100].parameters, TRUTH))
near, far = future.posterior_predictive["y"].std(["chain", "draw"]) / SIGMA
assert near < 1.06 and 1.85 < far < 2.15
assert draw_fit(20, -2.5).axes[1].get_title().endswith("sd 1.54")
exercise(explorer)
""",
    "4-mcmc": """
assert report and summary(report)["ESS"] == round(float(az.ess(idata)["theta"]))
assert [row["verdict"] for row in rows.values()] == ["inconclusive", "agree", "inconclusive"]
assert "too wide" in draw_errors(0.01).axes[0].get_xlabel()
explorer.buttons["Next step"].click()
assert explorer.values["steps_taken"] == explorer.start["steps_taken"] + 1
explorer.buttons["Reset"].click()
exercise(explorer)
assert by_run.start == {"run": 0.25}
exercise(by_run)
""",
    "5-when-it-goes-wrong": """
r_hats = {key: max(p.sampled.r_hat for p in each.parameters) for key, each in reports.items()}
assert r_hats.pop("tiny steps") > 1.1 and not reports["tiny steps"]
assert all(r_hat < 1.02 and reports[key].verdict == "disagree" for key, r_hat in r_hats.items())
for row in reports["mean-field ADVI"].parameters:
    assert abs(row.draws.mean() - row.exact.mean) < 0.25 * row.exact.sd
    assert row.draws.std() < 0.7 * row.exact.sd
assert reports["missing Jacobian"].cause.kind == "jacobian"
assert caught.startswith("disagree: ") and "theta" in caught
""",
    "6-beyond-conjugacy": """
assert abs(exact_coin.log_evidence - np.log(evidence)) < 1e-6
assert reports["clinics"] and 0.3 < special.expit(quantiles["exact"][1, 0]) < 0.37
assert reports["coin"] and reports["line"] and reports["non-centred"] and not reports["centred"]
assert cause.subject == ("tau", "theta") and "non-centred" in cause.cure
assert centred_idata.sample_stats["diverging"].any() and az.ess(centred_idata)["tau"] < 800
missed, reached = ((run.posterior["tau"] < 0.25).mean() for run in (centred_idata, idata))
assert missed < 0.025 < reached
""",
    "7-test-your-own": """
assert reports["MALA"] and reports["mended"] and reports["rewrite"].offset > 0
assert reports["rewrite"] and "likelihood customers" in str(reports["first try"].findings[0])
assert reports["Langevin"].verdict == reports["slip"].verdict == "disagree"
assert 0.005 < np.mean(spreads[20:]) - 1 < reports["chains"].resolution.spread / 2
assert all(row.pit.mean() > 0.72 for row in reports["slip"].quantities[:3])
""",
}

ANSWERS = {
    "1-coin": """
assert np.isclose(sure.predictive(trials=1).marginal().pmf(1), 4 / 5)
assert np.isclose(book.mode()["theta"], 16 / 25) and factor < 1
assert round(float(exact.marginal().sf(0.5)), 2) == 0.92 and abs(share - 0.92) < 0.025
""",
    "2-normal": """
assert in_sigma**2 > in_sigma2 and 1.68 < np.mean(roots) < 1.86
assert np.allclose(flat.interval("mu"), normal.mle(y[:5], sigma=2).interval("mu"))
""",
    "3-regression": """
assert np.isclose(narrowest, -2.3) and -2.5 < x[:20].mean() < narrowest
assert planned.marginal("beta[1]").std() < exact[5].marginal("beta[1]").std() / 2
assert parabola.log_evidence < exact[100].log_evidence
""",
    "4-mcmc": """
assert round(darts_needed, -5) == 2.7e6 and moves.std() > walk.std()
assert summary(check(thinned, exact))["ESS"] < summary(check(runs[best], exact))["ESS"]
""",
    "5-when-it-goes-wrong": """
assert confirmed and unnoticed and hidden and 0.4 < on_the_right < 0.6
""",
    "6-beyond-conjugacy": """
assert 6 < mean_of_a < 6.5 and 0.55 < beats < 0.66
assert abs(np.log(area) - exact_schools.log_evidence) < 0.001
assert precise.marginal("tau").cdf(3) < 1e-6
""",
    "7-test-your-own": """
assert still.verdict == "inconclusive" and expected < 3
assert found.verdict == "disagree" and found.coordinates[0].spread < 0.9
assert abs(np.mean(from_prior < truths) - 0.5) < 0.03 and worse.mean() > 0.7
assert "prior of rate" in str(slight.findings[0]) and 0.01 < abs(slight.shift) < 0.03
""",
}
