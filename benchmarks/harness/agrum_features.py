"""pyAgrum's equivalents of the entries of `features.FEATURES`, timed in the same units."""

import csv
from operator import getitem
from pathlib import Path
from tempfile import TemporaryDirectory

import pyagrum

from benchmarks.harness.engines import convert_to_agrum_model
from benchmarks.harness.features import FeatureInputs
from benchmarks.harness.peers.agrum import build_encoder, compute_posteriors, create_inference, set_evidence
from benchmarks.harness.processes import Failure, use_setup_timeout
from benchmarks.harness.timing import measure_mean_seconds, measure_seconds

# Less work than jtree's: pyAgrum would take minutes, and its time is linear in the samples and rows.
SAMPLE_COUNT = 2_000
MAX_EM_CELLS = 3_000
MISSING_VALUE = "?"


def time_agrum_feature(feature_name, network, codes, training_row_count):
    with use_setup_timeout():
        inputs = FeatureInputs(network, codes, training_row_count)
        evidence_rows = list(map(build_encoder(network.states), inputs.evidence_rows))
    return AGRUM_FEATURES[feature_name](inputs, convert_to_agrum_model(network), evidence_rows)


def _time_joint(inputs, model, evidence_rows):
    variables = set(inputs.query_variables)
    inference = create_inference(model)
    inference.eraseAllTargets()
    inference.addJointTarget(variables)

    def compute_joint(evidence):
        set_evidence(inference, evidence)
        inference.makeInference()
        return inference.jointPosterior(variables)

    return measure_mean_seconds(compute_joint, evidence_rows)


def _time_mpe(inputs, model, evidence_rows):
    inference = create_inference(model)

    def compute_mpe(evidence):
        set_evidence(inference, evidence)
        return inference.mpe()

    try:
        return measure_mean_seconds(compute_mpe, evidence_rows)
    except pyagrum.GumException:
        return Failure("raises an error")


def _time_sampling(inputs, model, evidence_rows):
    def draw_samples(_):
        return pyagrum.BNDatabaseGenerator(model).drawSamples(SAMPLE_COUNT)

    return measure_mean_seconds(draw_samples, evidence_rows) / SAMPLE_COUNT


def _time_intervention(inputs, model, evidence_rows):
    def query_after_intervention(_):
        mutilated = pyagrum.BayesNet(model)
        for parent in mutilated.parents(inputs.target):
            mutilated.eraseArc(parent, mutilated.idFromName(inputs.target))
        mutilated.cpt(inputs.target).fillWith(0)[0] = 1
        return compute_posteriors(create_inference(mutilated), {}, range(mutilated.size()))

    return measure_mean_seconds(query_after_intervention, evidence_rows)


def _time_value_of_information(inputs, model, evidence_rows):
    inference = create_inference(model)
    target = model.idFromName(inputs.target)

    def compute_mutual_information(evidence):
        set_evidence(inference, evidence)
        candidates = model.nodes() - {target, *evidence}
        return [pyagrum.InformationTheory(inference, target, node).mutualInformationXY() for node in candidates]

    return measure_mean_seconds(compute_mutual_information, evidence_rows)


def _time_fit(inputs, model, evidence_rows):
    learner = _create_learner(inputs.network, model, inputs.complete_rows)
    return measure_seconds(learner.learnParameters, model) / len(inputs.complete_rows)


def _time_em(inputs, model, evidence_rows):
    """Return the time per row that a second iteration adds."""
    codes = inputs.incomplete_rows[: max(MAX_EM_CELLS // model.size(), 4)]
    seconds = {}
    for iteration_count in (1, 2):
        learner = _create_learner(inputs.network, model, codes)
        learner.useEM(1e-12)
        learner.EMsetMaxIter(iteration_count)
        seconds[iteration_count] = measure_seconds(learner.learnParameters, model)
    return (seconds[2] - seconds[1]) / len(codes)


def _create_learner(network, model, codes):
    """Return a learner that has already read `codes` from a file, so that reading is not timed."""
    labels = [(*states, MISSING_VALUE) for states in network.states.values()]  # the code -1 selects the last
    with use_setup_timeout(), TemporaryDirectory() as directory:
        path = Path(directory, "cases.csv")
        with path.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(network.variables)
            writer.writerows(map(getitem, labels, row, strict=True) for row in codes.tolist())
        learner = pyagrum.BNLearner(str(path), model, [MISSING_VALUE])
    learner.setNumberOfThreads(1)
    learner.useSmoothingPrior(1e-6)  # without a prior it rejects a parent configuration that never occurs
    return learner


AGRUM_FEATURES = {
    "joint": _time_joint,
    "mpe": _time_mpe,
    "sample": _time_sampling,
    "do": _time_intervention,
    "fit": _time_fit,
    "em": _time_em,
    "value_of_information": _time_value_of_information,
}
