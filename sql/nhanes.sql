-- A training table of 9,971 rows, made by fairsql wrangle.
-- This script runs in plain DuckDB, and changes no source.
--
-- To make it fairer:
-- - Put height into 3 quantile bins, each shown by its median.
-- Met: proxy_threshold=0.25; max_harm=0.02, within its interval.
-- Only the goals named here were checked, and only for these groups. A model's figures hold for
-- people like these, and for the label as it was recorded.
--
-- The oldest DuckDB that such scripts are tested on is 1.2.0.
-- Run it from the folder that its paths start in, or name that folder first:
-- SET VARIABLE fairsql_folder = 'path/to/folder';

SELECT
  ERROR('Source BMX_I (BMX_I.csv) is not what the job read: its columns differ.') AS "changed columns"
FROM (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'BMX_I.csv'),
    columns = {'c0': 'VARCHAR', 'c1': 'VARCHAR', 'c2': 'VARCHAR', 'c3': 'VARCHAR', 'c4': 'VARCHAR', 'c5': 'VARCHAR', 'c6': 'VARCHAR', 'c7': 'VARCHAR', 'c8': 'VARCHAR', 'c9': 'VARCHAR', 'c10': 'VARCHAR', 'c11': 'VARCHAR', 'c12': 'VARCHAR', 'c13': 'VARCHAR', 'c14': 'VARCHAR', 'c15': 'VARCHAR', 'c16': 'VARCHAR', 'c17': 'VARCHAR', 'c18': 'VARCHAR', 'c19': 'VARCHAR', 'c20': 'VARCHAR', 'c21': 'VARCHAR', 'c22': 'VARCHAR', 'c23': 'VARCHAR', 'c24': 'VARCHAR', 'c25': 'VARCHAR', 'c26': 'VARCHAR'},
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
  REGEXP_REPLACE(CONCAT_WS(',', *COLUMNS(*)), '[\s"]', '', 'g') <> 'SEQN,BMDSTATS,BMXWT,BMIWT,BMXRECUM,BMIRECUM,BMXHEAD,BMIHEAD,BMXHT,BMIHT,BMXBMI,BMDBMIC,BMXLEG,BMILEG,BMXARML,BMIARML,BMXARMC,BMIARMC,BMXWAIST,BMIWAIST,BMXSAD1,BMXSAD2,BMXSAD3,BMXSAD4,BMDAVSAD,BMDSADCM';

SELECT
  ERROR('Source BPX_I (BPX_I.csv) is not what the job read: its columns differ.') AS "changed columns"
FROM (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'BPX_I.csv'),
    columns = {'c0': 'VARCHAR', 'c1': 'VARCHAR', 'c2': 'VARCHAR', 'c3': 'VARCHAR', 'c4': 'VARCHAR', 'c5': 'VARCHAR', 'c6': 'VARCHAR', 'c7': 'VARCHAR', 'c8': 'VARCHAR', 'c9': 'VARCHAR', 'c10': 'VARCHAR', 'c11': 'VARCHAR', 'c12': 'VARCHAR', 'c13': 'VARCHAR', 'c14': 'VARCHAR', 'c15': 'VARCHAR', 'c16': 'VARCHAR', 'c17': 'VARCHAR', 'c18': 'VARCHAR', 'c19': 'VARCHAR', 'c20': 'VARCHAR', 'c21': 'VARCHAR'},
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
  REGEXP_REPLACE(CONCAT_WS(',', *COLUMNS(*)), '[\s"]', '', 'g') <> 'SEQN,PEASCCT1,BPXCHR,BPAARM,BPACSZ,BPXPLS,BPXPULS,BPXPTY,BPXML1,BPXSY1,BPXDI1,BPAEN1,BPXSY2,BPXDI2,BPAEN2,BPXSY3,BPXDI3,BPAEN3,BPXSY4,BPXDI4,BPAEN4';

SELECT
  ERROR('Source DEMO_I (DEMO_I.csv) is not what the job read: its columns differ.') AS "changed columns"
