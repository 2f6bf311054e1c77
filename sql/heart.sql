-- The rows that fairsql tailor collected. This script replays the bill and pays nothing.
-- Wanted, by sex: 120 of 0 and 120 of 1.
-- Collected 240 rows in 389 draws, at a cost of 874.00 (policy lp, seed 0).

WITH
-- Source cleveland, from processed.cleveland.data: 303 rows.
-- '?' means a missing value in 'ca', 'thal'.
"cleveland" AS (
  SELECT
    *
  FROM READ_CSV(
    'processed.cleveland.data',
    columns = {'age': 'DOUBLE', 'sex': 'DOUBLE', 'cp': 'DOUBLE', 'trestbps': 'DOUBLE', 'chol': 'DOUBLE', 'fbs': 'DOUBLE', 'restecg': 'DOUBLE', 'thalach': 'DOUBLE', 'exang': 'DOUBLE', 'oldpeak': 'DOUBLE', 'slope': 'DOUBLE', 'ca': 'DOUBLE', 'thal': 'DOUBLE', 'num': 'BIGINT'},
    nullstr = ['', '?'],
    header = FALSE,
    delim = ',',
    new_line = '\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- Source hungarian, from processed.hungarian.data: 294 rows.
-- '?' means a missing value in 'trestbps', 'chol', 'fbs', 'restecg', 'thalach', 'exang', 'slope',
-- 'ca', 'thal'.
"hungarian" AS (
  SELECT
    *
  FROM READ_CSV(
    'processed.hungarian.data',
    columns = {'age': 'BIGINT', 'sex': 'BIGINT', 'cp': 'BIGINT', 'trestbps': 'BIGINT', 'chol': 'BIGINT', 'fbs': 'BIGINT', 'restecg': 'BIGINT', 'thalach': 'BIGINT', 'exang': 'BIGINT', 'oldpeak': 'DOUBLE', 'slope': 'BIGINT', 'ca': 'BIGINT', 'thal': 'BIGINT', 'num': 'BIGINT'},
    nullstr = ['', '?'],
    header = FALSE,
    delim = ',',
    new_line = '\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- Source switzerland, from processed.switzerland.data: 123 rows.
-- '?' means a missing value in 'trestbps', 'fbs', 'restecg', 'thalach', 'exang', 'oldpeak',
-- 'slope', 'ca', 'thal'.
"switzerland" AS (
  SELECT
    *
  FROM READ_CSV(
    'processed.switzerland.data',
    columns = {'age': 'BIGINT', 'sex': 'BIGINT', 'cp': 'BIGINT', 'trestbps': 'BIGINT', 'chol': 'BIGINT', 'fbs': 'BIGINT', 'restecg': 'BIGINT', 'thalach': 'BIGINT', 'exang': 'BIGINT', 'oldpeak': 'DOUBLE', 'slope': 'BIGINT', 'ca': 'BIGINT', 'thal': 'BIGINT', 'num': 'BIGINT'},
    nullstr = ['', '?'],
    header = FALSE,
    delim = ',',
    new_line = '\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- Source va, from processed.va.data: 200 rows.
-- '?' means a missing value in 'trestbps', 'chol', 'fbs', 'thalach', 'exang', 'oldpeak', 'slope',
-- 'ca', 'thal'.
"va" AS (
  SELECT
    *
  FROM READ_CSV(
    'processed.va.data',
    columns = {'age': 'BIGINT', 'sex': 'BIGINT', 'cp': 'BIGINT', 'trestbps': 'BIGINT', 'chol': 'BIGINT', 'fbs': 'BIGINT', 'restecg': 'BIGINT', 'thalach': 'BIGINT', 'exang': 'BIGINT', 'oldpeak': 'DOUBLE', 'slope': 'BIGINT', 'ca': 'BIGINT', 'thal': 'BIGINT', 'num': 'BIGINT'},
    nullstr = ['', '?'],
    header = FALSE,
    delim = ',',
    new_line = '\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- What each source was paid, and the last rank that was drawn from it.
"bill" AS (
  SELECT
    *
  FROM (VALUES
    (0, 'cleveland', 96, 288.0, 4044177025, 3295180364, 1173555053),
    (1, 'hungarian', 293, 586.0, 1408312835, 1976159176, 4263234374)) AS "entries"("source", "name", "draws", "cost", "multiplier", "increment", "last_rank")
),

-- Each source's rows, with their positions.
-- - cleveland.age: Cast DOUBLE to BIGINT, which changes no value.
-- - cleveland.sex: Cast DOUBLE to BIGINT, which changes no value.
-- - cleveland.cp: Cast DOUBLE to BIGINT, which changes no value.
-- - cleveland.trestbps: Cast DOUBLE to BIGINT, which changes no value.
-- - cleveland.chol: Cast DOUBLE to BIGINT, which changes no value.
-- - cleveland.fbs: Cast DOUBLE to BIGINT, which changes no value.
-- - cleveland.restecg: Cast DOUBLE to BIGINT, which changes no value.
-- - cleveland.thalach: Cast DOUBLE to BIGINT, which changes no value.
-- - cleveland.exang: Cast DOUBLE to BIGINT, which changes no value.
-- - cleveland.slope: Cast DOUBLE to BIGINT, which changes no value.
-- - cleveland.ca: Cast DOUBLE to BIGINT, which changes no value.
-- - cleveland.thal: Cast DOUBLE to BIGINT, which changes no value.
"offered" AS (
  SELECT
    0 AS "source",
    ROW_NUMBER() OVER () AS "position",
    CAST("age" AS BIGINT) AS "age",
    CAST("sex" AS BIGINT) AS "sex",
    CAST("cp" AS BIGINT) AS "cp",
    CAST("trestbps" AS BIGINT) AS "trestbps",
    CAST("chol" AS BIGINT) AS "chol",
    CAST("fbs" AS BIGINT) AS "fbs",
    CAST("restecg" AS BIGINT) AS "restecg",
    CAST("thalach" AS BIGINT) AS "thalach",
    CAST("exang" AS BIGINT) AS "exang",
    "oldpeak",
    CAST("slope" AS BIGINT) AS "slope",
    CAST("ca" AS BIGINT) AS "ca",
    CAST("thal" AS BIGINT) AS "thal",
    "num"
  FROM "cleveland"
  UNION ALL
  SELECT
    1 AS "source",
    ROW_NUMBER() OVER () AS "position",
    "age",
    "sex",
    "cp",
    "trestbps",
    "chol",
    "fbs",
    "restecg",
    "thalach",
    "exang",
    "oldpeak",
    "slope",
    "ca",
    "thal",
    "num"
  FROM "hungarian"
),

-- A table is drawn from in order of rank: its rows' positions, scrambled one to one by the seed. A
-- function's rows keep the order in which it gave them.
"ranked" AS (
  SELECT
    "offered".*,
    "bill"."last_rank",
    (
      "position" * "bill"."multiplier" + "bill"."increment"
    ) & 4294967295 AS "seeded",
    (
      XOR("seeded", (
        "seeded" >> 16
      )) * 73244475
    ) & 4294967295 AS "mixed",
    COALESCE((
      XOR("mixed", (
        "mixed" >> 16
      )) * 73244475
    ) & 4294967295, "position") AS "rank"
  FROM "offered"
  JOIN "bill"
    ON "offered"."source" = "bill"."source"
),

-- The rows that were paid for. Their turns interleave the sources evenly.
"paid" AS (
  SELECT
    "source",
    CAST((
      CAST("rank" AS UBIGINT) << 32
    ) // CAST("last_rank" + 1 AS UBIGINT) AS BIGINT) * 10000 + "source" AS "turn",
    "age",
    "sex",
    "cp",
    "trestbps",
    "chol",
    "fbs",
    "restecg",
    "thalach",
    "exang",
    "oldpeak",
    "slope",
    "ca",
    "thal",
    "num"
  FROM "ranked"
  WHERE
    "rank" <= "last_rank"
),

-- The rows to keep of each sex, and the last one's turn.
"quota" AS (
  SELECT
    *
  FROM (VALUES
    ('0', 120, 42949672940001),
    ('1', 120, 20280213310000)) AS "entries"("sex", "number", "last_turn")
),

-- Each group's earliest rows. The other paid rows are surplus.
"kept" AS (
  SELECT
    "paid".*
  FROM "paid"
  JOIN "quota"
    ON CAST("paid"."sex" AS TEXT) = "quota"."sex"
  WHERE
    "turn" <= "last_turn"
)

-- The result.
SELECT
  "age",
  "sex",
  "cp",
  "trestbps",
  "chol",
  "fbs",
  "restecg",
  "thalach",
  "exang",
  "oldpeak",
  "slope",
  "ca",
  "thal",
  "num"
FROM "kept"
ORDER BY
  "turn";
