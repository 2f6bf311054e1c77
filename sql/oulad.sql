-- A training table of 30,662 rows, made by fairsql wrangle.
-- This script runs in plain DuckDB, and changes no source.
--
-- To make it fairer:
-- - Keep 15,944 rows of M.
-- - In code_module, merge values into 'BBB | EEE'.
-- It meets the goals that were set.
-- Fair here means that the shares are within tolerance and no one column gives a group away.
-- Several columns together may still predict the group, and a model may still treat groups
-- differently.

WITH
-- Source assessments, from assessments.csv: 206 rows.
"assessments" AS (
  SELECT
    *
  FROM READ_CSV(
    'assessments.csv',
    columns = {'code_module': 'VARCHAR', 'code_presentation': 'VARCHAR', 'id_assessment': 'BIGINT', 'assessment_type': 'VARCHAR', 'date': 'BIGINT', 'weight': 'DOUBLE'},
    header = TRUE,
    delim = ',',
    new_line = '\r\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- Source studentAssessment, from studentAssessment.csv: 173,912 rows.
"studentAssessment" AS (
  SELECT
    *
  FROM READ_CSV(
    'studentAssessment.csv',
    columns = {'id_assessment': 'BIGINT', 'id_student': 'BIGINT', 'date_submitted': 'BIGINT', 'is_banked': 'BIGINT', 'score': 'BIGINT'},
    header = TRUE,
    delim = ',',
    new_line = '\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- Source studentInfo, from studentInfo.csv: 32,593 rows.
"studentInfo" AS (
  SELECT
    *
  FROM READ_CSV(
    'studentInfo.csv',
    columns = {'code_module': 'VARCHAR', 'code_presentation': 'VARCHAR', 'id_student': 'BIGINT', 'gender': 'VARCHAR', 'region': 'VARCHAR', 'highest_education': 'VARCHAR', 'imd_band': 'VARCHAR', 'age_band': 'VARCHAR', 'num_of_prev_attempts': 'BIGINT', 'studied_credits': 'BIGINT', 'disability': 'VARCHAR', 'final_result': 'VARCHAR'},
    header = TRUE,
    delim = ',',
    new_line = '\r\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- Source studentRegistration, from studentRegistration.csv: 32,593 rows.
"studentRegistration" AS (
  SELECT
    *
  FROM READ_CSV(
    'studentRegistration.csv',
    columns = {'code_module': 'VARCHAR', 'code_presentation': 'VARCHAR', 'id_student': 'BIGINT', 'date_registration': 'BIGINT', 'date_unregistration': 'BIGINT'},
    header = TRUE,
    delim = ',',
    new_line = '\r\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- What the target needs from studentInfo.
"studentInfo columns" AS (
  SELECT
    "code_module" AS "code_module (key)",
    "code_presentation",
    "id_student",
    "code_module",
    "highest_education",
    "imd_band",
    "studied_credits",
    "gender",
    "final_result"
  FROM "studentInfo"
),

-- What the target needs from studentRegistration.
"studentRegistration columns" AS (
  SELECT
    "code_module" AS "code_module (key)",
    "code_presentation",
    "id_student",
    "code_module",
    "date_registration"
  FROM "studentRegistration"
),

-- Merge key to key.
-- Where tables differ, the first value that is not NULL wins.
"merged" AS (
  SELECT
    "code_module (key)",
    "code_presentation",
    "id_student",
    "studentInfo columns"."code_module" AS "code_module (choice 1)",
    "studentInfo columns"."highest_education",
    "studentInfo columns"."imd_band",
    "studentInfo columns"."studied_credits",
    "studentInfo columns"."gender",
    "studentInfo columns"."final_result",
    "studentRegistration columns"."code_module" AS "code_module (choice 2)",
    "studentRegistration columns"."date_registration"
  FROM "studentInfo columns"
  FULL JOIN "studentRegistration columns"
    USING ("code_module (key)", "code_presentation", "id_student")
),

-- The rows of studentAssessment, each with the key of its entity.
-- - Follow studentAssessment(id_assessment) = assessments(id_assessment): same name; 188 of its 188
--   values are among the 206 of a unique key.
-- - Follow studentAssessment(code_module, code_presentation, id_student) = studentInfo(code_module,
--   code_presentation, id_student): same names as the key, with code_module from assessments and
--   code_presentation from assessments; 100% of the rows find their row.
"studentAssessment keyed" AS (
  SELECT
    "assessments"."code_module" AS "code_module (key)",
    "assessments"."code_presentation",
    "studentAssessment"."id_student",
    "studentAssessment"."score",
    "studentAssessment"."date_submitted"
  FROM "studentAssessment"
  LEFT JOIN "assessments"
    ON "studentAssessment"."id_assessment" = "assessments"."id_assessment"
),

-- early_score and early_submissions, per entity.
"studentAssessment aggregated" AS (
  SELECT
    "code_module (key)",
    "code_presentation",
    "id_student",
    AVG("score") FILTER(WHERE
      "date_submitted" < 60) AS "early_score",
    COUNT("score") FILTER(WHERE
      "date_submitted" < 60) AS "early_submissions"
  FROM "studentAssessment keyed"
  GROUP BY
    "code_module (key)",
    "code_presentation",
    "id_student"
),

-- One row for each code_module, code_presentation and id_student in studentInfo and
-- studentRegistration.
-- - studentRegistration(code_module, code_presentation, id_student) = studentInfo(code_module,
--   code_presentation, id_student): both identify their rows, and share 32,593 of 32,593 values.
-- Add the aggregates. No entity is repeated or lost.
"entities" AS (
  SELECT
    "merged"."code_module (key)",
    "merged"."code_presentation",
    "merged"."id_student",
    COALESCE("merged"."code_module (choice 1)", "merged"."code_module (choice 2)") AS "code_module",
    "merged"."highest_education",
    "merged"."imd_band",
    "merged"."studied_credits",
    "merged"."date_registration",
    "merged"."final_result",
    "merged"."gender",
    "studentAssessment aggregated"."early_score",
    COALESCE("studentAssessment aggregated"."early_submissions", 0) AS "early_submissions",
    CONCAT_WS('|', "merged"."code_module (key)", "merged"."code_presentation", "merged"."id_student") AS "identity"
  FROM "merged"
  LEFT JOIN "studentAssessment aggregated"
    ON "merged"."code_module (key)" = "studentAssessment aggregated"."code_module (key)"
    AND "merged"."code_presentation" = "studentAssessment aggregated"."code_presentation"
    AND "merged"."id_student" = "studentAssessment aggregated"."id_student"
),

-- Compute withdrew as the target says.
"computed" AS (
  SELECT
    *,
    "final_result" = 'Withdrawn' AS "withdrew"
  FROM "entities"
),

-- Rank each group's rows by the md5 of the seed, 0, and the row's identity: a random order that
-- anyone can repeat.
"ranked" AS (
  SELECT
    *,
    ROW_NUMBER() OVER (
      PARTITION BY CAST("gender" AS TEXT)
      ORDER BY MD5('0:' || "identity"), "code_module (key)", "code_presentation", "id_student"
    ) AS "rank"
  FROM "computed"
),

-- Keep 15,944 rows of M. Keep every row of any other group.
"capped" AS (
  SELECT
    *
  FROM "ranked"
  WHERE
    "rank" <= CASE CAST("gender" AS TEXT) WHEN 'M' THEN 15944 ELSE "rank" END
)

-- The training table.
-- - In code_module, merge values into 'BBB | EEE'.
SELECT
  CASE WHEN "code_module" IN ('BBB', 'EEE') THEN 'BBB | EEE' ELSE "code_module" END AS "code_module",
  "highest_education",
  "imd_band",
  "studied_credits",
  "date_registration",
  "early_score",
  "early_submissions",
  "withdrew"
FROM "capped"
ORDER BY
  "code_module (key)",
  "code_presentation",
  "id_student";
