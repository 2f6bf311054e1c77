-- A training table of 2,279 rows, made by fairsql wrangle.
-- This script runs in plain DuckDB, and changes no source.
--
-- To make it fairer:
-- - Keep 1,185 rows of Male.
-- - In household_role, merge values into 'Husband | Wife'.
-- Met: shares; proxy_threshold=0.25; max_harm=0.02, within its interval.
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
  REGEXP_REPLACE(CONCAT_WS(';', *COLUMNS(*)), '[\s"]', '', 'g') <> 'applicant_id;gender;age;education;household_role;region_id;hired';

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
  REGEXP_REPLACE(CONCAT_WS(',', *COLUMNS(*)), '[\s"]', '', 'g') <> 'applicant_id,sex,age,education,household_role,region_id,hired';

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
-- Source autumn, from autumn.csv: 1,200 rows.
"autumn" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'autumn.csv'),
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

-- Source spring, from spring.csv: 1,800 rows.
"spring" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'spring.csv'),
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
-- - Look up spring(region_id) = regions(region_id): same name; 4 of its 4 values are among the 4 of
--   a unique key.
-- - Look up autumn(region_id) = regions(region_id): same name; 4 of its 4 values are among the 4 of
--   a unique key.
-- - sex is autumn.gender: synonyms; values spelled alike; the same set of values.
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
),

-- The sources as the job read them.
"expected sources" AS (
  SELECT
    *
  FROM (VALUES
    (
      'autumn',
      1200,
      '9492c8058faaaee62a0b82789155bcd0',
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
      1800,
      '78a68b767a552c2b81f72193a91d35c1',
      'Source spring (spring.csv) is not what the job read: '
    ),
    (
      'tests',
      2702,
      '41e998c72c7251ecb714d078ba8b4a5f',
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
        COALESCE(CAST("age" AS TEXT), CHR(30)),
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
        COALESCE(CAST("age" AS TEXT), CHR(30)),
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
WHERE
  (
    SELECT
      passed
    FROM "source check"
  )
ORDER BY
  "applicant_id";
