-- The rows that fairsql tailor collected. This script replays the bill and pays nothing.
-- Wanted, by sex: 120 of sex = 0 and 120 of sex = 1.
-- Collected 240 rows in 389 draws, at a cost of 874.00 (policy lp, seed 0).
--
-- The oldest DuckDB that such scripts are tested on is 1.2.0.
-- Run it from the folder that its paths start in, or name that folder first:
-- SET VARIABLE fairsql_folder = 'path/to/folder';

WITH
-- Source cleveland, from processed.cleveland.data: 303 rows.
-- '?' means a missing value in 'ca', 'thal'.
"cleveland" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'processed.cleveland.data'),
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
"hungarian" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'processed.hungarian.data'),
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
"switzerland" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'processed.switzerland.data'),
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
"va" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'processed.va.data'),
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
),

-- The sources as the job read them.
"expected sources" AS (
  SELECT
    *
  FROM (VALUES
    (
      'cleveland',
      303,
      '426bf0a9a2c402fec7e3cf9f9ead226e',
      'Source cleveland (processed.cleveland.data) is not what the job read: '
    ),
    (
      'hungarian',
      294,
      'a950a8465b851edefb1451fe510123a8',
      'Source hungarian (processed.hungarian.data) is not what the job read: '
    ),
    (
      'switzerland',
      123,
      '375789039a140c7b5844e753ad627a95',
      'Source switzerland (processed.switzerland.data) is not what the job read: '
    ),
    (
      'va',
      200,
      '05d3c7c8ed83d6cc86cd478239a91d8f',
      'Source va (processed.va.data) is not what the job read: '
    )) AS "job"(source, expected_rows, expected_checksum, changed)
),

-- The sources now. A checksum covers each row's position and the values in use.
"found sources" AS (
  SELECT
    'cleveland' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("age" AS TEXT), CHR(30)),
        COALESCE(CAST("sex" AS TEXT), CHR(30)),
        COALESCE(CAST("cp" AS TEXT), CHR(30)),
        COALESCE(CAST("trestbps" AS TEXT), CHR(30)),
        COALESCE(CAST("chol" AS TEXT), CHR(30)),
        COALESCE(CAST("fbs" AS TEXT), CHR(30)),
        COALESCE(CAST("restecg" AS TEXT), CHR(30)),
        COALESCE(CAST("thalach" AS TEXT), CHR(30)),
        COALESCE(CAST("exang" AS TEXT), CHR(30)),
        COALESCE(CAST("oldpeak" AS TEXT), CHR(30)),
        COALESCE(CAST("slope" AS TEXT), CHR(30)),
        COALESCE(CAST("ca" AS TEXT), CHR(30)),
        COALESCE(CAST("thal" AS TEXT), CHR(30)),
        COALESCE(CAST("num" AS TEXT), CHR(30))
      ) AS line
    FROM "cleveland"
  )
  UNION ALL
  SELECT
    'hungarian' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("age" AS TEXT), CHR(30)),
        COALESCE(CAST("sex" AS TEXT), CHR(30)),
        COALESCE(CAST("cp" AS TEXT), CHR(30)),
        COALESCE(CAST("trestbps" AS TEXT), CHR(30)),
        COALESCE(CAST("chol" AS TEXT), CHR(30)),
        COALESCE(CAST("fbs" AS TEXT), CHR(30)),
        COALESCE(CAST("restecg" AS TEXT), CHR(30)),
        COALESCE(CAST("thalach" AS TEXT), CHR(30)),
        COALESCE(CAST("exang" AS TEXT), CHR(30)),
        COALESCE(CAST("oldpeak" AS TEXT), CHR(30)),
        COALESCE(CAST("slope" AS TEXT), CHR(30)),
        COALESCE(CAST("ca" AS TEXT), CHR(30)),
        COALESCE(CAST("thal" AS TEXT), CHR(30)),
        COALESCE(CAST("num" AS TEXT), CHR(30))
      ) AS line
    FROM "hungarian"
  )
  UNION ALL
  SELECT
    'switzerland' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("age" AS TEXT), CHR(30)),
        COALESCE(CAST("sex" AS TEXT), CHR(30)),
        COALESCE(CAST("cp" AS TEXT), CHR(30)),
        COALESCE(CAST("trestbps" AS TEXT), CHR(30)),
        COALESCE(CAST("chol" AS TEXT), CHR(30)),
        COALESCE(CAST("fbs" AS TEXT), CHR(30)),
        COALESCE(CAST("restecg" AS TEXT), CHR(30)),
        COALESCE(CAST("thalach" AS TEXT), CHR(30)),
        COALESCE(CAST("exang" AS TEXT), CHR(30)),
        COALESCE(CAST("oldpeak" AS TEXT), CHR(30)),
        COALESCE(CAST("slope" AS TEXT), CHR(30)),
        COALESCE(CAST("ca" AS TEXT), CHR(30)),
        COALESCE(CAST("thal" AS TEXT), CHR(30)),
        COALESCE(CAST("num" AS TEXT), CHR(30))
      ) AS line
    FROM "switzerland"
  )
  UNION ALL
  SELECT
    'va' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("age" AS TEXT), CHR(30)),
        COALESCE(CAST("sex" AS TEXT), CHR(30)),
        COALESCE(CAST("cp" AS TEXT), CHR(30)),
        COALESCE(CAST("trestbps" AS TEXT), CHR(30)),
        COALESCE(CAST("chol" AS TEXT), CHR(30)),
        COALESCE(CAST("fbs" AS TEXT), CHR(30)),
        COALESCE(CAST("restecg" AS TEXT), CHR(30)),
        COALESCE(CAST("thalach" AS TEXT), CHR(30)),
        COALESCE(CAST("exang" AS TEXT), CHR(30)),
        COALESCE(CAST("oldpeak" AS TEXT), CHR(30)),
        COALESCE(CAST("slope" AS TEXT), CHR(30)),
        COALESCE(CAST("ca" AS TEXT), CHR(30)),
        COALESCE(CAST("thal" AS TEXT), CHR(30)),
        COALESCE(CAST("num" AS TEXT), CHR(30))
      ) AS line
    FROM "va"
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
WHERE
  (
    SELECT
      passed
    FROM "source check"
  )
ORDER BY
  "turn";
