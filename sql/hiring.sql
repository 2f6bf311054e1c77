-- A training table of 12,156 rows, made by fairsql wrangle.
-- This script runs in plain DuckDB, and changes no source.
--
-- To make it fairer:
-- - Tilt the rows: thin out one value of hired or the other, by a scorecard of experience, region
--   and test_score.
-- - In household_role, merge values into 'Husband | Wife'.
-- Met: proxy_threshold=0.25; max_selection_gap=0.05.
-- Only the goals named here were checked, and only for these groups. A model's figures hold for
-- people like these, and for the label as it was recorded.
--
-- The oldest DuckDB that such scripts are tested on is 1.2.0.
-- Run it from the folder that its paths start in, or name that folder first:
-- SET VARIABLE fairsql_folder = 'path/to/folder';

SELECT
  ERROR('Source autumn (autumn.csv) is not what the job read: its columns differ.') AS "changed columns"
FROM (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'autumn.csv'),
    columns = {'c0': 'VARCHAR', 'c1': 'VARCHAR', 'c2': 'VARCHAR', 'c3': 'VARCHAR', 'c4': 'VARCHAR', 'c5': 'VARCHAR', 'c6': 'VARCHAR', 'c7': 'VARCHAR'},
    header = FALSE,
    delim = ';',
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
  REGEXP_REPLACE(CONCAT_WS(';', *COLUMNS(*)), '[\s"]', '', 'g') <> 'applicant_id;gender;experience;education;household_role;region_id;hired';

SELECT
  ERROR('Source regions (regions.csv) is not what the job read: its columns differ.') AS "changed columns"
FROM (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'regions.csv'),
    columns = {'c0': 'VARCHAR', 'c1': 'VARCHAR', 'c2': 'VARCHAR'},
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
  REGEXP_REPLACE(CONCAT_WS(',', *COLUMNS(*)), '[\s"]', '', 'g') <> 'region_id,region';

SELECT
  ERROR('Source spring (spring.csv) is not what the job read: its columns differ.') AS "changed columns"
FROM (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'spring.csv'),
    columns = {'c0': 'VARCHAR', 'c1': 'VARCHAR', 'c2': 'VARCHAR', 'c3': 'VARCHAR', 'c4': 'VARCHAR', 'c5': 'VARCHAR', 'c6': 'VARCHAR', 'c7': 'VARCHAR'},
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
  REGEXP_REPLACE(CONCAT_WS(',', *COLUMNS(*)), '[\s"]', '', 'g') <> 'applicant_id,sex,experience,education,household_role,region_id,hired';

SELECT
  ERROR('Source tests (tests.csv) is not what the job read: its columns differ.') AS "changed columns"
FROM (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'tests.csv'),
    columns = {'c0': 'VARCHAR', 'c1': 'VARCHAR', 'c2': 'VARCHAR'},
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
  REGEXP_REPLACE(CONCAT_WS(',', *COLUMNS(*)), '[\s"]', '', 'g') <> 'applicant_id,test_score';

WITH
-- Source autumn, from autumn.csv: 8,000 rows.
"autumn" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'autumn.csv'),
    columns = {'applicant_id': 'BIGINT', 'gender': 'VARCHAR', 'experience': 'BIGINT', 'education': 'VARCHAR', 'household_role': 'VARCHAR', 'region_id': 'BIGINT', 'hired': 'VARCHAR'},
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
"regions" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'regions.csv'),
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

-- Source spring, from spring.csv: 12,000 rows.
"spring" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'spring.csv'),
    columns = {'applicant_id': 'BIGINT', 'sex': 'VARCHAR', 'experience': 'BIGINT', 'education': 'VARCHAR', 'household_role': 'VARCHAR', 'region_id': 'BIGINT', 'hired': 'VARCHAR'},
    header = TRUE,
    delim = ',',
    new_line = '\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- Source tests, from tests.csv: 18,038 rows.
