"""All that each verb was asked, one class for each. The verbs' signatures list the same options."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, TypeAlias

from fairsql.errors import OptionError
from fairsql.options.auditing import AuditRequest, band_edges
from fairsql.options.declaration import REQUIRED, Options, declared, option, part, same_as
from fairsql.options.goals import GAP_GOALS, Budget, Goals, ModelGoals
from fairsql.options.hints import Hints
from fairsql.options.kinds import NAMES, as_given, is_number, one_of, valid_if
from fairsql.options.published_settings import Method, Settings
from fairsql.options.resources import Resources
from fairsql.options.tailoring import Demand, Terms, WantedRows

_TARGET = as_given("target", "age,mean=avg(score)")
_TARGET_HELP = (
    "The columns that you want, each a name or name=SQL. Or the path of an example table."
)
DrawBy: TypeAlias = Literal["used", "all"]

_OVERLAP = valid_if(
    lambda share: is_number(share) and 0 < share <= 1, "is a share above 0 and up to 1", "number"
)
_HOLDOUT = valid_if(
    lambda given: isinstance(given, str) or (isinstance(given, float) and 0 < given < 1),
    "is a share between 0 and 1, such as 0.25, or a condition such as 'year >= 2026'",
    "number_or_text",
)
_PAID_DIR = valid_if(
    lambda given: given is False or isinstance(given, str | os.PathLike),
    "is a folder's path, or False",
)._replace(example="FOLDER", is_path=True)
_EARLIER_RUN = as_given("text", "FOLDER")._replace(is_path=True)


@dataclass(frozen=True, kw_only=True)
class VerbOptions(Options):
    verb: ClassVar[str]

    sources: object = option(REQUIRED, as_given("text"), "The tables to read.")


@dataclass(frozen=True, kw_only=True)
class ProfileOptions(VerbOptions):
    verb = "profile"

    hints: Hints = part(Hints, only=["keys", "joins", "infer_joins"])
    min_overlap: float = option(0.5, _OVERLAP, "The least overlap of a listed inclusion.")
    dependents: tuple[str, ...] = option(
        None, NAMES, "Measure dependencies of these columns alone."
    )
    resources: Resources = part(Resources)


@dataclass(frozen=True, kw_only=True)
class MatchOptions(VerbOptions):
    verb = "match"

    target: object = option(REQUIRED, _TARGET, _TARGET_HELP)
    hints: Hints = part(Hints, only=["matches"])
    resources: Resources = part(Resources)


@dataclass(frozen=True, kw_only=True)
class IntegrateOptions(VerbOptions):
    verb = "integrate"

    target: object = same_as(MatchOptions, "target")
    hints: Hints = part(Hints)
    sensitive: tuple[str, ...] = option(
        None, NAMES, "The attributes by whose groups the ledger counts rows.", "sex,race"
    )
    resources: Resources = part(Resources)


@dataclass(frozen=True, kw_only=True)
class WrangleOptions(VerbOptions):
    verb = "wrangle"

    target: object = same_as(MatchOptions, "target")
    goals: Goals = part(Goals)
    bands: object = same_as(AuditRequest, "bands")
    holdout: float | str | None = option(
        None, _HOLDOUT, "A share of the people to set aside, or a condition on them.", "0.25"
    )
    budget: Budget = part(Budget)
    draw_by: DrawBy = option("used", one_of(DrawBy), "The columns by which the seed picks rows.")
    model: ModelGoals = part(ModelGoals)
    method: Method = part(Method)
    hints: Hints = part(Hints)
    resources: Resources = part(Resources)

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self.published, self.edges
        model = self.model
        if self.goals.label is None and model.needing_label:
            raise OptionError(f"{model.needing_label[0]} needs the outcome, such as label='hired'.")
        if self.published and (own := model.beyond_reporting):
            raise OptionError(
                f"Only the default method takes {own[0]!r}. Remove it, or method='published'."
            )

    @cached_property
    def edges(self) -> dict[str, tuple[object, ...]]:
        """`bands` by attribute."""
        return band_edges(self.bands, self.goals.sensitive)

    @cached_property
    def published(self) -> Settings | None:
        """The published method's settings. None under the default method."""
        return self.method.settings(self.goals)


@dataclass(frozen=True, kw_only=True)
class AuditOptions(VerbOptions):
    verb = "audit"

    request: AuditRequest = part(AuditRequest)
    goals: Goals = part(Goals, without=["min_retained"])
    model: ModelGoals = part(
        ModelGoals, only=[*GAP_GOALS, "max_adversary_auc", "positive", "select"]
    )
    resources: Resources = part(Resources)

    def __post_init__(self) -> None:
        super().__post_init__()
        # With no prediction, the impact ratio is the label's. `positive` needs one of the two.
        needing = [name for name in self.model.gap_limits if name != "min_impact_ratio"]
        if needing and self.request.prediction is None:
            raise OptionError(f"{needing[0]} needs a prediction, such as prediction='predicted'.")


@dataclass(frozen=True, kw_only=True)
class TailorOptions(VerbOptions):
    verb = "tailor"

    wanted: WantedRows = part(WantedRows)
    terms: Terms = part(Terms)
    target: object = option(None, _TARGET, _TARGET_HELP)
    hints: Hints = part(Hints, only=["matches"])
    resume: object = option(None, _EARLIER_RUN, "The folder of an earlier run to go on from.")
    paid_dir: object = option(None, _PAID_DIR, "Where a callable's rows stay until they are saved.")
    resources: Resources = part(Resources)

    @property
    def demand(self) -> Demand:
        return self.wanted.demand


@dataclass(frozen=True, kw_only=True)
class TransformOptions(VerbOptions):
    verb = "transform"

    plan: object = option(REQUIRED, _EARLIER_RUN, "The folder in which the training was saved.")
    resources: Resources = part(Resources)


# Each verb's options by name.
VERBS = {each.verb: declared(each) for each in VerbOptions.__subclasses__()}
# An option that several verbs take is written the same way for each.
EVERY_OPTION = {
    name: each for options in reversed(VERBS.values()) for name, each in options.items()
}