FROM (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'DEMO_I.csv'),
    columns = {'c0': 'VARCHAR', 'c1': 'VARCHAR', 'c2': 'VARCHAR', 'c3': 'VARCHAR', 'c4': 'VARCHAR', 'c5': 'VARCHAR', 'c6': 'VARCHAR', 'c7': 'VARCHAR', 'c8': 'VARCHAR', 'c9': 'VARCHAR', 'c10': 'VARCHAR', 'c11': 'VARCHAR', 'c12': 'VARCHAR', 'c13': 'VARCHAR', 'c14': 'VARCHAR', 'c15': 'VARCHAR', 'c16': 'VARCHAR', 'c17': 'VARCHAR', 'c18': 'VARCHAR', 'c19': 'VARCHAR', 'c20': 'VARCHAR', 'c21': 'VARCHAR', 'c22': 'VARCHAR', 'c23': 'VARCHAR', 'c24': 'VARCHAR', 'c25': 'VARCHAR', 'c26': 'VARCHAR', 'c27': 'VARCHAR', 'c28': 'VARCHAR', 'c29': 'VARCHAR', 'c30': 'VARCHAR', 'c31': 'VARCHAR', 'c32': 'VARCHAR', 'c33': 'VARCHAR', 'c34': 'VARCHAR', 'c35': 'VARCHAR', 'c36': 'VARCHAR', 'c37': 'VARCHAR', 'c38': 'VARCHAR', 'c39': 'VARCHAR', 'c40': 'VARCHAR', 'c41': 'VARCHAR', 'c42': 'VARCHAR', 'c43': 'VARCHAR', 'c44': 'VARCHAR', 'c45': 'VARCHAR', 'c46': 'VARCHAR', 'c47': 'VARCHAR'},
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
  REGEXP_REPLACE(CONCAT_WS(',', *COLUMNS(*)), '[\s"]', '', 'g') <> 'SEQN,SDDSRVYR,RIDSTATR,RIAGENDR,RIDAGEYR,RIDAGEMN,RIDRETH1,RIDRETH3,RIDEXMON,RIDEXAGM,DMQMILIZ,DMQADFC,DMDBORN4,DMDCITZN,DMDYRSUS,DMDEDUC3,DMDEDUC2,DMDMARTL,RIDEXPRG,SIALANG,SIAPROXY,SIAINTRP,FIALANG,FIAPROXY,FIAINTRP,MIALANG,MIAPROXY,MIAINTRP,AIALANGA,DMDHHSIZ,DMDFMSIZ,DMDHHSZA,DMDHHSZB,DMDHHSZE,DMDHRGND,DMDHRAGE,DMDHRBR4,DMDHREDU,DMDHRMAR,DMDHSEDU,WTINT2YR,WTMEC2YR,SDMVPSU,SDMVSTRA,INDHHIN2,INDFMIN2,INDFMPIR';

SELECT
  ERROR('Source GHB_I (GHB_I.csv) is not what the job read: its columns differ.') AS "changed columns"
FROM (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'GHB_I.csv'),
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
  REGEXP_REPLACE(CONCAT_WS(',', *COLUMNS(*)), '[\s"]', '', 'g') <> 'SEQN,LBXGH';

SELECT
  ERROR('Source TCHOL_I (TCHOL_I.csv) is not what the job read: its columns differ.') AS "changed columns"
FROM (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'TCHOL_I.csv'),
    columns = {'c0': 'VARCHAR', 'c1': 'VARCHAR', 'c2': 'VARCHAR', 'c3': 'VARCHAR'},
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
  REGEXP_REPLACE(CONCAT_WS(',', *COLUMNS(*)), '[\s"]', '', 'g') <> 'SEQN,LBXTC,LBDTCSI';

WITH
-- Source BMX_I, from BMX_I.csv: 9,544 rows.
"BMX_I" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'BMX_I.csv'),
    columns = {'SEQN': 'BIGINT', 'BMDSTATS': 'BIGINT', 'BMXWT': 'DOUBLE', 'BMIWT': 'BIGINT', 'BMXRECUM': 'DOUBLE', 'BMIRECUM': 'BIGINT', 'BMXHEAD': 'DOUBLE', 'BMIHEAD': 'VARCHAR', 'BMXHT': 'DOUBLE', 'BMIHT': 'BIGINT', 'BMXBMI': 'DOUBLE', 'BMDBMIC': 'BIGINT', 'BMXLEG': 'DOUBLE', 'BMILEG': 'BIGINT', 'BMXARML': 'DOUBLE', 'BMIARML': 'BIGINT', 'BMXARMC': 'DOUBLE', 'BMIARMC': 'BIGINT', 'BMXWAIST': 'DOUBLE', 'BMIWAIST': 'BIGINT', 'BMXSAD1': 'DOUBLE', 'BMXSAD2': 'DOUBLE', 'BMXSAD3': 'DOUBLE', 'BMXSAD4': 'DOUBLE', 'BMDAVSAD': 'DOUBLE', 'BMDSADCM': 'BIGINT'},
    header = TRUE,
    delim = ',',
    new_line = '\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- Source BPX_I, from BPX_I.csv: 9,544 rows.
