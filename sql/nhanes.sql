-- A training table of 9,971 rows, made by fairsql wrangle.
-- This script runs in plain DuckDB, and changes no source.
--
-- To make it fairer:
-- - Put height into 3 quantile bins, each shown by its median.
-- It meets the goals that were set.
-- Fair here means that the shares are within tolerance and no one column gives a group away.
-- Several columns together may still predict the group, and a model may still treat groups
-- differently.

WITH
-- Source BMX_I, from BMX_I.csv: 9,544 rows.
"BMX_I" AS (
  SELECT
    *
  FROM READ_CSV(
    'BMX_I.csv',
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
"BPX_I" AS (
  SELECT
    *
  FROM READ_CSV(
    'BPX_I.csv',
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
"DEMO_I" AS (
  SELECT
    *
  FROM READ_CSV(
    'DEMO_I.csv',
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
"GHB_I" AS (
  SELECT
    *
  FROM READ_CSV(
    'GHB_I.csv',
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
"TCHOL_I" AS (
  SELECT
    *
  FROM READ_CSV(
    'TCHOL_I.csv',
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
-- - BPX_I(SEQN) = BMX_I(SEQN): both identify their rows, and share 9,544 of 9,544 values.
-- - BMX_I(SEQN) = DEMO_I(SEQN): both identify their rows, and share 9,544 of 9,544 values.
-- - GHB_I(SEQN) = BMX_I(SEQN): both identify their rows, and share 6,744 of 6,744 values.
-- - TCHOL_I(SEQN) = BMX_I(SEQN): both identify their rows, and share 8,021 of 8,021 values.
-- - BPX_I(SEQN) = DEMO_I(SEQN): both identify their rows, and share 9,544 of 9,544 values.
-- - GHB_I(SEQN) = BPX_I(SEQN): both identify their rows, and share 6,744 of 6,744 values.
-- - TCHOL_I(SEQN) = BPX_I(SEQN): both identify their rows, and share 8,021 of 8,021 values.
-- - GHB_I(SEQN) = DEMO_I(SEQN): both identify their rows, and share 6,744 of 6,744 values.
-- - TCHOL_I(SEQN) = DEMO_I(SEQN): both identify their rows, and share 8,021 of 8,021 values.
-- - GHB_I(SEQN) = TCHOL_I(SEQN): both identify their rows, and share 6,744 of 6,744 values.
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
ORDER BY
  "SEQN";
