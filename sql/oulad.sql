-- A training table of 30,662 rows, made by fairsql wrangle.
-- This script runs in plain DuckDB, and changes no source.
--
-- To make it fairer:
-- - Keep 15,944 rows of gender = M.
-- - In code_module, merge values into 'BBB | EEE'.
-- Met: shares; proxy_threshold=0.25; max_harm=0.02.
-- Only the goals named here were checked, and only for these groups. A model's figures hold for
-- people like these, and for the label as it was recorded.
--
-- The oldest DuckDB that such scripts are tested on is 1.2.0.
-- Run it from the folder that its paths start in, or name that folder first:
-- SET VARIABLE fairsql_folder = 'path/to/folder';

SELECT
  ERROR(
    'Source assessments (assessments.csv) is not what the job read: its columns differ.'
  ) AS "changed columns"
FROM (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'assessments.csv'),
    columns = {'c0': 'VARCHAR', 'c1': 'VARCHAR', 'c2': 'VARCHAR', 'c3': 'VARCHAR', 'c4': 'VARCHAR', 'c5': 'VARCHAR', 'c6': 'VARCHAR'},
    header = FALSE,
    delim = ',',
    strict_mode = FALSE,
    null_padding = TRUE,
    parallel = FALSE,
    new_line = '\r\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
  LIMIT 1
)
WHERE
  REGEXP_REPLACE(CONCAT_WS(',', *COLUMNS(*)), '[\s"]', '', 'g') <> 'code_module,code_presentation,id_assessment,assessment_type,date,weight';

SELECT
  ERROR(
    'Source studentAssessment (studentAssessment.csv) is not what the job read: its columns differ.'
  ) AS "changed columns"
FROM (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'studentAssessment.csv'),
    columns = {'c0': 'VARCHAR', 'c1': 'VARCHAR', 'c2': 'VARCHAR', 'c3': 'VARCHAR', 'c4': 'VARCHAR', 'c5': 'VARCHAR'},
    header = FALSE,
    delim = ',',
    strict_mode = FALSE,
    null_padding = TRUE,
    parallel = FALSE,
    new_line = '\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
  LIMIT 1
)
WHERE
  REGEXP_REPLACE(CONCAT_WS(',', *COLUMNS(*)), '[\s"]', '', 'g') <> 'id_assessment,id_student,date_submitted,is_banked,score';

SELECT
  ERROR(
    'Source studentInfo (studentInfo.csv) is not what the job read: its columns differ.'
  ) AS "changed columns"
FROM (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'studentInfo.csv'),
    columns = {'c0': 'VARCHAR', 'c1': 'VARCHAR', 'c2': 'VARCHAR', 'c3': 'VARCHAR', 'c4': 'VARCHAR', 'c5': 'VARCHAR', 'c6': 'VARCHAR', 'c7': 'VARCHAR', 'c8': 'VARCHAR', 'c9': 'VARCHAR', 'c10': 'VARCHAR', 'c11': 'VARCHAR', 'c12': 'VARCHAR'},
    header = FALSE,
    delim = ',',
    strict_mode = FALSE,
    null_padding = TRUE,
    parallel = FALSE,
    new_line = '\r\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
  LIMIT 1
)
WHERE
  REGEXP_REPLACE(CONCAT_WS(',', *COLUMNS(*)), '[\s"]', '', 'g') <> 'code_module,code_presentation,id_student,gender,region,highest_education,imd_band,age_band,num_of_prev_attempts,studied_credits,disability,final_result';

SELECT
  ERROR(
    'Source studentRegistration (studentRegistration.csv) is not what the job read: its columns differ.'
  ) AS "changed columns"
FROM (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'studentRegistration.csv'),
    columns = {'c0': 'VARCHAR', 'c1': 'VARCHAR', 'c2': 'VARCHAR', 'c3': 'VARCHAR', 'c4': 'VARCHAR', 'c5': 'VARCHAR'},
    header = FALSE,
    delim = ',',
    strict_mode = FALSE,
    null_padding = TRUE,
    parallel = FALSE,
    new_line = '\r\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
  LIMIT 1
)
WHERE
  REGEXP_REPLACE(CONCAT_WS(',', *COLUMNS(*)), '[\s"]', '', 'g') <> 'code_module,code_presentation,id_student,date_registration,date_unregistration';

WITH
-- Source assessments, from assessments.csv: 206 rows.
"assessments" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'assessments.csv'),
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
"studentAssessment" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'studentAssessment.csv'),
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
"studentInfo" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'studentInfo.csv'),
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
"studentRegistration" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'studentRegistration.csv'),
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
-- - id_student (person) is studentInfo.id_student: it tells people apart.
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
    "final_result",
    CAST("id_student" AS TEXT) AS "id_student (person)"
  FROM "studentInfo"
),