"BPX_I" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'BPX_I.csv'),
    columns = {'SEQN': 'BIGINT', 'PEASCCT1': 'BIGINT', 'BPXCHR': 'BIGINT', 'BPAARM': 'BIGINT', 'BPACSZ': 'BIGINT', 'BPXPLS': 'BIGINT', 'BPXPULS': 'BIGINT', 'BPXPTY': 'BIGINT', 'BPXML1': 'BIGINT', 'BPXSY1': 'BIGINT', 'BPXDI1': 'BIGINT', 'BPAEN1': 'BIGINT', 'BPXSY2': 'BIGINT', 'BPXDI2': 'BIGINT', 'BPAEN2': 'BIGINT', 'BPXSY3': 'BIGINT', 'BPXDI3': 'BIGINT', 'BPAEN3': 'BIGINT', 'BPXSY4': 'BIGINT', 'BPXDI4': 'BIGINT', 'BPAEN4': 'BIGINT'},
    header = TRUE,
    delim = ',',
    new_line = '\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- Source DEMO_I, from DEMO_I.csv: 9,971 rows.
"DEMO_I" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'DEMO_I.csv'),
    columns = {'SEQN': 'BIGINT', 'SDDSRVYR': 'BIGINT', 'RIDSTATR': 'BIGINT', 'RIAGENDR': 'BIGINT', 'RIDAGEYR': 'BIGINT', 'RIDAGEMN': 'BIGINT', 'RIDRETH1': 'BIGINT', 'RIDRETH3': 'BIGINT', 'RIDEXMON': 'BIGINT', 'RIDEXAGM': 'BIGINT', 'DMQMILIZ': 'BIGINT', 'DMQADFC': 'BIGINT', 'DMDBORN4': 'BIGINT', 'DMDCITZN': 'BIGINT', 'DMDYRSUS': 'BIGINT', 'DMDEDUC3': 'BIGINT', 'DMDEDUC2': 'BIGINT', 'DMDMARTL': 'BIGINT', 'RIDEXPRG': 'BIGINT', 'SIALANG': 'BIGINT', 'SIAPROXY': 'BIGINT', 'SIAINTRP': 'BIGINT', 'FIALANG': 'BIGINT', 'FIAPROXY': 'BIGINT', 'FIAINTRP': 'BIGINT', 'MIALANG': 'BIGINT', 'MIAPROXY': 'BIGINT', 'MIAINTRP': 'BIGINT', 'AIALANGA': 'BIGINT', 'DMDHHSIZ': 'BIGINT', 'DMDFMSIZ': 'BIGINT', 'DMDHHSZA': 'BIGINT', 'DMDHHSZB': 'BIGINT', 'DMDHHSZE': 'BIGINT', 'DMDHRGND': 'BIGINT', 'DMDHRAGE': 'BIGINT', 'DMDHRBR4': 'BIGINT', 'DMDHREDU': 'BIGINT', 'DMDHRMAR': 'BIGINT', 'DMDHSEDU': 'BIGINT', 'WTINT2YR': 'DOUBLE', 'WTMEC2YR': 'DOUBLE', 'SDMVPSU': 'BIGINT', 'SDMVSTRA': 'BIGINT', 'INDHHIN2': 'BIGINT', 'INDFMIN2': 'BIGINT', 'INDFMPIR': 'DOUBLE'},
    header = TRUE,
    delim = ',',
    new_line = '\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- Source GHB_I, from GHB_I.csv: 6,744 rows.
"GHB_I" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'GHB_I.csv'),
    columns = {'SEQN': 'BIGINT', 'LBXGH': 'DOUBLE'},
    header = TRUE,
    delim = ',',
    new_line = '\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- Source TCHOL_I, from TCHOL_I.csv: 8,021 rows.
