"""The formats that fairsql reads. To add one, write its class in this folder and list it here."""

from fairsql.sources.formats.databases import DuckDBDatabase
from fairsql.sources.formats.delimited import DelimitedText
from fairsql.sources.formats.frames import Frame
from fairsql.sources.formats.json_lines import JsonLines
from fairsql.sources.formats.parquet import Parquet
from fairsql.sources.formats.spark_frames import SparkTables
from fairsql.sources.formats.workbooks import Workbook

# The first that accepts a source reads it. The very first also reads files of an unknown suffix.
FORMATS = (DelimitedText, JsonLines, Parquet, Workbook, DuckDBDatabase, SparkTables, Frame)
