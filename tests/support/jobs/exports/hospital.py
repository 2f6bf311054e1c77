"""A hospital in which every table has a `row_id`, and doctors have a gender as patients do."""

from random import Random

from tests.support.databases import Database
from tests.support.jobs.exports.drawing import day, job, table, word


def hospital(seed: int = 0) -> Database:
    draw = Random(seed)
    pick, number = draw.choice, draw.randint
    subjects, carers = draw.sample(range(10000, 11000), 100), draw.sample(range(14000, 20000), 300)
    admissions = [
        (s, h, day(draw, 2010, 2014), pick(["Public", "Private"]), pick("WBAH"), number(0, 1))
        for s, h in zip(
            subjects + draw.choices(subjects, k=40),
            draw.sample(range(100000, 200000), 140),
            strict=True,
        )
    ]
    stays = [
        (*a[:2], 200000 + 7 * n, pick(["MICU", "SICU", "CCU"]), number(5, 200) / 10)
        for n, a in enumerate(admissions + draw.sample(admissions, 8))
    ]
    items = [(50800 + n, word(draw), pick(["Blood", "Urine"])) for n in range(40)]
    codes = [(f"V{n * 13 + 100}", word(draw)) for n in range(60)]
    labs = [
        (a[0], pick([a[1], a[1], a[1], None]), pick(items)[0], number(1, 999), pick(["high", None]))
        for a in draw.choices(admissions, k=900)
    ]
    diagnoses = [
        (*a[:2], n, code[0])
        for a in admissions
        for n, code in enumerate(draw.sample(codes, number(1, 5)), 1)
    ]
    notes = [(*s[:3], pick(carers[:60]), number(20, 900)) for s in draw.choices(stays, k=500)]
    patients = [(s, pick("FM"), day(draw, 1930, 1990), number(0, 1)) for s in subjects]
    tables = {
        "patients": ("subject_id gender dob expire_flag", patients),
        "admissions": ("subject_id hadm_id admittime insurance ethnicity died", admissions),
        "icustays": ("subject_id hadm_id icustay_id careunit los", stays),
        "caregivers": ("cgid gender label", [(c, pick("FM"), pick(["RN", "MD"])) for c in carers]),
        "d_labitems": ("itemid label fluid", items),
        "labevents": ("subject_id hadm_id itemid valuenum flag", labs),
        "d_icd": ("icd_code title", codes),
        "diagnoses": ("subject_id hadm_id seq_num icd_code", diagnoses),
        "notes": ("subject_id hadm_id icustay_id cgid words", notes),
    }
    numbered = {
        name: table(f"row_id {columns}", [(n, *row) for n, row in enumerate(rows, 1)])
        for name, (columns, rows) in tables.items()
    }
    return Database("hospital", numbered)


_ADMITTED = "FROM admissions a JOIN patients p USING (subject_id)"
JOBS = [
    job("patients", "gender dob expire_flag", {}, "SELECT gender, dob, expire_flag FROM patients"),
    job("patients by sex", "gender expire_flag", {},
        "SELECT gender, expire_flag FROM patients", sensitive="gender"),
    job("admitted", "gender insurance ethnicity died", {},
        f"SELECT gender, insurance, ethnicity, died {_ADMITTED}"),
    job("admitted by sex", "gender insurance died", {},
        f"SELECT gender, insurance, died {_ADMITTED}", sensitive="gender"),
    job("admitted by ethnicity", "gender ethnicity died", {"days": "sum(los)"},
        "SELECT gender, ethnicity, died, (SELECT sum(los) FROM icustays i WHERE i.hadm_id = "
        f"a.hadm_id) {_ADMITTED}", sensitive="ethnicity"),
    job("stays", "icustay_id los insurance gender", {},
        f"SELECT icustay_id, los, insurance, gender {_ADMITTED} JOIN icustays USING (hadm_id)"),
    job("readmissions", "subject_id gender", {"n": "count(hadm_id)"},
        f"SELECT subject_id, gender, count(*) {_ADMITTED} GROUP BY ALL"),
    job("labs of patients", "subject_id dob", {"mean": "avg(valuenum)"},
        "SELECT subject_id, dob, avg(valuenum) FROM patients LEFT JOIN labevents USING "
        "(subject_id) GROUP BY ALL"),
    job("labs of admissions", "hadm_id died",
        {"blood": "max(valuenum) FILTER (WHERE fluid = 'Blood')", "codes": "count(icd_code)"},
        "SELECT hadm_id, died, (SELECT max(valuenum) FROM labevents l JOIN d_labitems USING "
        "(itemid) WHERE l.hadm_id = a.hadm_id AND fluid = 'Blood'), (SELECT count(*) FROM "
        "diagnoses d WHERE d.hadm_id = a.hadm_id) FROM admissions a"),
    job("first diagnosis", "hadm_id insurance title", {},
        "SELECT hadm_id, insurance, title FROM admissions JOIN diagnoses USING (hadm_id) JOIN "
        "d_icd USING (icd_code) WHERE seq_num = 1", where={"diagnoses": "seq_num = 1"}),
    job("notes", "words patient_gender caregiver_gender", {},
        "SELECT words, p.gender, c.gender FROM notes JOIN patients p USING (subject_id) JOIN "
        "caregivers c USING (cgid)"),
    job("carers seen", "subject_id gender", {"carers": "count(DISTINCT cgid)"},
        "SELECT subject_id, gender, count(DISTINCT cgid) FROM patients LEFT JOIN notes USING "
        "(subject_id) GROUP BY ALL", sensitive="gender"),
    job("workload", "cgid gender", {"written": "sum(words)"},
        "SELECT cgid, gender, sum(words) FROM caregivers LEFT JOIN notes USING (cgid) "
        "GROUP BY ALL"),
    job("labs of stays", "icustay_id los", {"mean": "avg(valuenum)"},
        "SELECT icustay_id, los, avg(valuenum) FROM icustays LEFT JOIN labevents USING (hadm_id) "
        "GROUP BY ALL"),
    job("results", "valuenum label dob", {},
        "SELECT valuenum, label, dob FROM labevents JOIN d_labitems USING (itemid) JOIN patients "
        "USING (subject_id)"),
]  # fmt: skip