-- What the target needs from studentRegistration.
-- - id_student (person) is studentRegistration.id_student: it tells people apart.
"studentRegistration columns" AS (
  SELECT
    "code_module" AS "code_module (key)",
    "code_presentation",
    "id_student",
    "code_module",
    "date_registration",
    CAST("id_student" AS TEXT) AS "id_student (person)"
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
    "studentInfo columns"."id_student (person)" AS "id_student (person) (choice 1)",
    "studentRegistration columns"."code_module" AS "code_module (choice 2)",
    "studentRegistration columns"."date_registration",
    "studentRegistration columns"."id_student (person)" AS "id_student (person) (choice 2)"
  FROM "studentInfo columns"
  FULL JOIN "studentRegistration columns"
    USING ("code_module (key)", "code_presentation", "id_student")
),

-- The rows of studentAssessment, each with the key of its entity.
-- - Follow studentAssessment(id_assessment) = assessments(id_assessment): the key identifies its
--   table, it has the name of the key or of its table; 188 of its 188 values are among the 206 of a
--   unique key.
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
--   code_presentation, id_student): both identify their rows, and share 32,593 of 32,593 values; no
--   other column speaks against it, their keys have the same columns.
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
    COALESCE(
      "merged"."id_student (person) (choice 1)",
      "merged"."id_student (person) (choice 2)"
    ) AS "id_student (person)",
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

-- Keep 15,944 rows of gender = M. Keep every row of any other group.
"capped" AS (
  SELECT
    *
  FROM "ranked"
  WHERE
    "rank" <= CASE CAST("gender" AS TEXT) WHEN 'M' THEN 15944 ELSE "rank" END
),

-- The sources as the job read them.
"expected sources" AS (
  SELECT
    *
  FROM (VALUES
    (
      'assessments',
      206,
      '293a231359b009b77fa191ef7998afce',
      'Source assessments (assessments.csv) is not what the job read: '
    ),
    (
      'studentAssessment',
      173912,
      'a54ac169d3c82782ce72374dc0795269',
      'Source studentAssessment (studentAssessment.csv) is not what the job read: '
    ),
    (
      'studentInfo',
      32593,
      '57946a52eaaed40621ccca6a5ef953e1',
      'Source studentInfo (studentInfo.csv) is not what the job read: '
    ),
    (
      'studentRegistration',
      32593,
      'b34de6e12727f57b59b1dd70bb76d028',
      'Source studentRegistration (studentRegistration.csv) is not what the job read: '
    )) AS "job"(source, expected_rows, expected_checksum, changed)
),

-- The sources now. A checksum covers each row's position and the values in use.
"found sources" AS (
  SELECT
    'assessments' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("code_module" AS TEXT), CHR(30)),
        COALESCE(CAST("code_presentation" AS TEXT), CHR(30)),
        COALESCE(CAST("id_assessment" AS TEXT), CHR(30))
      ) AS line
    FROM "assessments"
  )
  UNION ALL
  SELECT
    'studentAssessment' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("id_assessment" AS TEXT), CHR(30)),
        COALESCE(CAST("id_student" AS TEXT), CHR(30)),
        COALESCE(CAST("date_submitted" AS TEXT), CHR(30)),
        COALESCE(CAST("score" AS TEXT), CHR(30))
      ) AS line
    FROM "studentAssessment"
  )
  UNION ALL
  SELECT
    'studentInfo' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("code_module" AS TEXT), CHR(30)),
        COALESCE(CAST("code_presentation" AS TEXT), CHR(30)),
        COALESCE(CAST("id_student" AS TEXT), CHR(30)),
        COALESCE(CAST("gender" AS TEXT), CHR(30)),
        COALESCE(CAST("highest_education" AS TEXT), CHR(30)),
        COALESCE(CAST("imd_band" AS TEXT), CHR(30)),
        COALESCE(CAST("studied_credits" AS TEXT), CHR(30)),
        COALESCE(CAST("final_result" AS TEXT), CHR(30))
      ) AS line
    FROM "studentInfo"
  )
  UNION ALL
  SELECT
    'studentRegistration' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("code_module" AS TEXT), CHR(30)),
        COALESCE(CAST("code_presentation" AS TEXT), CHR(30)),
        COALESCE(CAST("id_student" AS TEXT), CHR(30)),
        COALESCE(CAST("date_registration" AS TEXT), CHR(30))
      ) AS line
    FROM "studentRegistration"
  )
),

-- Stop if they differ.
"source check" AS MATERIALIZED (
  SELECT
    COUNT(
      CASE
        WHEN row_count <> expected_rows
        THEN ERROR(CONCAT(changed, 'it has ', row_count, ' rows, not ', expected_rows, '.'))
        WHEN checksum <> expected_checksum
        THEN ERROR(CONCAT(changed, 'its values, or the order of its rows or columns, differ.'))
      END
    ) = 0 AS passed
  FROM "found sources"
  JOIN "expected sources"
    USING (source)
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
WHERE
  (
    SELECT
      passed
    FROM "source check"
  )
ORDER BY
  "code_module (key)",
  "code_presentation",
  "id_student";