"TCHOL_I" AS NOT MATERIALIZED (
  SELECT
    *
  FROM READ_CSV(
    CONCAT(GETVARIABLE('fairsql_folder') || '/', 'TCHOL_I.csv'),
    columns = {'SEQN': 'BIGINT', 'LBXTC': 'BIGINT', 'LBDTCSI': 'DOUBLE'},
    header = TRUE,
    delim = ',',
    new_line = '\n',
    quote = '"',
    escape = '"',
    auto_detect = FALSE,
    hive_partitioning = FALSE
  )
),

-- What the target needs from DEMO_I.
-- - sex is DEMO_I.RIAGENDR: named in the target.
-- - DEMO_I.RIAGENDR: Read 1 as 'male' (as given).
-- - DEMO_I.RIAGENDR: Read 2 as 'female' (as given).
-- - age is DEMO_I.RIDAGEYR: named in the target.
"DEMO_I columns" AS (
  SELECT
    "SEQN",
    CASE
      WHEN "RIAGENDR" = 1
      THEN 'male'
      WHEN "RIAGENDR" = 2
      THEN 'female'
      ELSE CAST("RIAGENDR" AS TEXT)
    END AS "sex",
    "RIDAGEYR" AS "age"
  FROM "DEMO_I"
),

-- What the target needs from BMX_I.
-- - height is BMX_I.BMXHT: named in the target.
-- - bmi is BMX_I.BMXBMI: named in the target.
-- - waist is BMX_I.BMXWAIST: named in the target.
"BMX_I columns" AS (
  SELECT
    "SEQN",
    "BMXHT" AS "height",
    "BMXBMI" AS "bmi",
    "BMXWAIST" AS "waist"
  FROM "BMX_I"
),

-- What the target needs from BPX_I.
-- - systolic is BPX_I.BPXSY1: named in the target.
"BPX_I columns" AS (
  SELECT
    "SEQN",
    "BPXSY1" AS "systolic"
  FROM "BPX_I"
),

-- What the target needs from TCHOL_I.
-- - cholesterol is TCHOL_I.LBXTC: named in the target.
"TCHOL_I columns" AS (
  SELECT
    "SEQN",
    "LBXTC" AS "cholesterol"
  FROM "TCHOL_I"
),

-- What the target needs from GHB_I.
"GHB_I columns" AS (
  SELECT
    "SEQN",
    "LBXGH"
  FROM "GHB_I"
),

-- One row for each SEQN in DEMO_I, BMX_I, BPX_I, TCHOL_I and GHB_I.
-- - BPX_I(SEQN) = BMX_I(SEQN): both identify their rows, and share 9,544 of 9,544 values; their
--   keys have the same gaps, no other column speaks against it.
-- - BMX_I(SEQN) = DEMO_I(SEQN): both identify their rows, and share 9,544 of 9,544 values; no other
--   column speaks against it, their keys have one plain name.
-- - GHB_I(SEQN) = BMX_I(SEQN): both identify their rows, and share 6,744 of 6,744 values; their
--   keys have the same gaps, no other column speaks against it.
-- - TCHOL_I(SEQN) = BMX_I(SEQN): both identify their rows, and share 8,021 of 8,021 values; their
--   keys have the same gaps, no other column speaks against it.
-- - BPX_I(SEQN) = DEMO_I(SEQN): both identify their rows, and share 9,544 of 9,544 values; no other
--   column speaks against it, their keys have one plain name.
-- - GHB_I(SEQN) = BPX_I(SEQN): both identify their rows, and share 6,744 of 6,744 values; their
--   keys have the same gaps, no other column speaks against it.
-- - TCHOL_I(SEQN) = BPX_I(SEQN): both identify their rows, and share 8,021 of 8,021 values; their
--   keys have the same gaps, no other column speaks against it.
-- - GHB_I(SEQN) = DEMO_I(SEQN): both identify their rows, and share 6,744 of 6,744 values; no other
--   column speaks against it, their keys have one plain name.
-- - TCHOL_I(SEQN) = DEMO_I(SEQN): both identify their rows, and share 8,021 of 8,021 values; no
--   other column speaks against it, their keys have one plain name.
-- - GHB_I(SEQN) = TCHOL_I(SEQN): both identify their rows, and share 6,744 of 6,744 values; their
--   keys have the same gaps, no other column speaks against it.
"entities" AS (
  SELECT
    "SEQN",
    "DEMO_I columns"."sex",
    "DEMO_I columns"."age",
    "BMX_I columns"."height",
    "BMX_I columns"."bmi",
    "BMX_I columns"."waist",
    "BPX_I columns"."systolic",
    "TCHOL_I columns"."cholesterol",
    "GHB_I columns"."LBXGH"
  FROM "DEMO_I columns"
  FULL JOIN "BMX_I columns"
    USING ("SEQN")
  FULL JOIN "BPX_I columns"
    USING ("SEQN")
  FULL JOIN "TCHOL_I columns"
    USING ("SEQN")
  FULL JOIN "GHB_I columns"
    USING ("SEQN")
),