"tests" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'tests.csv'),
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
-- - Look up spring(region_id) = regions(region_id): the key identifies its table, it has the name
--   of the key or of its table; 4 of its 4 values are among the 4 of a unique key.
-- - Look up autumn(region_id) = regions(region_id): the key identifies its table, it has the name
--   of the key or of its table; 4 of its 4 values are among the 4 of a unique key.
-- - sex is autumn.gender: synonyms; the same set of values; values spelled alike.
-- - autumn.gender: Read 'F' as 'Female' (the same value).
-- - autumn.gender: Read 'M' as 'Male' (the same value).
"spring stacked" AS (
  SELECT
    "spring"."applicant_id",
    "spring"."experience",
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
    "autumn"."experience",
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
-- - autumn(applicant_id) = tests(applicant_id): both identify their rows, and share 7,240 of 8,000
--   values; no other column speaks against it, their keys have one telling name.
-- - spring(applicant_id) = tests(applicant_id): both identify their rows, and share 10,798 of
--   12,000 values; no other column speaks against it, their keys have one telling name.
"entities" AS (
  SELECT
    "applicant_id",
    "spring stacked"."experience",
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

-- Mark those who are held out: people drawn by lot with the seed 0.
"marked" AS (
  SELECT
    *,
    MD5('holdout 0:' || CAST("identity" AS TEXT)) < '3fd3' AS "held out"
  FROM "entities"
),

-- Set aside the people who are held out.
"training" AS (
  SELECT
    *
  FROM "marked"
  WHERE
    NOT "held out"
),

-- Two scorecards. Neither reads a sensitive attribute.
-- - lean: how much more readily, or below 0 less, a model should select such a row.
-- - label odds: how likely such a row is to be positive, in thousandths of its log-odds.
"scored" AS (
  SELECT
    *,
    -3 + CASE
      WHEN "experience" < 3
      THEN 755
      WHEN "experience" < 4
      THEN -30
      WHEN "experience" < 6
      THEN 50
      WHEN "experience" < 7
      THEN -48
      WHEN "experience" < 9
      THEN -50
      WHEN "experience" < 10
      THEN -6
      WHEN "experience" < 11
      THEN 28
      WHEN "experience" < 13
      THEN 16
      WHEN "experience" < 14
      THEN -53
      WHEN "experience" < 15
      THEN 25
      WHEN "experience" < 17
      THEN -195
      WHEN NOT "experience" IS NULL
      THEN -460
      ELSE 0
    END + CASE
      WHEN "region" IN ('East')
      THEN 0
      WHEN "region" IN ('North')
      THEN 49
      WHEN "region" IN ('South')
      THEN -7
      WHEN "region" IN ('West')
      THEN -11
      ELSE 0
    END + CASE
      WHEN "test_score" < 46
      THEN 8
      WHEN "test_score" < 51
      THEN 17
      WHEN "test_score" < 56
      THEN -6
      WHEN "test_score" < 60
      THEN -36
      WHEN "test_score" < 64
      THEN 11
      WHEN "test_score" < 67
      THEN -26
      WHEN "test_score" < 71
      THEN 28
      WHEN "test_score" < 75
      THEN 28
      WHEN "test_score" < 79
      THEN -54
      WHEN "test_score" < 84
      THEN 57
      WHEN "test_score" < 89
      THEN -39
      WHEN NOT "test_score" IS NULL
      THEN 19
      ELSE 23
    END AS "lean",
    -434 + CASE
      WHEN "experience" < 3
      THEN -2086
      WHEN "experience" < 4
      THEN -1627
      WHEN "experience" < 6
      THEN -1343
      WHEN "experience" < 7
      THEN -822
      WHEN "experience" < 9
      THEN -691
      WHEN "experience" < 10
      THEN -111
      WHEN "experience" < 11
      THEN 74
      WHEN "experience" < 13
      THEN 458
      WHEN "experience" < 14
      THEN 863
      WHEN "experience" < 15
      THEN 1093
      WHEN "experience" < 17
      THEN 1537
      WHEN NOT "experience" IS NULL
      THEN 2049
      ELSE 0
    END + CASE
      WHEN "education" IN ('College')
      THEN -197
      WHEN "education" IN ('School')
      THEN -451
      WHEN "education" IN ('University')
      THEN 42
      ELSE 0
    END + CASE
      WHEN "household_role" IN ('Child')
      THEN -138
      WHEN "household_role" IN ('Husband', 'Wife')
      THEN -275
      WHEN "household_role" IN ('Single')
      THEN -194
      ELSE 0
    END + CASE
      WHEN "test_score" < 46
      THEN -2730
      WHEN "test_score" < 51
      THEN -2755
      WHEN "test_score" < 56
      THEN -2005
      WHEN "test_score" < 60
      THEN -1568
      WHEN "test_score" < 64
      THEN -1066
      WHEN "test_score" < 67
      THEN -330
      WHEN "test_score" < 71
      THEN 163
      WHEN "test_score" < 75
      THEN 699
      WHEN "test_score" < 79
      THEN 1218
      WHEN "test_score" < 84
      THEN 1660
      WHEN "test_score" < 89
      THEN 2571
      WHEN NOT "test_score" IS NULL
      THEN 3286
      ELSE 249
    END AS "label odds"
  FROM "training"
),

-- What a model should add to the row's log-odds.
"tilted" AS (
  SELECT
    *,
    LN(
      (
        500 + LEAST(GREATEST(CAST("lean" AS DOUBLE), -480), 480)
      ) / (
        500 - LEAST(GREATEST(CAST("lean" AS DOUBLE), -480), 480)
      )
    ) AS "tilt"
  FROM "scored"
),

-- A row whose hired goes against its tilt counts for less, unless it is so far from
-- the cut that no decision turns on it. Any other row counts in full.
"chances" AS (
  SELECT
    *,
    CASE
      WHEN (
        CAST("hired" AS TEXT) IN ('yes')
      ) AND "tilt" < 0
      THEN EXP("tilt" * LEAST(1, 8 / (
        1 + EXP("label odds" / 1000 + "tilt")
      )))
      WHEN NOT (
        CAST("hired" AS TEXT) IN ('yes')
      ) AND "tilt" > 0
      THEN EXP(-"tilt" * LEAST(1, 8 / (
        1 + EXP(-"label odds" / 1000 - "tilt")
      )))
      ELSE 1
    END AS "chance"
  FROM "tilted"
),

-- Keep each row with that chance. The md5 of the seed, 0, and the row's identity gives a random
-- number from 0 to 1 that anyone can repeat.
"drawn" AS (
  SELECT
    *
  FROM "chances"
  WHERE
    (
      CAST(CAST('0x' || SUBSTRING(MD5('0:' || "identity"), 17, 8) AS BIGINT) AS DOUBLE) / 4294967296
    ) < "chance"
),

-- The sources as the job read them.
"expected sources" AS (
  SELECT
    *
  FROM (VALUES
    (
      'autumn',
      8000,
      'f330b6760994258e951a7084686f0d2c',
      'Source autumn (autumn.csv) is not what the job read: '
    ),
    (
      'regions',
      4,
      'bca5e41f49c71a0e22fbf83a04127127',
      'Source regions (regions.csv) is not what the job read: '
    ),
    (
      'spring',
      12000,
      '1fc61cd5f2ebc5380380fb733acc9756',
      'Source spring (spring.csv) is not what the job read: '
    ),
    (
      'tests',
      18038,
      '987967bd51848a85159f603fc459a2c4',
      'Source tests (tests.csv) is not what the job read: '
    )) AS "job"(source, expected_rows, expected_checksum, changed)
),

-- The sources now. A checksum covers each row's position and the values in use.
"found sources" AS (
  SELECT
    'autumn' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("applicant_id" AS TEXT), CHR(30)),
        COALESCE(CAST("gender" AS TEXT), CHR(30)),
        COALESCE(CAST("experience" AS TEXT), CHR(30)),
        COALESCE(CAST("education" AS TEXT), CHR(30)),
        COALESCE(CAST("household_role" AS TEXT), CHR(30)),
        COALESCE(CAST("region_id" AS TEXT), CHR(30)),
        COALESCE(CAST("hired" AS TEXT), CHR(30))
      ) AS line
    FROM "autumn"
  )
  UNION ALL
  SELECT
    'regions' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("region_id" AS TEXT), CHR(30)),
        COALESCE(CAST("region" AS TEXT), CHR(30))
      ) AS line
    FROM "regions"
  )
  UNION ALL
  SELECT
    'spring' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("applicant_id" AS TEXT), CHR(30)),
        COALESCE(CAST("sex" AS TEXT), CHR(30)),
        COALESCE(CAST("experience" AS TEXT), CHR(30)),
        COALESCE(CAST("education" AS TEXT), CHR(30)),
        COALESCE(CAST("household_role" AS TEXT), CHR(30)),
        COALESCE(CAST("region_id" AS TEXT), CHR(30)),
        COALESCE(CAST("hired" AS TEXT), CHR(30))
      ) AS line
    FROM "spring"
  )
  UNION ALL
  SELECT
    'tests' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("applicant_id" AS TEXT), CHR(30)),
        COALESCE(CAST("test_score" AS TEXT), CHR(30))
      ) AS line
    FROM "tests"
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
-- - In household_role, merge values into 'Husband | Wife'.
SELECT
  "experience",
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
FROM "drawn"
WHERE
  (
    SELECT
      passed
    FROM "source check"
  )
ORDER BY
  "applicant_id";
