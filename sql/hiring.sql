-- A training table of 2,279 rows, made by fairsql wrangle.
-- This script runs in plain DuckDB, and changes no source.
--
-- To make it fairer:
-- - Keep 1,185 rows of Male.
-- - In household_role, merge values into 'Husband | Wife'.
-- It meets the goals that were set.
-- Fair here means that the shares are within tolerance and no one column gives a group away.
-- Several columns together may still predict the group, and a model may still treat groups
-- differently.

WITH
-- Source autumn, from autumn.csv: 1,200 rows.
"autumn" AS (
  SELECT
    *
  FROM READ_CSV(
    'autumn.csv',
    columns = {'applicant_id': 'BIGINT', 'gender': 'VARCHAR', 'age': 'BIGINT', 'education': 'VARCHAR', 'household_role': 'VARCHAR', 'region_id': 'BIGINT', 'hired': 'VARCHAR'},
    header = TRUE,
    delim = ';',
    new_line = '\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- Source regions, from regions.csv: 4 rows.
"regions" AS (
  SELECT
    *
  FROM READ_CSV(
    'regions.csv',
    columns = {'region_id': 'BIGINT', 'region': 'VARCHAR'},
    header = TRUE,
    delim = ',',
    new_line = '\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- Source spring, from spring.csv: 1,800 rows.
"spring" AS (
  SELECT
    *
  FROM READ_CSV(
    'spring.csv',
    columns = {'applicant_id': 'BIGINT', 'sex': 'VARCHAR', 'age': 'BIGINT', 'education': 'VARCHAR', 'household_role': 'VARCHAR', 'region_id': 'BIGINT', 'hired': 'VARCHAR'},
    header = TRUE,
    delim = ',',
    new_line = '\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- Source tests, from tests.csv: 2,702 rows.
"tests" AS (
  SELECT
    *
  FROM READ_CSV(
    'tests.csv',
    columns = {'applicant_id': 'BIGINT', 'test_score': 'BIGINT'},
    header = TRUE,
    delim = ',',
    new_line = '\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- What the target needs from tests.
"tests columns" AS (
  SELECT
    "applicant_id",
    "test_score"
  FROM "tests"
),

-- spring and autumn share no key value, so their rows are stacked.
-- - Look up spring(region_id) = regions(region_id): same name; 4 of its 4 values are among the 4 of
--   a unique key.
-- - Look up autumn(region_id) = regions(region_id): same name; 4 of its 4 values are among the 4 of
--   a unique key.
-- - sex is autumn.gender: synonyms; 100% of values shared.
-- - autumn.gender: Read 'F' as 'Female' (the same value).
-- - autumn.gender: Read 'M' as 'Male' (the same value).
"spring stacked" AS (
  SELECT
    "spring"."applicant_id",
    "spring"."age",
    "spring"."education",
    "spring"."household_role",
    "spring"."sex",
    "spring"."hired",
    "regions"."region"
  FROM "spring"
  LEFT JOIN "regions"
    ON "spring"."region_id" = "regions"."region_id"
  UNION ALL
  SELECT
    "autumn"."applicant_id",
    "autumn"."age",
    "autumn"."education",
    "autumn"."household_role",
    CASE
      WHEN "autumn"."gender" = 'F'
      THEN 'Female'
      WHEN "autumn"."gender" = 'M'
      THEN 'Male'
      ELSE "autumn"."gender"
    END AS "sex",
    "autumn"."hired",
    "regions"."region"
  FROM "autumn"
  LEFT JOIN "regions"
    ON "autumn"."region_id" = "regions"."region_id"
),

-- One row for each applicant_id in tests, spring and autumn.
-- - autumn(applicant_id) = tests(applicant_id): both identify their rows, and share 1,091 of 1,200
--   values.
-- - spring(applicant_id) = tests(applicant_id): both identify their rows, and share 1,611 of 1,800
--   values.
"entities" AS (
  SELECT
    "applicant_id",
    "spring stacked"."age",
    "spring stacked"."education",
    "spring stacked"."household_role",
    "spring stacked"."region",
    "tests columns"."test_score",
    "spring stacked"."sex",
    "spring stacked"."hired",
    CAST("applicant_id" AS TEXT) AS "identity"
  FROM "tests columns"
  FULL JOIN "spring stacked"
    USING ("applicant_id")
),

-- Rank each group's rows by the md5 of the seed, 0, and the row's identity: a random order that
-- anyone can repeat.
"ranked" AS (
  SELECT
    *,
    ROW_NUMBER() OVER (PARTITION BY CAST("sex" AS TEXT) ORDER BY MD5('0:' || "identity"), "applicant_id") AS "rank"
  FROM "entities"
),

-- Keep 1,185 rows of Male. Keep every row of any other group.
"capped" AS (
  SELECT
    *
  FROM "ranked"
  WHERE
    "rank" <= CASE CAST("sex" AS TEXT) WHEN 'Male' THEN 1185 ELSE "rank" END
)

-- The training table.
-- - In household_role, merge values into 'Husband | Wife'.
SELECT
  "age",
  "education",
  CASE
    WHEN "household_role" IN ('Husband', 'Wife')
    THEN 'Husband | Wife'
    ELSE "household_role"
  END AS "household_role",
  "region",
  "test_score",
  "sex",
  "hired"
FROM "capped"
ORDER BY
  "applicant_id";