-- Compute diabetic as the target says.
"computed" AS (
  SELECT
    *,
    "LBXGH" >= 6.5 AS "diabetic"
  FROM "entities"
),

-- The sources as the job read them.
"expected sources" AS (
  SELECT
    *
  FROM (VALUES
    (
      'BMX_I',
      9544,
      'dc32561ce8ad43d3f3048e12251d6879',
      'Source BMX_I (BMX_I.csv) is not what the job read: '
    ),
    (
      'BPX_I',
      9544,
      'd80d08c5947366898756c0abeb61f1e6',
      'Source BPX_I (BPX_I.csv) is not what the job read: '
    ),
    (
      'DEMO_I',
      9971,
      '0e139dc9b049c5c95913c124f0688845',
      'Source DEMO_I (DEMO_I.csv) is not what the job read: '
    ),
    (
      'GHB_I',
      6744,
      '73d56d0ef0294a00f461f59c78f4813a',
      'Source GHB_I (GHB_I.csv) is not what the job read: '
    ),
    (
      'TCHOL_I',
      8021,
      '007f97b7d788daa9f039293b4cbd3235',
      'Source TCHOL_I (TCHOL_I.csv) is not what the job read: '
    )) AS "job"(source, expected_rows, expected_checksum, changed)
),

-- The sources now. A checksum covers each row's position and the values in use.
"found sources" AS (
  SELECT
    'BMX_I' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("SEQN" AS TEXT), CHR(30)),
        COALESCE(CAST("BMXHT" AS TEXT), CHR(30)),
        COALESCE(CAST("BMXBMI" AS TEXT), CHR(30)),
        COALESCE(CAST("BMXWAIST" AS TEXT), CHR(30))
      ) AS line
    FROM "BMX_I"
  )
  UNION ALL
  SELECT
    'BPX_I' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("SEQN" AS TEXT), CHR(30)),
        COALESCE(CAST("BPXSY1" AS TEXT), CHR(30))
      ) AS line
    FROM "BPX_I"
  )
  UNION ALL
  SELECT
    'DEMO_I' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("SEQN" AS TEXT), CHR(30)),
        COALESCE(CAST("RIAGENDR" AS TEXT), CHR(30)),
        COALESCE(CAST("RIDAGEYR" AS TEXT), CHR(30))
      ) AS line
    FROM "DEMO_I"
  )
  UNION ALL
  SELECT
    'GHB_I' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("SEQN" AS TEXT), CHR(30)),
        COALESCE(CAST("LBXGH" AS TEXT), CHR(30))
      ) AS line
    FROM "GHB_I"
  )
  UNION ALL
  SELECT
    'TCHOL_I' AS source,
    COUNT(*) AS row_count,
    MD5(CAST(COALESCE(SUM(CAST('0x' || LEFT(SHA1(line), 15) AS BIGINT)), 0) AS TEXT)) AS checksum
  FROM (
    SELECT
      CONCAT_WS(
        CHR(31),
        ROW_NUMBER() OVER (),
        COALESCE(CAST("SEQN" AS TEXT), CHR(30)),
        COALESCE(CAST("LBXTC" AS TEXT), CHR(30))
      ) AS line
    FROM "TCHOL_I"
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
-- - Put height into 3 quantile bins, each shown by its median.
SELECT
  "sex",
  "age",
  CAST(CASE
    WHEN "height" < 154.4
    THEN 133.2
    WHEN "height" < 167.4
    THEN 161.1
    WHEN NOT "height" IS NULL
    THEN 174.1
  END AS DOUBLE) AS "height",
  "bmi",
  "waist",
  "systolic",
  "cholesterol",
  "diabetic"
FROM "computed"
WHERE
  (
    SELECT
      passed
    FROM "source check"
  )
ORDER BY
  "SEQN";
