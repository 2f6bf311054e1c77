"""The formats that fairsql reads. To add one, write its class in this folder and list it here."""

from fairsql.sources.formats.adbc.postgresql import PostgreSQL
from fairsql.sources.formats.adbc.sqlite import SQLiteFile
from fairsql.sources.formats.archives import ZipArchive
from fairsql.sources.formats.arrow_files import ArrowFile
from fairsql.sources.formats.databases import DuckDBDatabase
from fairsql.sources.formats.delimited import DelimitedText
from fairsql.sources.formats.delta import DeltaTable
from fairsql.sources.formats.frames import Frame
from fairsql.sources.formats.json_lines import JsonLines
from fairsql.sources.formats.parquet import Parquet
from fairsql.sources.formats.spark_frames import SparkTables
from fairsql.sources.formats.spreadsheets.workbooks import Workbook
from fairsql.sources.formats.statistical.statistical_files import StatisticalFile

# The first that accepts a source reads it. The very first also reads files of an unknown suffix.
FORMATS = (
    *(DelimitedText, JsonLines, Parquet, ArrowFile, Workbook, StatisticalFile),
    *(DeltaTable, ZipArchive, SQLiteFile, DuckDBDatabase, PostgreSQL, SparkTables, Frame),
)
