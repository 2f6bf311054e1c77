"""What a probability means for a join, and evidence as a sentence.

A feature is named by a clause. That of one which can only speak against begins with "but".
"""

from fairsql.discovery.scoring import Evidence, Model

# A join is made from LIKELY up. Between POSSIBLE and SURE, a job that depends on it stops and asks.
POSSIBLE, LIKELY, SURE = 0.2, 0.5, 0.8
# Log-odds that no evidence outweighs, for what is declared or already decided.
CERTAIN = 100.0


def up_to(amount: float, most: float) -> float:
    """An amount on the scale of a feature, from 0 to 1."""
    return max(0.0, min(amount / most, 1.0))


def in_sentences(model: Model, evidence: Evidence) -> str:
    """What speaks most for a join, and then what speaks most against it. Only what is
    declared has no evidence."""
    if not evidence:
        return "declared"
    against = {name: model.weights[name] * n for name, n in evidence.items() if name[:4] == "but "}
    worst = [min(against, key=against.__getitem__)] if min(against.values(), default=0) < -1 else []
    return ", ".join([*model.reasons(evidence, 2), *worst])
