"""Three prediction tasks on real data, each split by person before anything else is done."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from tests.support import scenarios
from tests.support.data import ADULT_COLUMNS, adult, data_folder

HELD_OUT = 0.3


@dataclass(frozen=True)
class Study:
    """`person` is the column that says who a source's row is about. The label is true or false."""

    sources: Mapping[str, pa.Table]
    person: str
    target: Mapping[str, str | None]
    label: str
    women: str
    options: Mapping[str, object] = field(default_factory=dict)

    def split(self, share, seed):
        """The training and the held-out sources, of so large a share of the people."""
        about_people = [t for t in self.sources.values() if self.person in t.column_names]
        people = np.unique(np.concatenate([t[self.person].to_numpy() for t in about_people]))
        drawn = np.random.default_rng(seed).permutation(people)[: round(share * len(people))]
        held_out, training = np.split(drawn, [round(HELD_OUT * len(drawn))])
        return self._of(training), self._of(held_out)

    def _of(self, people):
        return {
            name: table.filter(pc.is_in(table[self.person], pa.array(people)))
            if self.person in table.column_names
            else table
            for name, table in self.sources.items()
        }


def adult_study():
    """Income above 50K. The sources are partitions with Spouse copies, as the paper's are."""
    table = adult()
    table = table.set_column(14, "income", pc.equal(table["income"], ">50K"))
    sources = scenarios.partition(table, 8, 0, copies=scenarios.SPOUSE)
    return Study(sources, "row_id", dict.fromkeys(ADULT_COLUMNS), "income", "Female")


def oulad_study():
    """Passing a course, from the enrolment and the scores of the first 60 days."""
    plain = [
        "code_module", "code_presentation", "region", "highest_education", "imd_band", "age_band",
        "num_of_prev_attempts", "studied_credits", "disability", "date_registration",
    ]  # fmt: skip
    target = {
        "sex": "gender",
        **dict.fromkeys(plain),
        "early_score": "avg(score) FILTER (WHERE date_submitted < 60)",
        "early_submissions": "count(score) FILTER (WHERE date_submitted < 60)",
        "passed": "final_result IN ('Pass', 'Distinction')",
    }
    return Study(_read("oulad"), "id_student", target, "passed", "F")


def nhanes_study():
    """Glycohaemoglobin of 6.5% or more, among those who were tested."""
    plain = [
        "RIDAGEYR", "RIDRETH3", "DMDEDUC2", "DMDMARTL", "INDFMPIR", "DMQMILIZ", "RIDEXPRG",
        "DMDHRGND", "BMXHT", "BMXWT", "BMXBMI", "BMXWAIST", "BMXLEG", "BMXARML", "BPXSY1",
        "BPXDI1", "LBXTC",
    ]  # fmt: skip
    target = {
        "sex": "CASE RIAGENDR WHEN 2 THEN 'Female' WHEN 1 THEN 'Male' END",
        **dict.fromkeys(plain),
        "diabetes": "LBXGH >= 6.5",
    }
    return Study(_read("nhanes"), "SEQN", target, "diabetes", "Female", {"require": "diabetes"})


STUDIES = {"Adult": adult_study, "OULAD": oulad_study, "NHANES": nhanes_study}


def _read(folder):
    blanks = csv.ConvertOptions(strings_can_be_null=True)
    files = sorted((data_folder() / folder).glob("*.csv"))
    return {file.stem: csv.read_csv(file, convert_options=blanks) for file in files}
